/* hotloop run: records a command, analyses it, shows the first screen, and ends as the command did. */
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>

#include "base/error.h"
#include "cli/command.h"
#include "cli/console.h"
#include "cli/results.h"
#include "record/child.h"
#include "record/record.h"

/* As env(1) and timeout(1) have it: out of the way of the command's own statuses. */
enum { EXIT_OWN_FAILURE = 125 };

static struct {
    char *output, *name;
    gboolean force, quiet;
    ViewOptions rules;
    SearchPaths paths;
} options;

static const GOptionEntry entries[] = {
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &options.output,
     "record into DIR (default: a fresh PROGRAM.hotloop)", "DIR"},
    {"force", 0, 0, G_OPTION_ARG_NONE, &options.force, "replace an earlier experiment in DIR"},
    {"name", 0, 0, G_OPTION_ARG_FILENAME, &options.name,
     "the run's name in the tables (default: " MANIFEST_DEFAULT_NAME ")", "NAME"},
    VIEW_OPTION_ENTRIES(options.rules),
    SEARCH_OPTION_ENTRIES(options.paths),
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &options.quiet, "print nothing but errors"},
    {NULL},
};

static void print_details(void)
{
    fputs("The command keeps its input, output and signals; hotloop writes to standard\n"
          "error. It ends as the command did, or with 125 if it cannot record, 126 if the\n"
          "command cannot be run and 127 if it is not found.\n"
          "\n"
          "Examples:\n"
          "  hotloop run -- ./solver input.dat\n"
          "  hotloop run -o melt.hotloop -- mpirun -np 4 lmp -in in.melt\n"
          "  hotloop run --category 'Solver=libHYPRE*' -- mpirun -np 8 ./amg\n",
          stdout);
}

static bool check_arguments(char **command, GError **error)
{
    if (!command[0] || !*command[0])
        return fail(error, "no command to run\nname it after --, as in `hotloop run -- ./solver input.dat`");
    if (options.output && !*options.output)
        return fail(error, "the directory after -o is an empty word");
    if (options.name && !*options.name)
        return fail(error, "the name after --name is an empty word");
    return results_check_rules(&options.rules, error) && search_paths_resolve(&options.paths, error);
}

static Manifest *describe(char **command)
{
    Manifest *manifest = manifest_new("run");

    manifest->name = g_strdup(options.name ? options.name : MANIFEST_DEFAULT_NAME);
    manifest->command = g_strdupv(command);
    for (char **glob = options.rules.libraries; glob && *glob; glob++)
        manifest_set(manifest, "library", *glob);
    for (char **rule = options.rules.categories; rule && *rule; rule++)
        manifest_set(manifest, "category", *rule);
    search_paths_record(&options.paths, manifest);
    return manifest;
}

static void conclude(const char *directory, const Manifest *manifest)
{
    g_autoptr(GError) error = NULL;

    /* Neither a closed pipe nor a limit on the size of files may take the place of the command's status. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);

    g_autoptr(Run) run = results_analyze(directory, manifest, options.quiet, &error);

    if (!run) {
        console_complain("%s", error->message);
    } else if (!options.quiet) {
        g_autoptr(RunView) view = run_view_new(run, NULL);
        const Terminal terminal = console_terminal(stderr);

        fputc('\n', stderr);
        results_show_screen(view, directory, &terminal);
    }
}

/* A shell's loop stops at Ctrl-C only if its child dies of the signal, so a status of 128 + N would not do.
 */
static int die_of(int number)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the command's */
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* the first process of a container is immune */
}

static int run_main(char **command)
{
    g_autoptr(GError) error = NULL;

    if (!check_arguments(command, &error))
        return command_misused(&RUN_COMMAND, error);

    g_autoptr(Manifest) manifest = describe(command);
    g_autofree char *directory = record_run(manifest, options.output, options.force, &error);

    if (!directory) {
        console_complain("%s", error->message);
        return error->domain == CHILD_ERROR ? error->code : EXIT_OWN_FAILURE;
    }
    conclude(directory, manifest);
    return manifest->signal > 0 ? die_of((int)manifest->signal) : (int)manifest->exit_status;
}

const Command RUN_COMMAND = {
    .name = "run",
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .summary = "Run a command, and show where its time went",
    .options = entries,
    .print_details = print_details,
    .runs_command = true,
    .usage_status = EXIT_OWN_FAILURE,
    .main = run_main,
};
