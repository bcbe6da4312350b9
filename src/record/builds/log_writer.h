/* Writes this host's build log in batches. What a full disk refuses waits in memory for room. */
#pragma once

#include <glib.h>

#include "format/build_log.h"

typedef struct LogWriter LogWriter;

LogWriter *log_writer_open(const char *raw, GError **error);
void log_writer_free(LogWriter *writer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogWriter, log_writer_free)

/* Adds RECORD, with the present time on the monotonic clock. */
void log_writer_add(LogWriter *writer, BuildRecord record);

/* Fails if the file still lacks some record. */
bool log_writer_flush(LogWriter *writer, GError **error);
