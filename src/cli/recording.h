/* What `run` and `build` share: they record a command, analyse it, show the first screen, and end as it did.
 */
#pragma once

#include "cli/command.h"
#include "cli/kind.h"

typedef struct {
    char *output, *name;
    gboolean force, quiet;
    Choices choices;
} RecordingOptions;

// clang-format off
#define RECORDING_OPTION_ENTRIES(options, stem)                                                     \
    {"output", 'o', 0, G_OPTION_ARG_FILENAME, &(options).output,                                \
     "record into DIR (default: a fresh " stem ".hotloop)", "DIR"},                         \
    {"force", 0, 0, G_OPTION_ARG_NONE, &(options).force, "replace an earlier experiment in DIR"}, \
    {"name", 0, 0, G_OPTION_ARG_FILENAME, &(options).name,                                      \
     "its name in the tables; those of one name are repeats (default: " MANIFEST_DEFAULT_NAME ")", "NAME"},                    \
    {"quiet", 'q', 0, G_OPTION_ARG_NONE, &(options).quiet, "print nothing but errors"}
// clang-format on

#define RECORDING_DETAILS                                                                                   \
    "The command keeps its input, output and signals; hotloop writes to standard error, and leaves a page " \
    "in "                                                                                                   \
    "DIR/report.html. DIR must be missing or empty.\n"

typedef struct {
    const Command *command;
    const Kind *kind;
    const char *example; /* of something to record */

    /* Returns the directory, as record_run does. */
    char *(*record)(Manifest *manifest, const char *output, bool replace, GError **error);

    /* NULL, unless others record into the directory too. Returns the manifest of the whole if it falls to
     * this process to report, or else NULL. */
    Manifest *(*hand_in)(const Manifest *manifest);
} Recorder;

/* Checks OPTIONS before COMMAND starts. Returns the exit status, unless it dies of the signal that COMMAND
 * died of. */
int recording_main(const Recorder *recorder, RecordingOptions *options, char **command);
