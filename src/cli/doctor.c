/* hotloop doctor: says what this machine allows, by trying it. */
#include <stdio.h>

#include "base/error.h"
#include "base/files.h"
#include "cli/ceilings.h"
#include "cli/command.h"
#include "record/abilities.h"
#include "record/installation.h"
#include "record/own_files.h"
#include "record/replay/log.h"

static gboolean exercise, roofline;

static const GOptionEntry entries[] = {
    {"roofline", 0, 0, G_OPTION_ARG_NONE, &roofline,
     "instead, measure this machine's ceilings afresh and print them"},
    {"exercise", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &exercise, "be the program of a trial run"},
    {NULL},
};

/* ---- Trial runs ---- */

/* What COMMAND prints. If it fails, so does this, with its complaint. */
static char *output_of(const char *const *command, GError **error)
{
    g_autofree char *output = NULL, *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &complaint, &status,
                      error))
        return NULL;
    if (status == 0)
        return g_steal_pointer(&output);
    fail(error, "a trial run failed: %s", g_strstrip(complaint));
    return NULL;
}

/* What a trial has to say of the experiment in FOLDER. SELF is hotloop. */
typedef char *Reading(const char *self, const char *folder, GError **error);

/* Profiles the exercise as a user would. */
static char *run_trial(const char *flops, const char *replay, Reading *reading, GError **error)
{
    g_autofree char *self = installation_command(error);
    g_autofree char *folder = self ? g_dir_make_tmp("hotloop-doctor-XXXXXX", error) : NULL;

    if (!folder)
        return NULL;

    const char *const run[] = {self,   "run", "-q", flops,    replay,       "-o",
                               folder, "--",  self, "doctor", "--exercise", NULL};
    g_autofree char *said = output_of(run, error);
    char *result = said ? reading(self, folder, error) : NULL;

    files_remove_tree(folder);
    return result;
}

static char *read_summary(const char *self, const char *folder, GError **error)
{
    return output_of((const char *const[]){self, "report", folder, "--table=summary", "--format=csv", NULL},
                     error);
}

/* 0 if it is empty. */
static double metric_in(const char *summary, const char *metric)
{
    g_autofree char *start = g_strdup_printf("\n%s,", metric);
    const char *row = strstr(summary, start);

    return row ? g_ascii_strtod(row + strlen(start), NULL) : 0;
}

static char *try_sampling(GError **error)
{
    g_autofree char *summary = run_trial("--flops=off", "--replay=off", read_summary, error);

    if (summary && metric_in(summary, "samples") > 1) /* the loader's needs no timer */
        return g_strdup_printf("works, at about %.0f samples in a second of CPU time",
                               metric_in(summary, "sampling_rate_hz"));
    if (summary)
        fail(error, "the agent's timer gave no sample\n`hotloop run -- true` warns of the cause");
    return NULL;
}

static char *try_counting(GError **error)
{
    g_autofree char *summary = run_trial("--flops=count", "--replay=off", read_summary, error);
    const double counted = summary ? metric_in(summary, "flops") : 0;

    /* The start of a program does a few of its own. */
    if (counted >= EXERCISE_FLOPS && counted < 1.01 * EXERCISE_FLOPS)
        return g_strdup("works");
    if (summary)
        fail(error,
             "it found %.0f FLOPs of %d\n`hotloop run -- true` warns of the cause; --flops off only samples",
             counted, EXERCISE_FLOPS);
    return NULL;
}

static bool is_replay_log(const char *name)
{
    return g_str_has_suffix(name, REPLAY_LOG_SUFFIX);
}

static char *read_replays(G_GNUC_UNUSED const char *self, const char *folder, GError **error)
{
    static const char *const causes[] = {
        [REPLAY_UNHINDERED] = "no loop could be timed",
        [REPLAY_OVER_BUDGET] = "no thread was captured in time\ntry again when the machine is less busy",
        [REPLAY_UNREADABLE] = "a child's memory cannot be read\n" PTRACE_REMEDY,
        [REPLAY_NO_SANDBOX] = "no sandbox starts\nraise `ulimit -u`; in a container, allow seccomp filters",
    };
    g_autofree char *raw = g_build_filename(folder, EXPERIMENT_RAW, NULL), *bytes = NULL;
    g_autoptr(GPtrArray) names = files_list(raw, is_replay_log);
    g_autofree char *path = names && names->len ? g_build_filename(raw, names->pdata[0], NULL) : NULL;
    g_autofree Measurement *measurement = g_new(Measurement, 1);
    const char *cause = "the agent cannot reach hotloop\nmount /proc";
    gsize size = 0;
    Cursor log =
        path && g_file_get_contents(path, &bytes, &size, NULL) ? cursor_over(bytes, size) : (Cursor){0};
    const bool is_log = replay_log_start(&log);

    for (ReplayRecord record; is_log && replay_log_next(&log, &record);) {
        if (record.tag == REPLAY_EFFORT && record.effort.obstacle < G_N_ELEMENTS(causes))
            cause = causes[record.effort.obstacle];
        if (record.tag != REPLAY_CAPTURE)
            continue;
        replay_log_measurement(&record.capture, measurement);
        if (measurement->status == REPLAY_DONE)
            return g_strdup("works");
    }
    fail(error, "reports will not say why a loop is slow: %s", cause);
    return NULL;
}

static char *try_replay(GError **error)
{
    return run_trial("--flops=off", "--replay=full", read_replays, error);
}

/* ---- The list ---- */

typedef struct {
    const char *name;
    AbilityTrial *trial;
} Check;

static bool print_check(const Check *check)
{
    enum { VERDICT_WIDTH = 4, NAME_WIDTH = 27 };
    g_autoptr(GError) error = NULL;
    g_autofree char *result = check->trial(&error);
    g_auto(GStrv) lines = g_strsplit(result ? result : error->message, "\n", -1);

    printf("%-*s%-*s%s\n", VERDICT_WIDTH, result ? "ok" : "NO", NAME_WIDTH, check->name, lines[0]);
    for (char **line = lines + 1; *line; line++)
        printf("%*s%s\n", VERDICT_WIDTH + NAME_WIDTH, "", g_strchug(*line));
    fflush(stdout);
    return result;
}

static int doctor_main(char **operands)
{
    /* The limits come before perf_event, which raises one. */
    static const Check sampling = {"sampling", try_sampling},
                       others[] = {
                           {"counting FLOPs", try_counting},
                           {"replaying loops", try_replay},
                           {"cache of plans", ability_plan_cache},
                           {"stacks of waiting threads", ability_waiting_stacks},
                           {"limits", ability_limits},
                           {"static programs, and -p", ability_perf_event},
                           {"tracing builds", ability_ptrace},
                           {"working directory", ability_shared_mappings},
                           {"the C library", ability_libc_debug_info},
                       };
    g_autoptr(GError) error = NULL;

    if (operands[0]) {
        fail(&error, "it takes no argument, and was given %s", operands[0]);
        return command_misused(&DOCTOR_COMMAND, error);
    }
    if (roofline)
        return ceilings_print();
    if (exercise) {
        ability_exercise(0.2);
        return EXIT_SUCCESS;
    }

    const bool can_sample = print_check(&sampling);

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        print_check(&others[i]);
    return can_sample ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const char *const examples[] = {
    "hotloop doctor",
    "srun -n 1 hotloop doctor --roofline",
    NULL,
};

const Command DOCTOR_COMMAND = {
    .name = "doctor",
    .usage = "[OPTION]...",
    .summary = "Try what this machine allows, and say what to do about the rest",
    .options = entries,
    .operands = OPERANDS_NONE,
    .details = "Run it where your program will run: on a compute node, in the same container and working "
               "directory.",
    .statuses = "0; 1 if programs cannot be sampled, or the ceilings cannot be measured and kept; 2 for wrong"
                " arguments.",
    .examples = examples,
    .main = doctor_main,
};
