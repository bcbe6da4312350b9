/* hotloop build: follows every process of a build. */
#include <stdio.h>

#include "cli/console.h"
#include "cli/recording.h"
#include "cli/status_line.h"
#include "model/words.h"
#include "record/builds/record.h"

static RecordingOptions options;
static gboolean no_status;

static const GOptionEntry entries[] = {
    RECORDING_OPTION_ENTRIES(options, "build"),
    BUILD_CHOICE_ENTRIES(options.choices),
    {"no-status", 0, 0, G_OPTION_ARG_NONE, &no_status, "show no status line on the terminal"},
    {NULL},
};

static void show_status(const BuildStatus *status, void *line)
{
    enum { DELAY_NS = 1000000000 };
    const char *dot = console_terminal(stderr).unicode ? " · " : ", ";
    g_autofree char *text = g_strdup_printf(
        "%s%s%s CPU%s%s now%s%s running, %" G_GINT64_FORMAT " done", words_duration(status->wall_ns).text,
        dot, words_duration(status->cpu_ns).text, dot, words_memory(status->rss_kb).text, dot,
        words_count(status->running, "process", "processes").text, status->finished);

    if (status->wall_ns >= DELAY_NS)
        status_line_show(line, text);
}

static char *record(Manifest *manifest, const char *output, bool replace, GError **error)
{
    g_autoptr(StatusLine) line = options.quiet || no_status ? NULL : status_line_new();
    const BuildAudience audience = {show_status, line};

    return record_build(manifest, output, replace, line ? &audience : NULL, error);
}

static int build_main(char **command)
{
    static const Recorder recorder = {&BUILD_COMMAND, &BUILD_KIND, "make -j8", record};

    return recording_main(&recorder, &options, command);
}

static const Vocabulary vocabularies[] = {
    GROUPING_VOCABULARY,
    {NULL},
};

static const char *const examples[] = {
    "hotloop build -- ninja -C build",
    "hotloop build -o clean.hotloop --by target -- make -j8",
    "hotloop build --components BUILD_TOPOLOGY.toml -- cmake --build build",
    NULL,
};

const Command BUILD_COMMAND = {
    .name = "build",
    .usage = "[OPTION]... [--] COMMAND [ARGUMENT]...",
    .summary = "Run a build, and show what each of its components cost",
    .options = entries,
    .vocabularies = vocabularies,
    .operands = OPERANDS_COMMAND,
    .details = RECORDING_DETAILS
    "`hotloop report` takes --by, --components and --memory too, so regrouping needs no rebuild.",
    .statuses = COMMAND_STATUSES,
    .examples = examples,
    .main = build_main,
};
