/* Brings the files of earlier releases up to date, in memory, so that all other code knows only today's
 * formats. The files themselves are never changed.
 *
 * A build log needs nothing here: its records have only gained last fields. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "format/trace.h"

struct json_t;
struct sqlite3;

/* Rewrites the JSON of a manifest, all but its version. */
void migrate_manifest(struct json_t *root);

/* As g_mapped_file_new, but a trace's bytes are in today's layout. Its header keeps the version that wrote
 * it. */
GMappedFile *migrate_map_trace(const char *path, GError **error);

typedef void TakeRecord(void *data, const TraceRecord *record);

/* Reads a .waits file of 0.1.0, which had a format of its own, as the records of a trace, with times by
 * CLOCK_MONOTONIC. False if LOG is damaged or cut short; what comes before that is read. */
bool migrate_waits(Cursor log, TakeRecord *take, void *data);

/* Fills CURRENT, an empty database, from STORED, a profile of that KIND and of an earlier VERSION. On failure
 * CURRENT has the error. */
bool migrate_profile(struct sqlite3 *current, struct sqlite3 *stored, int version, const char *kind);
