#include "analyze/liveness.h"

#include <glib.h>
#include <inttypes.h>
#include <string.h>

/* In /proc/PID/stat, after the name. */
enum { STATE_FIELD = 1, THREADS_FIELD = 18, START_FIELD = 20 };

bool liveness_is_running(const char *path, const TraceHeader *header)
{
    if (header->ended != TRACE_RUNNING || !g_str_equal(header->host, g_get_host_name()))
        return false;

    g_autofree char *source = g_strdup_printf("/proc/%" PRIu32 "/stat", header->pid), *line = NULL;

    if (!g_file_get_contents(source, &line, NULL, NULL) || !strchr(line, ')'))
        return false;

    g_auto(GStrv) fields = g_strsplit(strrchr(line, ')'), " ", -1);

    if (g_strv_length(fields) <= START_FIELD ||
        (strpbrk(fields[STATE_FIELD], "ZX") && g_str_equal(fields[THREADS_FIELD], "1")))
        return false;

    /* The trace is named after the process's start, which another with its pid does not share. */
    g_autofree char *suffix = g_strconcat("-", fields[START_FIELD], TRACE_SUFFIX, NULL);

    return g_str_has_suffix(path, suffix);
}
