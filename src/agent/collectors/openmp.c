/* Each thread's number in the outermost OpenMP team, from two runtimes that the agent does not link.
 *
 * libgomp has no interface for tools, but may be asked from the handler. It is asked only when it is on the
 * sampled stack, which proves that it is relocated and not being unloaded. libomp, and Intel's libiomp5,
 * report through OMPT. */
#include <dlfcn.h>
#include <stdlib.h>

#include "agent/collectors/regions.h"
#include "agent/system.h"
#include "agent/threads.h"

extern Collector openmp_collector;

static bool has_team;

static void after_fork(void)
{
    has_team = false;
}

/* Once there is a team, the main thread is number 0 until it is seen to be another. */
static void note_team(void)
{
    if (__atomic_load_n(&has_team, __ATOMIC_RELAXED) || __atomic_test_and_set(&has_team, __ATOMIC_RELAXED))
        return;
    for (Thread *thread = threads_first(); thread; thread = thread->next)
        if (__atomic_load_n(&thread->live, __ATOMIC_ACQUIRE) && thread->tid == store_header()->pid)
            __sync_bool_compare_and_swap(&thread->omp_thread, 0, 1);
}

static void enter_thread(Thread *thread)
{
    *(uint32_t *)thread_state(thread, &openmp_collector) = 0;
}

static void write_if_changed(Thread *thread)
{
    uint32_t *written = thread_state(thread, &openmp_collector);

    if (*written != thread->omp_thread) {
        *written = thread->omp_thread;
        threads_write_own_state(thread, false);
    }
}

/* A worker that opens a nested region is that team's thread 0, so 0 replaces no other number. */
static bool would_change(const Thread *thread, uint32_t number)
{
    return number + 1 != thread->omp_thread && (number || !thread->omp_thread);
}

static void take_sample(Thread *thread, const Sample *sample)
{
    const OpenMpRuntime *runtime = sample->record->depth ? thread->walker.openmp : NULL;

    if (runtime && runtime->level() == 1) {
        uint32_t number = (uint32_t)runtime->thread_number();

        note_team();
        if (would_change(thread, number))
            thread->omp_thread = number + 1;
    }
    write_if_changed(thread);
}

static void prepare_thread(Thread *thread, uint64_t routine)
{
    const Module *module = modules_find(routine);

    (void)thread;
    if (module && module->openmp.safe_in_handler)
        note_team();
}

Collector openmp_collector = {
    .thread_state_size = sizeof(uint32_t), /* the number that was last written */
    .after_fork = after_fork,
    .prepare_thread = prepare_thread,
    .enter_thread = enter_thread,
    .sample = take_sample,
};

/* ---- OMPT: the little of OpenMP 5.0's omp-tools.h that is needed. gcc has no such header. ---- */

enum {
    OMPT_CALLBACK_PARALLEL_BEGIN = 3,
    OMPT_CALLBACK_IMPLICIT_TASK = 7,
    OMPT_SCOPE_BEGIN = 1,
    OMPT_TASK_INITIAL = 1
};

typedef void *OmptLookup(const char *name);
typedef int OmptSetCallback(int event, void *callback);

typedef struct {
    int (*initialize)(OmptLookup *lookup, int device, void *data);
    void (*finalize)(void *data);
    uint64_t data;
} OmptTool;

typedef OmptTool *OmptStartTool(unsigned version, const char *runtime);

static int (*ompt_level)(void);

/* libomp may put a worker in any thread's team, so each team carries its opener. */
static void on_parallel_begin(void *task, const void *frame, Thread **opener, unsigned team_size, int flags,
                              const void *code)
{
    (void)task, (void)frame, (void)team_size, (void)flags, (void)code;
    *opener = threads_self();
}

static void on_implicit_task(int scope, Thread **opener, void *task, unsigned team_size, unsigned number,
                             int flags)
{
    Thread *thread = threads_self();

    (void)task, (void)team_size;
    if (scope == OMPT_SCOPE_BEGIN && thread && opener && *opener && *opener != thread)
        regions_join_team(thread, *opener, (uintptr_t)ompt_level);
    if (scope != OMPT_SCOPE_BEGIN || flags & OMPT_TASK_INITIAL || !thread || !would_change(thread, number) ||
        (ompt_level && ompt_level() > 1) || !store_is_ours())
        return;

    KernelSignalSet mask = system_block_signals();

    note_team();
    thread->omp_thread = number + 1;
    write_if_changed(thread);
    system_restore_signals(mask);
}

static int initialize_tool(OmptLookup *lookup, int device, void *data)
{
    OmptSetCallback *set_callback = lookup("ompt_set_callback");
    const Module *runtime = modules_find((uintptr_t)lookup);

    (void)device, (void)data;
    ompt_level = runtime ? runtime->openmp.level : NULL;
    return set_callback && set_callback(OMPT_CALLBACK_PARALLEL_BEGIN, (void *)on_parallel_begin) &&
           set_callback(OMPT_CALLBACK_IMPLICIT_TASK, (void *)on_implicit_task);
}

static void finalize_tool(void *data)
{
    (void)data;
}

/* The runtime goes on to these if no loaded module offers a tool. Archer is ThreadSanitizer's. */
static bool runtime_has_another_tool(void)
{
    const char *libraries = getenv("OMP_TOOL_LIBRARIES");

    return (libraries && *libraries) || dlsym(RTLD_DEFAULT, "__tsan_init");
}

INTERPOSED OmptStartTool ompt_start_tool;

/* A runtime takes one tool, and the user's comes first. */
OmptTool *ompt_start_tool(unsigned version, const char *runtime)
{
    static OmptTool ours = {initialize_tool, finalize_tool};
    OmptStartTool *next = dlsym(RTLD_NEXT, "ompt_start_tool");
    OmptTool *theirs = next ? next(version, runtime) : NULL;

    if (!store_is_ours())
        return theirs;
    if (!theirs && !runtime_has_another_tool())
        return &ours;
    store_note_problem("another OpenMP tool is in use, so OpenMP thread numbers are unknown",
                       "run without that tool to see them");
    return theirs;
}
