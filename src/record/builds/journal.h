/* Writes this host's build log in batches. What a full disk refuses waits in memory for room. */
#pragma once

#include <glib.h>

#include "format/build_log.h"

typedef struct Journal Journal;

Journal *journal_open(const char *raw, GError **error);
void journal_free(Journal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Journal, journal_free)

/* Adds RECORD, with the present time on the monotonic clock. */
void journal_add(Journal *journal, BuildRecord record);

/* Fails if the file still lacks some record. */
bool journal_flush(Journal *journal, GError **error);
