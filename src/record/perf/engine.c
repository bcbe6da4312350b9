#include "record/perf/engine.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "format/scope.h"
#include "record/perf/subject.h"
#include "record/preload.h"
#include "record/procfs.h"
#include "record/rank.h"
#include "record/signals.h"

/* ---- The follower ----
 *
 * Turns perf's ring-buffer records into traces: it knows which processes and threads exist, and which runs
 * where.
 *
 * A thread's CPU time is the sum of its turns on the CPUs, which the kernel reports. That works for a thread
 * that is gone before /proc could be asked, and includes time in the kernel where samples may not. */

typedef struct {
    pid_t pid, tid;    /* 0 if none of our threads is known to run */
    uint64_t since_ns; /* the thread has been given its time up to here */
} Turn;

typedef struct {
    const SubjectContext *context;
    const char *agent;
    GHashTable *subjects; /* by pid */
    pid_t expected;       /* the first process, if that is about to call exec */
    uint64_t cpu_ns;
    Turn turns[]; /* by CPU */
} Follower;

/* A process that maps a file whose name ends in AGENT is left to that, with its descendants. It may be NULL.
 */
static Follower *follower_new(const SubjectContext *context, const char *agent)
{
    Follower *follower = g_malloc0(sizeof *follower + context->events.cpus * sizeof(Turn));

    follower->context = context;
    follower->agent = agent;
    follower->subjects = g_hash_table_new(NULL, NULL);
    return follower;
}

static Subject *find_subject(const Follower *follower, pid_t pid)
{
    return g_hash_table_lookup(follower->subjects, GINT_TO_POINTER(pid));
}

static SubjectThread *find_thread(const Subject *subject, pid_t tid)
{
    return subject ? g_hash_table_lookup(subject->threads, GINT_TO_POINTER(tid)) : NULL;
}

static Subject *add_subject(Follower *follower, pid_t pid, const Subject *parent, uint64_t time_ns)
{
    Subject *subject = subject_new(follower->context, pid, parent, time_ns);

    g_hash_table_insert(follower->subjects, GINT_TO_POINTER(pid), subject);
    return subject;
}

/* Begins with a process that already runs at TIME_NS. */
static void follower_adopt(Follower *follower, pid_t pid, uint64_t time_ns)
{
    subject_discover(add_subject(follower, pid, NULL, time_ns), time_ns);
    for (int cpu = 0; cpu < follower->context->events.cpus; cpu++)
        follower->turns[cpu].since_ns = time_ns;
}

/* ---- Time ---- */

static void settle_turn(Follower *follower, Turn *turn, uint64_t time_ns)
{
    SubjectThread *thread = find_thread(find_subject(follower, turn->pid), turn->tid);
    const uint64_t from_ns = MAX(turn->since_ns, follower->context->opens_ns);
    const uint64_t to_ns = MIN(time_ns, follower->context->closes_ns);

    turn->since_ns = MAX(turn->since_ns, time_ns);
    if (thread && from_ns < to_ns) {
        subject_add_time(thread, to_ns - from_ns);
        follower->cpu_ns += to_ns - from_ns;
    }
}

/* The thread of ENTRY runs, and has done for AT_LEAST_NS. A turn that began before we looked starts here. */
static void note_running(Follower *follower, const RingRecord *entry, uint64_t at_least_ns)
{
    Turn *turn = &follower->turns[entry->cpu];

    if (turn->tid != entry->tid)
        *turn = (Turn){entry->pid, entry->tid, MAX(entry->time_ns - at_least_ns, turn->since_ns)};
    settle_turn(follower, turn, entry->time_ns);
}

static void end_turn(Follower *follower, const RingRecord *entry)
{
    note_running(follower, entry, 0);
    follower->turns[entry->cpu] = (Turn){.since_ns = entry->time_ns};
}

/* ---- Lives ---- */

static void set_name(SubjectThread *thread, const char *name)
{
    g_strlcpy(thread->name, name, sizeof thread->name);
}

static void take_fork(Follower *follower, Subject *parent, const RingRecord *entry)
{
    const SubjectThread *creator = find_thread(parent, entry->tid);
    Subject *subject = find_subject(follower, entry->child.pid);

    if (!subject)
        subject = add_subject(follower, entry->child.pid, parent, entry->time_ns);
    set_name(subject_thread(subject, entry->child.tid, entry->time_ns), creator ? creator->name : "");
}

static void take_exec(Follower *follower, Subject *subject, const RingRecord *entry)
{
    g_autoptr(GList) threads = g_hash_table_get_values(subject->threads);

    for (const GList *thread = threads; thread; thread = thread->next)
        if (thread->data != find_thread(subject, entry->tid))
            subject_end_thread(thread->data, entry->time_ns);
    set_name(subject_thread(subject, entry->tid, entry->time_ns), entry->name);
    note_running(follower, entry, 0);
    subject_exec(subject);
}

static void take_mapping(Follower *follower, Subject *subject, const RingRecord *entry)
{
    if (follower->agent && g_str_has_suffix(entry->mapping.path, follower->agent)) {
        g_hash_table_remove(follower->subjects, GINT_TO_POINTER(entry->pid));
        follower->cpu_ns -= subject->cpu_ns;
        subject_discard(subject);
    } else {
        subject_map(subject, &entry->mapping, entry->time_ns);
    }
}

static void take_exit(Follower *follower, Subject *subject, const RingRecord *entry)
{
    SubjectThread *thread = find_thread(subject, entry->tid);

    end_turn(follower, entry);
    if (thread)
        subject_end_thread(thread, entry->time_ns);
    if (g_hash_table_size(subject->threads) == 0) {
        g_hash_table_remove(follower->subjects, GINT_TO_POINTER(entry->pid));
        subject_end(subject, TRACE_EXITED, entry->time_ns);
    }
}

static void take_sample(Follower *follower, Subject *subject, const RingRecord *entry)
{
    SubjectThread *thread = subject_thread(subject, entry->tid, entry->time_ns);

    note_running(follower, entry, follower->context->events.period_us * UINT64_C(1000));
    if (entry->time_ns >= follower->context->opens_ns && entry->time_ns < follower->context->closes_ns)
        subject_add_sample(thread, entry);
}

static void follower_take(const RingRecord *entry, void *data)
{
    Follower *follower = data;
    Subject *subject = find_subject(follower, entry->pid);

    /* The end of the turn may be among what was lost. */
    if (entry->kind == RING_LOSS || entry->kind == RING_SWITCH_IN)
        follower->turns[entry->cpu] = (Turn){.since_ns = entry->time_ns};
    if (entry->kind == RING_EXEC && entry->pid == follower->expected) {
        subject = add_subject(follower, entry->pid, NULL, entry->time_ns);
        follower->expected = 0;
    }
    if (!subject)
        return;
    switch (entry->kind) {
    case RING_SAMPLE:
        take_sample(follower, subject, entry);
        break;
    case RING_SWITCH_IN:
        note_running(follower, entry, 0);
        break;
    case RING_SWITCH_OUT:
        end_turn(follower, entry);
        break;
    case RING_FORK:
        take_fork(follower, subject, entry);
        break;
    case RING_EXEC:
        take_exec(follower, subject, entry);
        break;
    case RING_NAME:
        set_name(subject_thread(subject, entry->tid, entry->time_ns), entry->name);
        break;
    case RING_MAPPING:
        take_mapping(follower, subject, entry);
        break;
    case RING_EXIT:
        take_exit(follower, subject, entry);
        break;
    case RING_LOSS:
        subject->file.header.lost_samples += entry->lost;
        break;
    case RING_OTHER:
        break;
    }
}

static void follower_flush(Follower *follower, uint64_t time_ns)
{
    g_autoptr(GList) subjects = g_hash_table_get_values(follower->subjects);

    for (const GList *subject = subjects; subject; subject = subject->next)
        subject_flush(subject->data, time_ns);
}

/* Ends the traces of the processes that still run with ENDING, and frees FOLLOWER. Returns the CPU time of
 * all that it has seen. */
static uint64_t follower_finish(Follower *follower, TraceEnding ending, uint64_t time_ns)
{
    g_autoptr(GList) subjects = g_hash_table_get_values(follower->subjects);
    const uint64_t cpu_ns = follower->cpu_ns;

    for (const GList *subject = subjects; subject; subject = subject->next)
        subject_end(subject->data, ending, time_ns);
    g_hash_table_unref(follower->subjects);
    g_free(follower);
    return cpu_ns;
}

/* ---- The engine ---- */

enum {
    DEFAULT_PERIOD_US = 3989, /* about 250 Hz, and a prime so that it keeps step with no periodic work */
    READING_PERIOD_MS = 20,   /* short, since a process's command line must be read while it lives */
    FLUSH_PERIOD_NS = 100 * 1000 * 1000,
    SETTLING_NS = 1000 * 1000, /* a record may appear this long after its time */
    MOST_LISTINGS = 8,
};

struct Engine {
    SubjectContext context;
    uint32_t period_us;
    PreExecHook hook;
    GError *refusal; /* why the command is not sampled */
    Events *events;
    Follower *follower;
    TraceEnding ending; /* of the processes that outlast the recording */
    GThread *reader;
    int stop; /* tells the reader */
};

static Engine *engine_new(const EngineOptions *options, const char *not_counted)
{
    Engine *engine = g_new0(Engine, 1);
    const int64_t rate_hz = options->manifest->settings.rate_hz;

    engine->context =
        (SubjectContext){g_strdup(options->raw), .not_counted = options->counts_wanted ? not_counted : NULL,
                         .files = code_files_new(), .closes_ns = UINT64_MAX};
    engine->period_us = rate_hz > 0 ? (uint32_t)(G_USEC_PER_SEC / rate_hz) : DEFAULT_PERIOD_US;
    engine->stop = eventfd(0, EFD_CLOEXEC);
    return engine;
}

static bool open_events(Engine *engine, GError **error)
{
    engine->events = events_new(engine->period_us, error);
    if (engine->events)
        engine->context.events = events_facts(engine->events);
    return engine->events;
}

/* ---- Reading ---- */

static void *read_to_the_end(void *data)
{
    Engine *engine = data;

    for (uint64_t flushed_ns = 0; events_wait(engine->events, engine->stop, READING_PERIOD_MS);) {
        const uint64_t until_ns = monotonic_ns() - SETTLING_NS;

        events_read(engine->events, until_ns, follower_take, engine->follower);
        if (until_ns - flushed_ns >= FLUSH_PERIOD_NS) {
            follower_flush(engine->follower, until_ns);
            flushed_ns = until_ns;
        }
    }

    const uint64_t end_ns = monotonic_ns();

    events_read(engine->events, end_ns, follower_take, engine->follower);
    return GSIZE_TO_POINTER(follower_finish(engine->follower, engine->ending, end_ns));
}

static bool start_reader(Engine *engine, GError **error)
{
    engine->reader = signals_start_deaf_thread("perf_event", read_to_the_end, engine, error);
    if (!engine->reader)
        follower_finish(engine->follower, engine->ending, monotonic_ns());
    return engine->reader;
}

/* Returns the CPU time that it saw. */
static int64_t stop_reader(Engine *engine)
{
    if (!engine->reader)
        return 0;
    eventfd_write(engine->stop, 1);
    return (int64_t)GPOINTER_TO_SIZE(g_thread_join(g_steal_pointer(&engine->reader)));
}

/* ---- A command ---- */

/* After the fork, so that the command has the limit on descriptors that it was given. */
static void admit(pid_t pid, int gate, void *data)
{
    Engine *engine = data;

    if (open_events(engine, &engine->refusal) && events_follow(engine->events, pid, true, &engine->refusal)) {
        engine->follower = follower_new(&engine->context, AGENT_NAME);
        engine->follower->expected = pid;
        start_reader(engine, &engine->refusal);
    }
    if (engine->refusal)
        g_clear_pointer(&engine->events, events_free);
    close(gate);
}

Engine *engine_for_command(const EngineOptions *options)
{
    const Settings *settings = &options->manifest->settings;
    TraceImage own = {0};

    rank_describe(getpid(), environ, &own);
    if (*own.rank_variable && !ranks_include(settings_get(settings, SETTING_RANKS), own.rank))
        return NULL;

    Engine *engine = engine_new(options, "a static executable, or one for musl, is sampled from outside");

    engine->context.opens_ns = monotonic_ns() + MAX(settings->start_after_ns, 0);
    if (settings->duration_ns > 0)
        engine->context.closes_ns = engine->context.opens_ns + settings->duration_ns;
    engine->hook = (PreExecHook){admit, engine};
    engine->ending = TRACE_RUNNING;
    return engine;
}

const PreExecHook *engine_pre_exec_hook(Engine *engine)
{
    return engine ? &engine->hook : NULL;
}

/* ---- A running process ---- */

/* A thread that is not followed yet may start another, so the list is read until it stands still. */
static bool follow_threads(Engine *engine, pid_t pid, GError **error)
{
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);

    for (int listings = 0; listings < MOST_LISTINGS; listings++) {
        g_autoptr(GDir) tasks = g_dir_open(procfs_path(pid, "task").text, 0, NULL);
        const guint before = g_hash_table_size(followed);

        for (pid_t tid; (tid = procfs_next_id(tasks));)
            if (g_hash_table_add(followed, GINT_TO_POINTER(tid)) &&
                !events_follow(engine->events, tid, false, error))
                return false;
        if (g_hash_table_size(followed) == before)
            break;
    }
    return true;
}

Engine *engine_attach(const EngineOptions *options, pid_t pid, GError **error)
{
    g_autoptr(Engine) engine = engine_new(options, "a process that already runs is sampled from outside");

    if (!open_events(engine, error))
        return NULL;

    const uint64_t start_ns = monotonic_ns();

    if (!follow_threads(engine, pid, error))
        return NULL;
    engine->ending = TRACE_EXITED;
    engine->follower = follower_new(&engine->context, NULL);
    follower_adopt(engine->follower, pid, start_ns);
    return start_reader(engine, error) ? g_steal_pointer(&engine) : NULL;
}

/* ---- Ending ---- */

static void warn_of_refusal(const Engine *engine, Manifest *manifest)
{
    g_autofree char *cause = error_cause(engine->refusal);
    const char *other_remedy = error_remedy(engine->refusal);
    g_autofree char *remedy = g_strconcat("link it dynamically with glibc, without -static",
                                          other_remedy ? "; or " : NULL, other_remedy, NULL);

    manifest_warn(manifest, "not-sampled", remedy,
                  "%s is a static executable or not for glibc, and was not sampled: %s", manifest->command[0],
                  cause);
}

int64_t engine_finish(Engine *engine, Manifest *manifest)
{
    const int64_t cpu_ns = stop_reader(engine);

    if (engine->refusal)
        warn_of_refusal(engine, manifest);
    else if (cpu_ns && !engine->context.events.sees_kernel)
        manifest_warn(manifest, "user-mode-only",
                      "to see who spends it, ask for `sysctl kernel.perf_event_paranoid=1`",
                      "time in the kernel is (unsampled): perf_event may see only user mode here");
    g_clear_pointer(&engine->events, events_free);
    return cpu_ns;
}

void engine_free(Engine *engine)
{
    stop_reader(engine);
    close(engine->stop);
    events_free(engine->events);
    code_files_free(engine->context.files);
    g_clear_error(&engine->refusal);
    g_free(engine->context.raw);
    g_free(engine);
}
