/* A stop is not consumed with wait: resuming the task clears it. That saves a system call, and if we are
 * killed in between, the kernel still delivers the signal that the task had stopped for. PTRACE_O_EXITKILL is
 * not set, so the build goes on without us. */
#include "record/build/tracer.h"

#include <errno.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "record/build/untraceable.h"
#include "record/build/x86/repeat_exec.h"

enum { SIGNAL_DELIVERY = 0 }; /* the stop that is no PTRACE_EVENT */

struct Tracer {
    Census *census;
    Examiner *examiner;
    GHashTable *tasks; /* the id of each traced thread, to that of its process */
    bool is_leaving;
};

Tracer *tracer_new(Census *census)
{
    Tracer *tracer = g_new0(Tracer, 1);

    tracer->census = census;
    tracer->examiner = examiner_new();
    tracer->tasks = g_hash_table_new(NULL, NULL);
    return tracer;
}

void tracer_free(Tracer *tracer)
{
    if (!tracer)
        return;
    examiner_free(tracer->examiner);
    g_hash_table_unref(tracer->tasks);
    g_free(tracer);
}

/* Stops */

static int event_of(int code)
{
    return code >> 8;
}

static long signal_to_deliver(int code)
{
    return event_of(code) == SIGNAL_DELIVERY ? code : 0;
}

/* A task in a group stop, as after Ctrl-Z, must stay there until SIGCONT. */
static void resume(pid_t task, int code)
{
    bool is_group_stop = event_of(code) == PTRACE_EVENT_STOP && (code & 0xff) != SIGTRAP;

    ptrace(is_group_stop ? PTRACE_LISTEN : PTRACE_CONT, task, 0L, signal_to_deliver(code));
}

static void detach(Tracer *tracer, pid_t task, int code)
{
    /* If it fails, the task was killed, and its death is still reported to us. */
    if (ptrace(PTRACE_DETACH, task, 0L, signal_to_deliver(code)) == 0)
        tracer_forget(tracer, task);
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
                         PTRACE_O_TRACEEXIT;

    return ptrace(PTRACE_SEIZE, pid, 0L, options) == 0 ? 0 : errno;
}

void tracer_await_exec(pid_t pid)
{
    siginfo_t stop;

    while (waitid(P_PID, pid, &stop, WEXITED | WNOWAIT) == 0 && stop.si_code == CLD_TRAPPED &&
           event_of(stop.si_status) != PTRACE_EVENT_EXEC)
        resume(pid, stop.si_status);
}

/* New tasks. The creator's event and the first stop of the new task come in either order. */

static bool knows(const Tracer *tracer, pid_t task)
{
    return g_hash_table_contains(tracer->tasks, GINT_TO_POINTER(task));
}

static Process *process_of(const Tracer *tracer, pid_t task)
{
    return census_find(tracer->census,
                       GPOINTER_TO_INT(g_hash_table_lookup(tracer->tasks, GINT_TO_POINTER(task))));
}

static void enter(Tracer *tracer, pid_t task, pid_t process, pid_t parent)
{
    const Process *known = census_find(tracer->census, process);

    g_hash_table_insert(tracer->tasks, GINT_TO_POINTER(task), GINT_TO_POINTER(process));
    if (task == process && !(known && known->is_traced) && !tracer->is_leaving)
        census_start(tracer->census, process, census_find(tracer->census, parent), true);
}

static void enter_from_proc(Tracer *tracer, pid_t task)
{
    ProcStatus status;

    if (procfs_status(task, &status))
        enter(tracer, task, status.process, status.parent);
}

static bool is_tracee(pid_t task)
{
    siginfo_t ignored;

    return task > 0 && waitid(P_PID, task, &ignored, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

static void on_creation(Tracer *tracer, pid_t creator, int event)
{
    const Process *parent = process_of(tracer, creator);
    pid_t task = event_subject(creator);

    /* It may have lived its whole life since the event. */
    if (!knows(tracer, task) && is_tracee(task)) {
        if (event == PTRACE_EVENT_CLONE || !parent)
            enter_from_proc(tracer, task);
        else
            enter(tracer, task, task, parent->pid);
    }

    Process *child = process_of(tracer, task);

    if (child && event == PTRACE_EVENT_VFORK)
        child->borrows_memory = true;
}

/* Other events */

/* A thread that executes something takes its leader's id, and its own is never heard of again. The kernel
 * refuses every request until that stop is consumed. */
static void settle_identity(Tracer *tracer, pid_t task)
{
    pid_t former = event_subject(task);
    siginfo_t ignored;

    if (!former) {
        waitid(P_PID, task, &ignored, WSTOPPED | WNOHANG | __WALL);
        former = event_subject(task);
    }
    if (former != task)
        tracer_forget(tracer, former);
}

/* Returns whether the process can stay traced. */
static bool on_exec(Tracer *tracer, Process *process)
{
    g_autofree char *executable = census_exec(tracer->census, process);
    Traceability verdict =
        executable ? examiner_judge(tracer->examiner, process->pid, executable, tracer->census->arguments)
                   : TRACEABLE;

    if (verdict == TRACEABLE)
        return true;
    if (verdict == UNTRACEABLE_PRIVILEGED)
        repeat_exec(process->pid, executable);
    census_hand_over(tracer->census, process);
    return false;
}

/* How a child ended that we let go, only its parent is told. */
static void overhear_child(Tracer *tracer, pid_t task)
{
    siginfo_t signal;

    if (ptrace(PTRACE_GETSIGINFO, task, 0L, &signal) != 0)
        return;

    Process *child = census_find(tracer->census, signal.si_pid);

    if (child &&
        (signal.si_code == CLD_EXITED || signal.si_code == CLD_KILLED || signal.si_code == CLD_DUMPED))
        child->status = census_wait_status(&signal);
}

void tracer_serve(Tracer *tracer, pid_t task, int code)
{
    int event = event_of(code);
    bool stays = !tracer->is_leaving;

    if (!knows(tracer, task))
        enter_from_proc(tracer, task);
    if (event == PTRACE_EVENT_FORK || event == PTRACE_EVENT_VFORK || event == PTRACE_EVENT_CLONE)
        on_creation(tracer, task, event);
    else if (event == PTRACE_EVENT_EXEC)
        settle_identity(tracer, task);

    Process *process = process_of(tracer, task);

    if (process && event == PTRACE_EVENT_EXEC)
        stays = on_exec(tracer, process) && stays;
    else if (process && event == PTRACE_EVENT_EXIT)
        census_note_peak(process, task);
    else if (code == SIGCHLD && tracer->census->polled > 0)
        overhear_child(tracer, task);

    if (stays)
        resume(task, code);
    else
        detach(tracer, task, code);
}

void tracer_forget(Tracer *tracer, pid_t task)
{
    g_hash_table_remove(tracer->tasks, GINT_TO_POINTER(task));
}

/* Leaving */

void tracer_leave(Tracer *tracer)
{
    GHashTableIter tasks;

    tracer->is_leaving = true;
    g_hash_table_iter_init(&tasks, tracer->tasks);
    for (void *task; g_hash_table_iter_next(&tasks, &task, NULL);)
        if (ptrace(PTRACE_INTERRUPT, GPOINTER_TO_INT(task), 0L, 0L) != 0)
            g_hash_table_iter_remove(&tasks);
}

bool tracer_holds_tasks(const Tracer *tracer)
{
    return g_hash_table_size(tracer->tasks) > 0;
}
