/* manifest.json, which makes a directory an experiment. */
#pragma once

#include "base/settings.h"
#include "record/own_files.h"

#define MANIFEST_DEFAULT_NAME "run_0"
#define MANIFEST_TIME_FORMAT "%FT%T%:z"

enum { MANIFEST_VERSION = 2 };

/* Written before the command starts, and again when it has ended. */
typedef struct {
    char *kind; /* "run" or "build" */
    char *name;
    char **command;
    char *directory; /* the command's working directory */
    char *host;      /* where hotloop ran */
    char *started;   /* ISO 8601 */

    /* Each is -1 until the command has ended; then exit_status or signal stays so. */
    int64_t wall_ns;
    int64_t cpu_ns; /* of the command and all that it waited for */
    int64_t exit_status, signal;

    GArray *warnings; /* of Warning */
    Settings settings;
    int64_t version;          /* of the file that it was read from */
    int64_t secrets_revision; /* by which the commands in raw/ were masked */
} Manifest;

/* An empty manifest, in which nothing has ended. It owns all that its fields point to. */
Manifest *manifest_new(const char *kind);
void manifest_free(Manifest *manifest);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Manifest, manifest_free)

/* Fills in where and when: here, and now. */
void manifest_describe_start(Manifest *manifest);

/* REMEDY may be NULL. */
void manifest_warn(Manifest *manifest, const char *code, const char *remedy, const char *format, ...)
    G_GNUC_PRINTF(4, 5);

/* The format version of DIRECTORY's manifest, or 0 if it holds no readable manifest of hotloop's. */
int64_t manifest_version(const char *directory);

/* Fails, with a message for the user, if DIRECTORY is no experiment or has a newer format. */
Manifest *manifest_read(const char *directory, GError **error);

/* The command as it may be stored: with its secrets masked. The caller frees it. */
char **manifest_masked_command(const Manifest *manifest);

/* Replaces the manifest atomically, with the command masked. JSON holds only UTF-8, so other bytes become
 * U+FFFD. */
bool manifest_write(const Manifest *manifest, const char *directory, GError **error);
