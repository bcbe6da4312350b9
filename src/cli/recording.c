#include "cli/recording.h"

#include <malloc.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/error.h"
#include "cli/console.h"
#include "cli/results.h"
#include "record/child.h"
#include "record/signals.h"

static bool check_arguments(const Recorder *recorder, RecordingOptions *options, char **command,
                            GError **error)
{
    if (!command[0] || !*command[0])
        return fail(error, "no command to run\nname it after --, as in `hotloop %s -- %s`",
                    recorder->command->name, recorder->example);
    if (options->output && !*options->output)
        return fail(error, "the directory after -o is an empty word");
    if (options->name && !*options->name)
        return fail(error, "the name after --name is an empty word");
    return choices_resolve(&options->choices, error);
}

static Manifest *describe(const Kind *kind, const RecordingOptions *options, char **command)
{
    Manifest *manifest = manifest_new(kind->name);

    manifest->name = g_strdup(options->name ? options->name : MANIFEST_DEFAULT_NAME);
    manifest->command = g_strdupv(command);
    choices_record(&options->choices, &manifest->settings);
    return manifest;
}

static void conclude(const Kind *kind, const char *directory, const Manifest *manifest,
                     const RecordingOptions *options)
{
    const Choices as_recorded = {.run.by_source = options->choices.run.by_source};
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results =
        results_analyze(kind, directory, manifest, &as_recorded, options->quiet, &error);
    const bool has_page = results && results_store_page(results, &error);

    if (results)
        results_await_store(results);
    if (!has_page)
        console_complain("%s", error->message);
    if (results && !options->quiet) {
        const Terminal terminal = console_terminal(stderr);

        fputc('\n', stderr);
        results_show_screen(results, &terminal);
    }
}

static int end_like(int64_t exit_status, int64_t signal)
{
    return signal > 0 ? die_of((int)signal) : (int)MAX(exit_status, 0);
}

static void say_unbuffered(const char *text)
{
    G_GNUC_UNUSED const ssize_t written = write(STDERR_FILENO, text, strlen(text));
}

/* In a signal handler. Whatever becomes of hotloop, the command goes on, and its status is the job's. */
static void on_crash(int number)
{
    static int crashes; /* atomic */
    const bool is_first = g_atomic_int_add(&crashes, 1) == 0;
    ChildEnd end;
    const bool ran = child_outlast(&end);

    if (is_first) {
        say_unbuffered("hotloop: hotloop itself failed (");
        say_unbuffered(sigdescr_np(number));
        say_unbuffered("), perhaps for want of memory (see ulimit -v)\n");
        say_unbuffered(
            ran ? "         the command was not affected; `hotloop report` analyses what was recorded\n"
                : "         the command did not run\n");
    }
    _exit(ran ? end_like(end.exit_status, end.signal) : EXIT_OWN_FAILURE);
}

/* GLib's own report of a failed allocation allocates, under locks that the failure may hold. */
static void on_glib_error(G_GNUC_UNUSED const char *domain, G_GNUC_UNUSED GLogLevelFlags level,
                          const char *message, G_GNUC_UNUSED void *data)
{
    say_unbuffered("hotloop: ");
    say_unbuffered(message);
    say_unbuffered("\n");
}

/* Without memory for a converter, g_strerror complains on standard output, which is the command's. */
static void discard_text(G_GNUC_UNUSED const char *text)
{
}

/* Each thread's own heap would take 64 MB of the address space. */
static void fit_address_space(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
        mallopt(M_ARENA_MAX, 1);
}

int recording_main(const Recorder *recorder, RecordingOptions *options, char **command)
{
    g_autoptr(GError) error = NULL;

    signals_guard(on_crash);
    g_log_set_handler("GLib", G_LOG_LEVEL_ERROR | G_LOG_FLAG_FATAL, on_glib_error, NULL);
    g_set_print_handler(discard_text);
    fit_address_space();
    if (!check_arguments(recorder, options, command, &error))
        return command_misused(recorder->command, error);

    g_autoptr(Manifest) manifest = describe(recorder->kind, options, command);
    g_autofree char *directory = recorder->record(manifest, options->output, options->force, &error);

    if (!directory) {
        console_complain("%s", error->message);
        return error->domain == CHILD_ERROR ? error->code : EXIT_OWN_FAILURE;
    }

    g_autoptr(Manifest) whole = recorder->hand_in ? recorder->hand_in(manifest) : NULL;

    if (whole || !recorder->hand_in)
        conclude(recorder->kind, directory, whole ? whole : manifest, options);
    return end_like(manifest->exit_status, manifest->signal);
}
