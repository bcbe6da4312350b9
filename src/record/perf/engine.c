#include "record/perf/engine.h"

#include <sys/eventfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "format/scope.h"
#include "record/perf/follower.h"
#include "record/preload.h"
#include "record/procfs.h"
#include "record/rank.h"
#include "record/signals.h"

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

static uint32_t choose_period_us(const Manifest *manifest)
{
    return manifest->settings.rate_hz > 0 ? (uint32_t)(G_USEC_PER_SEC / manifest->settings.rate_hz)
                                          : DEFAULT_PERIOD_US;
}

static Engine *engine_new(const EngineOptions *options, const char *not_counted)
{
    Engine *engine = g_new0(Engine, 1);

    engine->context =
        (SubjectContext){g_strdup(options->raw), .not_counted = options->counts_wanted ? not_counted : NULL,
                         .files = code_files_new(), .closes_ns = UINT64_MAX};
    engine->period_us = choose_period_us(options->manifest);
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

static void *read_news(void *data)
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
    return NULL;
}

static void *read_to_the_end(void *data)
{
    Engine *engine = data;

    read_news(engine);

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
        follower_expect(engine->follower, pid);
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

/* Follows the threads that are not in FOLLOWED, and adds them. */
static bool follow_new_threads(Engine *engine, pid_t pid, GHashTable *followed, GError **error)
{
    g_autoptr(GDir) tasks = g_dir_open(procfs_path(pid, "task").text, 0, NULL);

    for (const char *name; tasks && (name = g_dir_read_name(tasks));) {
        const pid_t tid = (pid_t)g_ascii_strtoll(name, NULL, 10);

        if (g_hash_table_add(followed, GINT_TO_POINTER(tid)) &&
            !events_follow(engine->events, tid, false, error))
            return false;
    }
    return true;
}

/* A thread that is not followed yet may start another, so the list is read until it stands still. */
static bool follow_threads(Engine *engine, pid_t pid, GHashTable *followed, GError **error)
{
    for (int listings = 0; listings < MOST_LISTINGS; listings++) {
        const guint before = g_hash_table_size(followed);

        if (!follow_new_threads(engine, pid, followed, error))
            return false;
        if (g_hash_table_size(followed) == before)
            break;
    }
    return true;
}

Engine *engine_attach(const EngineOptions *options, pid_t pid, GError **error)
{
    g_autoptr(Engine) engine = engine_new(options, "a process that already runs is sampled from outside");
    g_autoptr(GHashTable) followed = g_hash_table_new(NULL, NULL);

    if (!open_events(engine, error))
        return NULL;

    const uint64_t start_ns = monotonic_ns();

    if (!follow_threads(engine, pid, followed, error))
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
    if (!engine)
        return;
    stop_reader(engine);
    close(engine->stop);
    events_free(engine->events);
    code_files_free(engine->context.files);
    g_clear_error(&engine->refusal);
    g_free(engine->context.raw);
    g_free(engine);
}
