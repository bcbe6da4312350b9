/* Logs every process of a command: by tracing where that is harmless and allowed, else by polling. One loop
 * serves the stops of traced tasks, reaps the dead and, at each tick, polls and samples. */
#include "record/builds/record.h"

#include <signal.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "machine/limits.h"
#include "record/builds/launch.h"
#include "record/builds/poller.h"
#include "record/builds/tracer.h"
#include "record/recording.h"

enum {
    MS = 1000000,
    TRACING_TICK_NS = 50 * MS,
    POLLING_TICK_NS = 10 * MS,
    IDLE_PER_BUSY = 20, /* with thousands of processes, ticks come more rarely */
    STATUS_PERIOD_NS = 250 * MS,
    STRAGGLERS_NS = 100 * MS, /* after Ctrl-C, compilers die a little later than the shell above them */
    LEAVING_NS = 1000 * MS,   /* a task that does not stop in this time is let go when we exit */
};

typedef struct {
    Child *child;
    ProcessTable *table;
    Tracer *tracer;
    Poller *poller;
    const BuildAudience *audience;
    int refusal; /* the errno with which ptrace was refused, or 0 */

    pid_t command; /* 0 once it has ended */
    ChildEnd end;
    int64_t start_ns, next_status_ns;
    int64_t tick_ns, rest_ns; /* when the last tick began, and the pause that its cost calls for */
} Watch;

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
    log_writer_add(watch->table->writer, (BuildRecord){BUILD_OBSERVER, .observer = observer});
    process_table_start(watch->table, pid, NULL, !watch->refusal);
    close(gate);
    if (!watch->refusal)
        tracer_await_exec(pid);
}

static void abandon(void *data)
{
    tracer_abandon(((Watch *)data)->tracer);
}

static bool watch_start(Watch *watch, char *const *command, LogWriter *writer, GError **error)
{
    g_autofree char *mark = g_strdup_printf("%d", getpid());
    g_auto(GStrv) environment = g_environ_setenv(g_get_environ(), LAUNCH_OBSERVED_VARIABLE, mark, true);

    watch->table = process_table_new(writer);
    watch->tracer = tracer_new(watch->table);
    watch->child = child_start(command, environment, &(PreExecHook){admit, watch, abandon}, error);
    if (!watch->child)
        return false;
    watch->poller = poller_new(watch->table, LAUNCH_OBSERVED_VARIABLE, mark);
    poller_poll(watch->poller); /* before a short command is gone */
    return true;
}

static void watch_clear(Watch *watch)
{
    poller_free(watch->poller);
    tracer_free(watch->tracer);
    process_table_free(watch->table);
    child_free(watch->child);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Watch, watch_clear)

/* The loop */

/* All but wall_ns. */
static BuildStatus status_of(const ProcessTable *table)
{
    BuildStatus status = {.cpu_ns = table->finished_cpu_ns, .finished = table->finished};

    for (GList *link = table->processes.head; link; link = link->next) {
        const Process *process = link->data;

        status.running += process->children.length == 0;
        status.cpu_ns += process_cpu_ns(process->pid);
        status.rss_kb += (int64_t)process->rss_kb;
    }
    return status;
}

static void show_status(Watch *watch, int64_t now_ns)
{
    BuildStatus status = status_of(watch->table);

    status.wall_ns = now_ns - watch->start_ns;
    watch->audience->show(&status, watch->audience->data);
    watch->next_status_ns = now_ns + STATUS_PERIOD_NS;
}

static int64_t next_tick_ns(const Watch *watch)
{
    return watch->tick_ns + MAX(watch->rest_ns, watch->table->polled > 0 ? POLLING_TICK_NS : TRACING_TICK_NS);
}

static void tick(Watch *watch, int64_t now_ns)
{
    const int64_t cpu_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID); /* waiting for a core costs the build nothing */

    if (watch->poller)
        poller_poll(watch->poller);
    if (!watch->refusal)
        tracer_tick(watch->tracer);
    process_table_sample(watch->table);
    watch->tick_ns = now_ns;
    watch->rest_ns = MIN((clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns) * IDLE_PER_BUSY, STATUS_PERIOD_NS);
    log_writer_flush(watch->table->writer, NULL);
    if (watch->audience && now_ns >= watch->next_status_ns)
        show_status(watch, now_ns);
}

static void reap(Watch *watch, siginfo_t *death, const struct rusage *usage)
{
    pid_t pid = death->si_pid;
    Process *process = process_table_find(watch->table, pid);

    if (process && watch->table->polled > 0 && poller_concerns(process)) {
        poller_poll(watch->poller); /* its children end first */
        process = process_table_find(watch->table, pid);
    }
    if (process) {
        process->status = process_table_wait_status(death);
        process_table_note_usage(process, usage);
        process_table_end(watch->table, process);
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
        reap(watch, &event, &usage);
}

/* Returns when the command has ended. What it leaves behind runs on, untraced. */
static ChildEnd watch_follow(Watch *watch)
{
    while (watch->command)
        step(watch);
    poller_poll(watch->poller); /* for the daemons that it has just left */
    watch->audience = NULL;
    for (int64_t limit_ns = monotonic_ns() + STRAGGLERS_NS;
         watch->table->processes.length > 0 && monotonic_ns() < limit_ns;)
        step(watch);
    process_table_end_survivors(watch->table);
    g_clear_pointer(&watch->poller, poller_free); /* or it would find them again */
    tracer_leave(watch->tracer);
    for (int64_t limit_ns = monotonic_ns() + LEAVING_NS;
         tracer_holds_tasks(watch->tracer) && monotonic_ns() < limit_ns;)
        step(watch);
    return watch->end;
}

/* Once the command runs, nothing is an error any more. */
char *record_build(Manifest *manifest, const char *output, bool replace, const BuildAudience *audience,
                   GError **error)
{
    g_autoptr(Experiment) experiment = recording_claim("build", output, replace, error);

    if (!experiment)
        return NULL;

    const char *directory = experiment_directory(experiment);
    g_autofree char *raw = recording_raw(directory);
    g_autoptr(LogWriter) writer = log_writer_open(raw, error);

    manifest_describe_start(manifest);
    if (!writer || !manifest_write(manifest, directory, error))
        return NULL;

    g_auto(Watch) watch = {.audience = audience};

    if (!watch_start(&watch, manifest->command, writer, error))
        return NULL;
    experiment_keep(experiment);
    if (watch.refusal)
        manifest_warn(manifest, "no-ptrace",
                      "allow ptrace (in a container, with --cap-add=SYS_PTRACE), or use hotloop launch",
                      "the build could not be traced: %s", g_strerror(watch.refusal));

    ChildEnd end = watch_follow(&watch);
    g_autoptr(GError) loss = NULL;

    if (!watch.refusal && watch.table->command_was_polled)
        manifest_warn(manifest, "polled-jobs",
                      "to see them all, put `hotloop build --` before the make or ninja that it runs",
                      "%s could not stay traced unnoticed, so it was polled: jobs of under 10 ms may be "
                      "missing, and their CPU time is in (build tools)",
                      manifest->command[0]);
    if (!log_writer_flush(writer, &loss))
        manifest_warn(manifest, "incomplete-log", "record where there is more room, with -o",
                      "some jobs are missing: %s", loss->message);
    recording_describe_end(manifest, directory, end);
    return g_strdup(directory);
}
