/* A traced process stops when it forks, executes, exits or gets a signal. Each exec decides what follows:
 *
 * - A known tool (classifier.h) stays traced.
 * - Any other program is detached before its first instruction, and polled. Its parent then stops at system
 *   calls too, because the wait that reaps the child tells its exact cost and status. A build tool that it
 * starts is seized as soon as a poll finds it.
 * - The command itself may be anybody's build script, whose children are the jobs, however short. It is
 *   "guarded": it stops at system calls, and is detached before one that could reveal us, or after so many.
 *
 * A stop is not consumed with wait: resuming the task clears it. That saves a system call, and if we are
 * killed in between, the kernel still delivers the signal that the task had stopped for. PTRACE_O_EXITKILL is
 * not set, so the build goes on without us. */
#include "record/builds/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "record/builds/classifier.h"
#include "record/builds/native/system_call.h"

enum { SIGNAL_DELIVERY = 0 }; /* the stop that is no PTRACE_EVENT */

enum {
    MOST_GUARDED_CALLS = 10000,
    MOST_HELD = 256,
    MOST_OTHER_STOPS = 200, /* a parent that is busy with other things is left alone until its next event */
    LONGEST_HOLD_NS =
        200 * 1000000, /* an interrupted task may never stop: a zombie, or the parent of a vfork */
};

struct Tracer {
    ProcessTable *table;
    Classifier *classifier;
    GHashTable *tasks; /* the id of each traced thread, to that of its process */
    int guarded_calls;
    bool is_leaving;

    /* The held tasks are to be detached, but not before the interrupted ones have stopped. Nothing reports
     * their stops again, nor that of the settling one, so these are noted without taking memory. */
    GHashTable *interrupted;
    pid_t held[MOST_HELD], settling;
    int held_count;
    int64_t hold_end_ns;
};

Tracer *tracer_new(ProcessTable *table)
{
    Tracer *tracer = g_new0(Tracer, 1);

    tracer->table = table;
    tracer->classifier = classifier_new();
    tracer->tasks = g_hash_table_new(NULL, NULL);
    tracer->interrupted = g_hash_table_new(NULL, NULL);
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (!tracer)
        return;
    classifier_free(tracer->classifier);
    g_hash_table_unref(tracer->tasks);
    g_hash_table_unref(tracer->interrupted);
    g_free(tracer);
}

/* Stops */

static int event_of(int code)
{
    return code >> 8;
}

static long signal_to_deliver(int code)
{
    return event_of(code) == SIGNAL_DELIVERY && code != SYSTEM_CALL_STOP ? code : 0;
}

/* A task in a group stop, as after Ctrl-Z, must stay there until SIGCONT. */
static void resume(pid_t task, int code, bool stops_at_calls)
{
    bool is_group_stop = event_of(code) == PTRACE_EVENT_STOP && (code & 0xff) != SIGTRAP;

    ptrace(is_group_stop    ? PTRACE_LISTEN
           : stops_at_calls ? PTRACE_SYSCALL
                            : PTRACE_CONT,
           task, 0L, signal_to_deliver(code));
}

static void detach(Tracer *tracer, pid_t task, int code)
{
    /* If it fails, the task was killed, and its death is still reported to us. */
    if (ptrace(PTRACE_DETACH, task, 0L, signal_to_deliver(code)) == 0)
        g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task));
}

static pid_t *find_held(Tracer *tracer, pid_t task)
{
    for (int i = 0; i < tracer->held_count; i++)
        if (tracer->held[i] == task)
            return &tracer->held[i];
    return NULL;
}

static void release_held(Tracer *tracer)
{
    for (; tracer->held_count > 0; tracer->held_count--)
        detach(tracer, tracer->held[tracer->held_count - 1], 0);
}

void tracer_abandon(const Tracer *tracer)
{
    for (int i = 0; i < tracer->held_count; i++)
        ptrace(PTRACE_DETACH, tracer->held[i], 0L, 0L);
    if (tracer->settling)
        ptrace(PTRACE_DETACH, tracer->settling, 0L, 0L);
}

/* TASK has stopped or died. */
static void cease_awaiting(Tracer *tracer, pid_t task)
{
    if (g_hash_table_remove(tracer->interrupted, GINT_TO_POINTER(task)) &&
        g_hash_table_size(tracer->interrupted) == 0)
        release_held(tracer);
}

static void detach_after_interrupted(Tracer *tracer, pid_t task)
{
    siginfo_t ignored;

    if (g_hash_table_size(tracer->interrupted) == 0 || tracer->held_count == MOST_HELD) {
        detach(tracer, task, 0);
        return;
    }
    waitid(P_PID, task, &ignored, WSTOPPED | WNOHANG | __WALL); /* or it would be reported again and again */
    tracer->held[tracer->held_count++] = task;
}

/* Stops every thread of PROCESS but CURRENT, which has stopped already. */
static void interrupt(Tracer *tracer, const Process *process, pid_t current, bool is_awaited)
{
    GHashTableIter tasks;

    g_hash_table_iter_init(&tasks, tracer->tasks);
    for (void *task, *pid; g_hash_table_iter_next(&tasks, &task, &pid);) {
        if (GPOINTER_TO_INT(pid) != process->pid || GPOINTER_TO_INT(task) == current ||
            find_held(tracer, GPOINTER_TO_INT(task)))
            continue;
        if (ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(task), 0L, 0L) == 0 && is_awaited) {
            g_hash_table_add(tracer->interrupted, task);
            tracer->hold_end_ns = monotonic_ns() + LONGEST_HOLD_NS;
        }
    }
}

/* The task that the event is about, or 0. */
static pid_t event_subject(pid_t task)
{
    unsigned long message = 0;

    ptrace(PTRACE_GETEVENTMSG, task, 0L, &message);
    return (pid_t)message;
}

int tracer_seize(pid_t pid)
{
    const long options = PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACECLONE | PTRACE_O_TRACEEXEC |
                         PTRACE_O_TRACEEXIT | PTRACE_O_TRACESYSGOOD;

    return ptrace(PTRACE_SEIZE, pid, 0L, options) == 0 ? 0 : errno;
}

void tracer_await_exec(pid_t pid)
{
    siginfo_t stop;

    while (waitid(P_PID, pid, &stop, WEXITED | WNOWAIT) == 0 && stop.si_code == CLD_TRAPPED &&
           event_of(stop.si_status) != PTRACE_EVENT_EXEC)
        resume(pid, stop.si_status, false);
}

/* New tasks. The creator's event and the first stop of the new task come in either order. */

static bool knows(const Tracer *tracer, pid_t task)
{
    return g_hash_table_contains(tracer->tasks, GINT_TO_POINTER(task));
}

static Process *process_of(const Tracer *tracer, pid_t task)
{
    return process_table_find(tracer->table,
                              GPOINTER_TO_INT(g_hash_table_lookup(tracer->tasks, GINT_TO_POINTER(task))));
}

static void enter(Tracer *tracer, pid_t task, pid_t pid, pid_t parent_pid)
{
    const Process *known = process_table_find(tracer->table, pid);

    g_hash_table_insert(tracer->tasks, GINT_TO_POINTER(task), GINT_TO_POINTER(pid));
    if (task != pid || (known && known->is_traced) || tracer->is_leaving)
        return;

    Process *parent = process_table_find(tracer->table, parent_pid);
    Process *process = process_table_start(tracer->table, pid, parent, true);

    /* Until it executes something, it is its parent's program. */
    if (parent && parent->is_guarded) {
        process->is_guarded = true;
        if (!parent->is_traced)
            process_table_hand_over(tracer->table, process);
    }
}

static void enter_from_proc(Tracer *tracer, pid_t task)
{
    ProcStatus status;

    if (procfs_status(task, &status))
        enter(tracer, task, status.process, status.parent);
}

bool tracer_traces(pid_t task)
{
    siginfo_t ignored;

    return task > 0 && waitid(P_PID, task, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void on_creation(Tracer *tracer, pid_t creator, int event)
{
    const Process *parent = process_of(tracer, creator);
    pid_t task = event_subject(creator);

    /* It may have lived its whole life since the event. */
    if (!knows(tracer, task) && tracer_traces(task)) {
        if (event == PTRACE_EVENT_CLONE || !parent)
            enter_from_proc(tracer, task);
        else
            enter(tracer, task, task, parent->pid);
    }

    Process *child = process_of(tracer, task);

    if (child && event == PTRACE_EVENT_VFORK)
        child->borrows_memory = true;
}

/* Letting go */

static bool stops_at_calls(const Process *process)
{
    return process->is_guarded || process->waits > 0 ||
           (process->other_stops < MOST_OTHER_STOPS && process_table_has_polled_child(process));
}

/* CURRENT has stopped. Every other thread of PROCESS is detached at its next stop. */
static void let_go(Tracer *tracer, Process *process, pid_t current, bool is_awaited)
{
    if (!process || !process->is_traced)
        return;
    if (process->parent && process->parent->is_traced && !stops_at_calls(process->parent))
        interrupt(tracer, process->parent, current, true); /* it may be in its wait already */
    interrupt(tracer, process, current, is_awaited);
    process_table_hand_over(tracer->table, process);
}

/* A debugger's target, as in `gdb -p $$`, must be free before the debugger starts. */
static void let_named_go(Tracer *tracer, pid_t current)
{
    const GString *arguments = tracer->table->arguments;

    for (const char *word = arguments->str, *previous = ""; word < arguments->str + arguments->len;
         previous = word, word += strlen(word) + 1)
        let_go(tracer, process_of(tracer, classifier_named_process(previous, word)), current, true);
}

static void end_guard(Tracer *tracer, pid_t current, pid_t subject)
{
    let_go(tracer, process_of(tracer, subject), current, true);
    for (GList *link = tracer->table->processes.head; link; link = link->next)
        if (((Process *)link->data)->is_guarded)
            let_go(tracer, link->data, current, false);
}

/* Other events */

/* A thread that executes something takes its leader's id, and its own is never heard of again. The kernel
 * refuses every request until that stop is consumed. */
static void settle_identity(Tracer *tracer, pid_t task)
{
    pid_t former = event_subject(task);
    siginfo_t ignored;

    if (!former) {
        tracer->settling = task;
        waitid(P_PID, task, &ignored, WSTOPPED | WNOHANG | __WALL);
        former = event_subject(task);
    }
    if (former != task)
        tracer_forget(tracer, former);
}

static size_t count_words(const GString *words)
{
    size_t count = 0;

    for (size_t i = 0; i < words->len; i++)
        count += words->str[i] == '\0';
    return count;
}

static void on_exec(Tracer *tracer, Process *process)
{
    g_autofree char *executable = process_table_exec(tracer->table, process);
    const GString *arguments = tracer->table->arguments;

    if (arguments->len == 0)
        return; /* it has been killed */

    const ProgramKind kind = classifier_classify(tracer->classifier, process->pid, arguments);

    process->waits = 0;
    process->is_guarded = kind == PROGRAM_UNKNOWN && process->is_command;
    if (kind == PROGRAM_BUILD_TOOL || kind == PROGRAM_UTILITY || process->is_guarded)
        return;
    if (kind == PROGRAM_PRIVILEGED)
        repeat_exec(process->pid, executable ?: "/proc/self/exe", count_words(arguments));
    let_go(tracer, process, process->pid, false);
    let_named_go(tracer, process->pid);
    if (kind == PROGRAM_PRIVILEGED)
        process->image = 0; /* the second exec is no news */
}

static void on_wait(Tracer *tracer, Process *process, SystemCall *call)
{
    struct rusage usage;
    int status;

    process->other_stops = 0;
    if (call->is_entry) {
        process->waits++;
        system_call_enter_wait(call);
        return;
    }
    process->waits -= process->waits > 0;

    Process *child = process_table_find(tracer->table, system_call_leave_wait(call, &status, &usage));

    if (child && !child->is_traced && child->parent == process)
        process_table_end_reaped(tracer->table, child, status, &usage);
}

static void on_system_call(Tracer *tracer, Process *process, pid_t task)
{
    SystemCall call;
    pid_t subject;

    if (!system_call_read(task, &call))
        return;
    if (process->is_guarded && process->is_traced && call.is_entry) {
        if (system_call_reveals_tracer(&call, &subject))
            end_guard(tracer, task, subject);
        else if (++tracer->guarded_calls > MOST_GUARDED_CALLS)
            end_guard(tracer, task, 0);
    }
    if (system_call_is_wait(&call) && (process->is_traced || !call.is_entry))
        on_wait(tracer, process, &call);
    else
        process->other_stops++;
}

/* How a polled child ended, if its parent does not wait with wait4. */
static void overhear_child(Tracer *tracer, pid_t task)
{
    siginfo_t signal;

    if (ptrace(PTRACE_GETSIGINFO, task, 0L, &signal) != 0)
        return;

    Process *child = process_table_find(tracer->table, signal.si_pid);

    if (child &&
        (signal.si_code == CLD_EXITED || signal.si_code == CLD_KILLED || signal.si_code == CLD_DUMPED))
        child->status = process_table_wait_status(&signal);
}

void tracer_serve(Tracer *tracer, pid_t task, int code)
{
    int event = event_of(code);

    if (!knows(tracer, task))
        enter_from_proc(tracer, task);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        on_creation(tracer, task, event);
    else if (event == PTRACE_EVENT_EXEC)
        settle_identity(tracer, task);

    Process *process = process_of(tracer, task);
    const bool was_traced = process && process->is_traced;

    if (process && code != SYSTEM_CALL_STOP)
        process->other_stops = 0;
    if (process && event == PTRACE_EVENT_EXEC)
        on_exec(tracer, process);
    else if (process && event == PTRACE_EVENT_EXIT)
        process_table_note_peak(process, task);
    else if (process && code == SYSTEM_CALL_STOP)
        on_system_call(tracer, process, task);
    else if (code == SIGCHLD && tracer->table->polled > 0)
        overhear_child(tracer, task);

    const bool stays = !tracer->is_leaving && (!process || process->is_traced);

    if (!stays && code == SYSTEM_CALL_STOP)
        system_call_postpone(task);
    if (stays)
        resume(task, code, process && stops_at_calls(process));
    else if (!tracer->is_leaving && was_traced)
        detach_after_interrupted(tracer, task);
    else
        detach(tracer, task, code);
    tracer->settling = 0;
    cease_awaiting(tracer, task);
}

void tracer_forget(Tracer *tracer, pid_t task)
{
    pid_t *held = find_held(tracer, task);

    if (held)
        *held = tracer->held[--tracer->held_count];
    g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task));
    cease_awaiting(tracer, task);
}

/* Taking hold again */

static bool runs_build_tool(Tracer *tracer, const Process *process)
{
    return classifier_classify(tracer->classifier, process->pid, tracer->table->arguments) ==
           PROGRAM_BUILD_TOOL;
}

/* It fails, as it should, for a process that has a tracer of its own. */
static void take_over(Tracer *tracer, Process *process)
{
    if (knows(tracer, process->pid) || !runs_build_tool(tracer, process) || tracer_seize(process->pid) != 0)
        return;

    g_autoptr(GDir) threads = g_dir_open(procfs_path(process->pid, "task").text, 0, NULL);

    process_table_take_over(tracer->table, process);
    enter(tracer, process->pid, process->pid, 0);
    for (pid_t thread; (thread = procfs_next_id(threads));)
        if (thread != process->pid && tracer_seize(thread) == 0)
            enter(tracer, thread, process->pid, 0);
    if (!runs_build_tool(tracer, process)) /* it has executed something meanwhile */
        let_go(tracer, process, 0, false);
    else if (stops_at_calls(process))
        interrupt(tracer, process, 0, false);
}

void tracer_tick(Tracer *tracer)
{
    if (monotonic_ns() >= tracer->hold_end_ns) {
        g_hash_table_remove_all(tracer->interrupted);
        release_held(tracer);
    }
    for (GList *link = tracer->table->processes.head; link; link = link->next) {
        Process *process = link->data;

        if (process->has_new_image && !process->is_traced && !tracer->is_leaving)
            take_over(tracer, process);
        process->has_new_image = false;
    }
}

/* Leaving */

void tracer_leave(Tracer *tracer)
{
    GHashTableIter tasks;

    tracer->is_leaving = true;
    release_held(tracer);
    g_hash_table_iter_init(&tasks, tracer->tasks);
    for (void *task; g_hash_table_iter_next(&tasks, &task, NULL);)
        if (ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(task), 0L, 0L) != 0)
            g_hash_table_iter_remove(&tasks);
}

bool tracer_holds_tasks(const Tracer *tracer)
{
    return g_hash_table_size(tracer->tasks) > 0;
}
