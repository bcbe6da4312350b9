/* A line is "START SIZE NAME", with the numbers in hexadecimal. Code comes and goes, so ranges may overlap.
 */
#include "analyze/jit_map.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/source_lines.h"
#include "base/sorted.h"
#include "record/experiment.h"

enum { LARGEST_MAP = 1 << 30, LONGEST_NAME = 1024 };

/* Files are stamped by a clock that is up to a tick behind. */
#define STAMP_LAG_NS INT64_C(10000000)

/* A killed process may have written for some time after its last sample. */
#define AFTERLIFE_NS INT64_C(10000000000)

typedef struct {
    uint64_t start, end;
    uint64_t reach;   /* the greatest end of this entry and those before it */
    const char *name; /* in the text */
} Entry;

struct JitMap {
    char *text;
    GArray *entries; /* by start */
};

/* Anyone may write in /tmp, and an earlier or later process may have had the same pid. */
static bool belongs_to(const struct stat *file, const char *trace, const TraceHeader *header, bool is_running)
{
    const int64_t age_ns = stat_modified_ns(file) - (int64_t)(header->start_realtime_ns & INT64_MAX);
    struct stat recorded;

    return stat(trace, &recorded) == 0 && file->st_uid == recorded.st_uid && age_ns >= -STAMP_LAG_NS &&
           (is_running || (age_ns - AFTERLIFE_NS) / 1000 <= (int64_t)header->last_us);
}

/* The whole lines of a regular file. With a HEADER, only of one that belongs to the process of TRACE. */
static char *read_lines(const char *path, const char *trace, const TraceHeader *header, bool is_running)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
    struct stat status;
    char *text = NULL;

    if (file < 0)
        return NULL;
    if (fstat(file, &status) == 0 && S_ISREG(status.st_mode) && status.st_size <= LARGEST_MAP &&
        (!header || belongs_to(&status, trace, header, is_running))) {
        text = g_malloc((size_t)status.st_size + 1);

        const ssize_t size = read(file, text, (size_t)status.st_size);
        const char *last = size > 0 ? memrchr(text, '\n', (size_t)size) : NULL;

        /* A process that has ended need not have ended its last line. */
        text[!is_running ? MAX(size, 0) : last ? last - text : 0] = '\0';
    }
    close(file);
    return text;
}

static void add_entry(GArray *entries, char *line)
{
    char *after_start, *name;
    const uint64_t start = g_ascii_strtoull(line, &after_start, 16);
    const uint64_t end = start + g_ascii_strtoull(after_start, &name, 16);

    if (end <= start || !g_ascii_isspace(*name) || !*g_strstrip(name))
        return;
    name[strnlen(name, LONGEST_NAME)] = '\0';
    g_array_append_vals(entries, &(Entry){start, end, end, name}, 1);
}

static int by_start(const void *a, const void *b)
{
    const Entry *x = a, *y = b;

    return (x->start > y->start) - (x->start < y->start);
}

static JitMap *parse(char *text)
{
    JitMap *map = g_new(JitMap, 1);

    *map = (JitMap){text, g_array_new(false, false, sizeof(Entry))};
    for (char *line; (line = strsep(&text, "\n"));)
        add_entry(map->entries, line);
    g_array_sort(map->entries, by_start);

    Entry *entries = (Entry *)map->entries->data;

    for (guint i = 1; i < map->entries->len; i++)
        entries[i].reach = MAX(entries[i].end, entries[i - 1].reach);
    return map;
}

static char *read_own_map(const char *path, const TraceHeader *header, bool is_running)
{
    g_autofree char *own = g_strdup_printf("/tmp/perf-%" PRIu32 ".map", header->pid);

    return g_str_equal(header->host, g_get_host_name()) ? read_lines(own, path, header, is_running) : NULL;
}

/* Where this fails, the profile still holds the names that matter. */
void jit_map_keep(const char *path, const TraceHeader *header)
{
    g_autofree char *copy = g_strconcat(path, JIT_MAP_SUFFIX, NULL),
                    *text = read_own_map(path, header, false);

    if (text && !experiment_trace_is_live(path, header) && !g_file_test(copy, G_FILE_TEST_EXISTS))
        g_file_set_contents_full(copy, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0666, NULL);
}

JitMap *jit_map_load(const char *path, const TraceHeader *header, bool is_running)
{
    g_autofree char *copy = g_strconcat(path, JIT_MAP_SUFFIX, NULL);
    char *text = read_lines(copy, path, NULL, false) ?: read_own_map(path, header, is_running);

    return text ? parse(text) : NULL;
}

void jit_map_free(JitMap *map)
{
    if (!map)
        return;
    g_free(map->text);
    g_array_unref(map->entries);
    g_free(map);
}

const char *jit_map_name(const JitMap *map, uint64_t address)
{
    const Entry *entries = (const Entry *)map->entries->data;
    const char *name = NULL;

    for (int i = SORTED_UP_TO(entries, map->entries->len, start, address);
         i-- > 0 && entries[i].reach > address;) {
        if (entries[i].end <= address)
            continue;
        if (name && !g_str_equal(name, entries[i].name))
            return NULL;
        name = entries[i].name;
    }
    return name;
}
