/* The steps of a recording, in order. Once the command runs, nothing is an error any more. */
#include "record/record.h"

#include "format/plan.h"
#include "format/scope.h"
#include "format/trace.h"
#include "record/kept_files.h"
#include "record/perf/engine.h"
#include "record/preload.h"
#include "record/program.h"
#include "record/recording.h"
#include "record/remote.h"
#include "record/scratch.h"
#include "record/timer_probe.h"

/* Where one hotloop writes: a whole experiment, or a rank's share in one. */
typedef struct {
    Experiment *experiment; /* NULL for a share */
    const char *folder;     /* of its manifest */
    char *raw;              /* of its traces, in the end */
    const char *topology;   /* the folder for the host's, or NULL if another rank sees to that */
    char *scratch;          /* or NULL */
} Output;

static void output_clear(Output *output)
{
    scratch_free(output->scratch);
    experiment_free(output->experiment);
    g_free(output->raw);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Output, output_clear)

static bool claim_experiment(Output *output, const Destination *destination, const Manifest *manifest,
                             GError **error)
{
    output->experiment = recording_claim(program_find_application(manifest->command), destination->output,
                                         destination->replace, error);
    if (!output->experiment)
        return false;
    output->folder = experiment_directory(output->experiment);
    output->topology = output->raw = recording_raw(output->folder);
    return true;
}

/* A claim that others may rely on cannot be undone, so a mistyped command must fail before it. */
static bool claim_share(Output *output, Destination *destination, Manifest *manifest, GError **error)
{
    if (!child_check_program(manifest->command[0], error))
        return false;

    const RankShare *share = destination->share =
        share_claim(destination->output, destination->rank, manifest, error);

    if (!share)
        return false;
    experiment_hold(share_directory(share));
    output->folder = output->raw = g_strdup(share_folder(share));
    output->topology = share_is_first_on_host(share) ? share_raw(share) : NULL;
    return true;
}

static bool claim(Output *output, Destination *destination, Manifest *manifest, GError **error)
{
    if (destination->scratch && !(output->scratch = scratch_new(destination->scratch, error)))
        return false;
    return destination->rank ? claim_share(output, destination, manifest, error)
                             : claim_experiment(output, destination, manifest, error);
}

/* NULL unless the command is static. The agent itself notes what later execs lose. */
static Engine *prepare_outside(Manifest *manifest, const char *raw, Planning planning)
{
    return program_check_preload(manifest->command[0], manifest)
               ? engine_for_command(&(EngineOptions){raw, manifest, planning.wanted})
               : NULL;
}

static PlanServer *start_planner(Manifest *manifest, const char *raw, Planning planning)
{
    g_autoptr(GError) error = NULL;
    PlanServer *planner = planning.wanted ? plan_server_start(raw, planning.audience, &error) : NULL;

    if (error)
        manifest_warn(manifest, "no-planner", NULL, "no FLOPs were counted: %s", error->message);
    return planner;
}

/* Under another hotloop, the variable names that one's planner. */
static char **name_planner(char **environment, const PlanServer *planner)
{
    return planner ? g_environ_setenv(environment, PLAN_SOCKET_VARIABLE, plan_server_socket(planner), true)
                   : g_environ_unsetenv(environment, PLAN_SOCKET_VARIABLE);
}

static void warn_of_no_replay(Manifest *manifest, const GError *error)
{
    if (error)
        manifest_warn(manifest, "no-replay", NULL, "no loop was replayed: %s", error->message);
}

static ReplayService *prepare_replay(Manifest *manifest, const char *raw, const RankShare *share,
                                     ReplayMode mode)
{
    g_autoptr(GError) error = NULL;
    ReplayService *service = mode == REPLAY_OFF ? NULL : replay_service_new(mode, raw, share, &error);

    warn_of_no_replay(manifest, error);
    return service;
}

static void add_word(GString *words, const char *name, int64_t value)
{
    g_string_append_printf(words, ",%s=%" G_GINT64_FORMAT, name, value);
}

/* Hands on the settings that are for the agent, and the timer that it may use. The command starts now. */
static char **name_settings(char **environment, const Settings *settings, const ReplayService *replayer)
{
    const TraceTimer timer = timer_probe();
    const int64_t opens_ns = g_get_real_time() * 1000 + MAX(settings->start_after_ns, 0);
    const char *ranks = settings_get(settings, SETTING_RANKS);
    g_autoptr(GString) words = g_string_new(NULL);

    if (settings->rate_hz > 0)
        add_word(words, TRACE_SETTING_RATE, settings->rate_hz);
    if (settings->max_size > 0)
        add_word(words, TRACE_SETTING_MAX_SIZE, settings->max_size);
    if (timer != TRACE_TIMER_ALL_TIME)
        add_word(words, TRACE_SETTING_TIMER, timer);
    if (settings->start_after_ns > 0)
        add_word(words, SCOPE_SETTING_OPENS, opens_ns);
    if (settings->duration_ns > 0)
        add_word(words, SCOPE_SETTING_CLOSES, opens_ns + settings->duration_ns);
    if (replayer)
        replay_service_name(replayer, words);
    if (ranks)
        g_string_append_printf(words, "," SCOPE_SETTING_RANKS "=%s", ranks);
    return words->len ? g_environ_setenv(environment, TRACE_SETTINGS_VARIABLE, words->str, true)
                      : g_environ_unsetenv(environment, TRACE_SETTINGS_VARIABLE);
}

static void describe_planning(Manifest *manifest, PlanEffort effort, int64_t wall_ns)
{
    enum { NOTICEABLE_NS = 200000000, NOTICEABLE_PERCENT = 2 };

    for (const PlanWait *wait = effort.longest; wait < effort.longest + MOST_PLAN_WAITS; wait++) {
        const PlanDelay delay = {g_intern_string(g_get_host_name()), wait->pid, wait->ns};

        if (wait->pid)
            g_array_append_val(manifest->settings.plan_delays, delay);
    }
    if (effort.waited_ns >= NOTICEABLE_NS && effort.waited_ns >= wall_ns / 100 * NOTICEABLE_PERCENT)
        manifest_warn(manifest, "planning", "plans are cached, so run it again for its own time and GFLOPS",
                      "the wall time includes %.1f s in which the program waited for hotloop to plan the "
                      "counting in %d new file%s",
                      (double)effort.waited_ns / 1e9, effort.planned, effort.planned == 1 ? "" : "s");
}

static ChildEnd wait_and_watch(Child *child, const char *raw, Manifest *manifest, ReplayService *replayer)
{
    g_autoptr(GError) error = NULL;
    Watcher *watcher = recording_watch(manifest, child_pid(child), false, raw);

    if (replayer)
        replay_service_start(replayer, &error);
    warn_of_no_replay(manifest, error);

    const ChildEnd end = child_wait(child);

    watcher_free(watcher);
    return end;
}

char *record_run(Manifest *manifest, Destination *destination, Planning planning, ReplayMode replay,
                 GError **error)
{
    g_autofree char *agent = preload_find_agent(error);
    g_auto(Output) output = {0};

    if (!agent || !claim(&output, destination, manifest, error))
        return NULL;

    const char *raw = output.scratch ? scratch_use(output.scratch, output.raw, manifest) : output.raw;
    const char *job_raw = destination->share ? share_raw(destination->share) : output.raw;
    g_autoptr(PlanServer) planner = start_planner(manifest, job_raw, planning);
    g_autoptr(Engine) outside = prepare_outside(manifest, raw, planning);
    g_autoptr(ReplayService) replayer = prepare_replay(manifest, raw, destination->share, replay);
    g_autofree char *shared_agent =
        output.experiment ? remote_share_agent(agent, raw, manifest->command) : NULL;
    g_auto(GStrv) environment = g_get_environ();

    if (!program_is_foreign(manifest->command[0]))
        environment = preload_environment(environment, shared_agent ?: agent, raw);
    environment = name_planner(environment, planner);
    environment = name_settings(environment, &manifest->settings, replayer);
    environment = remote_environment(environment);
    manifest_describe_start(manifest);
    if (output.topology)
        recording_save_topology(manifest, output.topology);
    if (!manifest_write(manifest, output.folder, error))
        return NULL;
    kept_files_prepare(job_raw, raw);

    g_autoptr(Child) child =
        child_start(manifest->command, environment, engine_pre_exec_hook(outside), error);

    if (!child) {
        kept_files_leave(raw);
        return NULL;
    }
    if (output.experiment)
        experiment_keep(output.experiment);

    const ChildEnd end = wait_and_watch(child, raw, manifest, replayer);

    g_clear_pointer(&replayer, replay_service_free);
    if (outside)
        engine_finish(outside, manifest);
    if (planner)
        describe_planning(manifest, plan_server_finish(planner), end.wall_ns);
    kept_files_leave(raw);
    if (output.scratch)
        scratch_empty(output.scratch, output.raw, manifest);
    recording_describe_end(manifest, output.folder, end);
    return g_strdup(output.experiment ? output.folder : share_directory(destination->share));
}
