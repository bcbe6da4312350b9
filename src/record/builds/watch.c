/* One loop serves the stops of traced tasks, reaps the dead and, at each tick, polls and samples. */
#include "record/builds/watch.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/limits.h"
#include "record/builds/launch.h"
#include "record/builds/poller.h"
#include "record/builds/tracer.h"

enum {
    MS = 1000000,
    TRACING_TICK_NS = 50 * MS,
    POLLING_TICK_NS = 10 * MS,
    IDLE_PER_BUSY = 20, /* with thousands of processes, ticks come more rarely */
    STATUS_PERIOD_NS = 250 * MS,
    STRAGGLERS_NS = 100 * MS, /* after Ctrl-C, compilers die a little later than the shell above them */
    LEAVING_NS = 1000 * MS,   /* a task that does not stop in this time is let go when we exit */
};

struct Watch {
    Child *child;
    Census *census;
    Tracer *tracer;
    Poller *poller;
    const BuildAudience *audience;
    int refusal;

    pid_t command; /* 0 once it has ended */
    ChildEnd end;
    int64_t start_ns, next_status_ns;
    int64_t tick_ns, rest_ns; /* when the last tick began, and the pause that its cost calls for */
};

/* Starting */

static void admit(pid_t pid, int gate, void *data)
{
    Watch *watch = data;
    BuildObserver observer = {.realtime_ns = g_get_real_time() * 1000,
                              .cpus = limits_cpus(),
                              .memory_kb = limits_memory_kb(),
                              .host = g_get_host_name()};

    watch->command = pid;
    watch->start_ns = monotonic_ns();
    watch->refusal = tracer_seize(pid);
    observer.method = watch->refusal ? OBSERVED_BY_POLLING : OBSERVED_BY_TRACING;
    journal_add(watch->census->journal, (BuildRecord){BUILD_OBSERVER, .observer = observer});
    census_start(watch->census, pid, NULL, !watch->refusal);
    close(gate);
    if (!watch->refusal)
        tracer_await_exec(pid);
}

static void abandon(void *data)
{
    tracer_abandon(((Watch *)data)->tracer);
}

Watch *watch_start(char *const *command, Journal *journal, const BuildAudience *audience, GError **error)
{
    g_autoptr(Watch) watch = g_new0(Watch, 1);
    g_autofree char *mark = g_strdup_printf("%d", getpid());
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), LAUNCH_OBSERVED_VARIABLE, mark, true);

    watch->audience = audience;
    watch->census = census_new(journal);
    watch->tracer = tracer_new(watch->census);
    watch->child = child_start(command, environment, &(PreExecHook){admit, watch, abandon}, error);
    if (!watch->child)
        return NULL;
    watch->poller = poller_new(watch->census, LAUNCH_OBSERVED_VARIABLE, mark);
    poller_poll(watch->poller); /* before a short command is gone */
    return g_steal_pointer(&watch);
}

void watch_free(Watch *watch)
{
    if (!watch)
        return;
    poller_free(watch->poller);
    tracer_free(watch->tracer);
    census_free(watch->census);
    child_free(watch->child);
    g_free(watch);
}

int watch_refusal(const Watch *watch)
{
    return watch->refusal;
}

bool watch_polled_jobs(const Watch *watch)
{
    return watch->census->command_was_polled;
}

/* The loop */

static void show_status(Watch *watch, int64_t now_ns)
{
    BuildStatus status = census_status(watch->census);

    status.wall_ns = now_ns - watch->start_ns;
    watch->audience->show(&status, watch->audience->data);
    watch->next_status_ns = now_ns + STATUS_PERIOD_NS;
}

static int64_t next_tick_ns(const Watch *watch)
{
    return watch->tick_ns +
           MAX(watch->rest_ns, watch->census->polled > 0 ? POLLING_TICK_NS : TRACING_TICK_NS);
}

static void tick(Watch *watch, int64_t now_ns)
{
    const int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID); /* waiting for a core costs the build nothing */

    if (watch->poller)
        poller_poll(watch->poller);
    if (!watch->refusal)
        tracer_tick(watch->tracer);
    census_sample(watch->census);
    watch->tick_ns = now_ns;
    watch->rest_ns = MIN((clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * IDLE_PER_BUSY, STATUS_PERIOD_NS);
    journal_flush(watch->census->journal, NULL);
    if (watch->audience && now_ns >= watch->next_status_ns)
        show_status(watch, now_ns);
}

static void bury(Watch *watch, siginfo_t *death, const struct rusage *usage)
{
    pid_t pid = death->si_pid;
    Process *process = census_find(watch->census, pid);

    if (process && watch->census->polled > 0 && poller_concerns(process)) {
        poller_poll(watch->poller); /* its children end first */
        process = census_find(watch->census, pid);
    }
    if (process) {
        process->status = census_wait_status(death);
        census_note_usage(process, usage);
        census_end(watch->census, process);
    }
    tracer_forget(watch->tracer, pid);
    if (pid == watch->command) {
        watch->end = child_wait(watch->child);
        watch->command = 0;
    } else {
        waitid(P_PID, pid, death, WEXITED | WNOHANG | __WALL); /* now its parent may */
    }
}

/* Deals with one event, or waits for one. */
static void step(Watch *watch)
{
    int64_t now_ns = monotonic_ns();
    siginfo_t event = {0};
    struct rusage usage;

    if (now_ns >= next_tick_ns(watch)) {
        tick(watch, now_ns);
        child_pause(watch->child, 0); /* even a build that never leaves us idle can be interrupted */
        return;
    }

    /* The C library's waitid lacks the last argument. A zombie stays until it has been measured. */
    syscall(SYS_waitid, P_ALL, 0, &event, WEXITED | WNOHANG | WNOWAIT | __WALL, &usage);
    if (event.si_pid == 0)
        child_pause(watch->child, next_tick_ns(watch) - now_ns);
    else if (event.si_code == CLD_TRAPPED)
        tracer_serve(watch->tracer, event.si_pid, event.si_status);
    else if (child_is_witness(watch->child, event.si_pid))
        child_reap_witness(watch->child);
    else
        bury(watch, &event, &usage);
}

ChildEnd watch_follow(Watch *watch)
{
    while (watch->command)
        step(watch);
    poller_poll(watch->poller); /* for the daemons that it has just left */
    watch->audience = NULL;
    for (int64_t limit_ns = monotonic_ns() + STRAGGLERS_NS;
         watch->census->processes.length > 0 && monotonic_ns() < limit_ns;)
        step(watch);
    census_end_survivors(watch->census);
    g_clear_pointer(&watch->poller, poller_free); /* or it would find them again */
    tracer_leave(watch->tracer);
    for (int64_t limit_ns = monotonic_ns() + LEAVING_NS;
         tracer_holds_tasks(watch->tracer) && monotonic_ns() < limit_ns;)
        step(watch);
    return watch->end;
}
