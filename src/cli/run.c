/* hotloop run: samples a command. */
#include <stdio.h>

#include "base/error.h"
#include "cli/ceilings.h"
#include "cli/console.h"
#include "cli/recording.h"
#include "cli/run_rank.h"
#include "cli/sampling_options.h"
#include "cli/status_line.h"
#include "record/perf/attach.h"
#include "record/record.h"

enum { NO_PID = INT_MIN };

static RecordingOptions options;
static SamplingOptions sampling;
static char *flops;
static int pid = NO_PID;
static Destination destination;
static RankVerdict verdict;

static const GOptionEntry entries[] = {
    RECORDING_OPTION_ENTRIES(options, "PROGRAM"),
    {"pid", 'p', 0, G_OPTION_ARG_INT, &pid, "sample a running process, not a command", "PID"},
    {"flops", 0, 0, G_OPTION_ARG_FILENAME, &flops, "whether to count floating-point operations", "MODE"},
    RATE_OPTION_ENTRIES(sampling),
    {"scratch", 0, 0, G_OPTION_ARG_FILENAME, &destination.scratch,
     "keep the traces in DIR, on a node's own disk, until the command ends", "DIR"},
    SCOPE_OPTION_ENTRIES(sampling),
    RUN_CHOICE_ENTRIES(options.choices),
    ROOFLINE_ENTRY(options.choices),
    {NULL},
};

enum { FLOPS_COUNT, FLOPS_OFF };

static Term flops_terms(int index)
{
    static const Term modes[] = {
        [FLOPS_COUNT] = {"count", "count them in every loop, while sampling (the default)"},
        [FLOPS_OFF] = {"off", "only sample, and leave the program's code as it is"},
        {NULL},
    };

    return modes[index];
}

static bool counts(void)
{
    return terms_find(flops_terms, flops) != FLOPS_OFF;
}

static bool check_flops(GError **error)
{
    int mode;

    return !flops || terms_choose(flops_terms, "--flops mode", flops, &mode, error);
}

static void show_planning(const char *file, int planned, void *line)
{
    g_autofree char *text =
        file ? g_strdup_printf("planning how to count FLOPs, once for each file: %d done, now %s", planned,
                               file)
             : NULL;

    status_line_show(line, text);
}

static void announce(pid_t attached)
{
    if (!options.quiet)
        console_complain("sampling process %d; Ctrl-C ends the recording, and leaves it running", attached);
}

static char *record_program(Manifest *manifest, const char *output, bool replace, GError **error)
{
    g_autoptr(StatusLine) line = counts() && !options.quiet && !destination.rank ? status_line_new() : NULL;
    const PlanAudience audience = {show_planning, line};

    settings_merge(&manifest->settings, &sampling.settings);
    destination.output = output;
    destination.replace = replace;
    if (pid != NO_PID)
        return attach_record(manifest, output, replace, &(Attachment){pid, counts(), announce}, error);
    return record_run(manifest, &destination, (Planning){counts(), line ? &audience : NULL}, error);
}

static char *record(Manifest *manifest, const char *output, bool replace, GError **error)
{
    char *directory = record_program(manifest, output, replace, error);
    g_autofree char *raw = directory ? g_build_filename(directory, EXPERIMENT_RAW, NULL) : NULL;

    if (!directory && verdict != RANK_ALONE)
        run_rank_carry_on(manifest->command, *error);

    /* Of ranks, the last on each host does this. A process that was attached to still runs. */
    if (raw && counts() && !destination.rank && pid == NO_PID)
        ceilings_leave_in(raw, options.choices.roofline, options.quiet);
    return directory;
}

static bool check_roofline(GError **error)
{
    if (options.choices.roofline && !counts())
        return fail(error, "a roofline needs the FLOPs\nleave out --flops off or --roofline");
    return !options.choices.roofline || pid == NO_PID ||
           fail(error, "--roofline does not go with -p, for the process would still be running\n"
                       "measure the ceilings while the machine is idle, with `hotloop doctor --roofline`");
}

static Manifest *hand_in(const Manifest *manifest)
{
    g_autoptr(RankShare) share = g_steal_pointer(&destination.share);

    return run_rank_hand_in(share, destination.rank, manifest, counts(), &options);
}

static bool check_destination(char **command, GError **error)
{
    static Rank rank;

    if (destination.scratch && !*destination.scratch)
        return fail(error, "the directory after --scratch is an empty word");
    verdict = command[0] ? rank_find(command, &rank) : RANK_ALONE;
    destination.rank = verdict == RANK_OF_JOB ? &rank : NULL;
    return !destination.rank || run_rank_check(&options, &rank, error);
}

static int attach_main(const Recorder *recorder, char **operands)
{
    g_autoptr(GError) error = NULL;

    if (operands[0]) {
        fail(&error, "both -p and a command were given\nleave out one of them");
        return command_misused(&RUN_COMMAND, error);
    }

    if (destination.scratch) {
        fail(&error, "--scratch does not go with -p\nrecord into that directory, with -o");
        return command_misused(&RUN_COMMAND, error);
    }

    g_auto(GStrv) command = attach_read_command(pid, &error);

    if (command)
        return recording_main(recorder, &options, command);
    console_complain("%s", error->message);
    return EXIT_OWN_FAILURE;
}

static int run_main(char **command)
{
    Recorder recorder = {&RUN_COMMAND, &RUN_KIND, "./solver input.dat", record};
    g_autoptr(GError) error = NULL;

    if (!check_flops(&error) || !check_roofline(&error) || !sampling_options_resolve(&sampling, &error) ||
        !check_destination(command, &error))
        return command_misused(&RUN_COMMAND, error);
    if (pid != NO_PID)
        return attach_main(&recorder, command);
    recorder.hand_in = destination.rank ? hand_in : NULL;
    return recording_main(&recorder, &options, command);
}

static const Vocabulary vocabularies[] = {
    {"flops", "Modes of --flops", flops_terms},
    {NULL},
};

static const char *const examples[] = {
    "hotloop run -- ./solver input.dat",
    "hotloop run -o melt.hotloop -- mpirun -np 4 lmp -in in.melt",
    "srun hotloop run -o melt.hotloop --scratch /tmp -- lmp -in in.melt",
    "hotloop run --category 'Solver=libHYPRE*' -- mpirun -np 8 ./amg",
    "hotloop run -p 4711 --duration 30",
    NULL,
};

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .summary = "Run a command, and show where its time went",
    .options = entries,
    .vocabularies = vocabularies,
    .operands = OPERANDS_COMMAND,
    .details = RECORDING_DETAILS
    "On several nodes, start hotloop inside the launcher, with -o: all ranks record into DIR, and"
    " the last to end reports.\n"
    "TIME is in seconds, or ends in ms, s, m or h. --library, --category, --source-dir and "
    "--debug-dir may be repeated.",
    .statuses = COMMAND_STATUSES,
    .examples = examples,
    .main = run_main,
};
