#include "analyze/count_reader.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analyze/numbering.h"
#include "format/plan.h"

/* More threads at once than a process's address space has room for blocks. */
enum { MAX_BLOCKS = 1 << 21 };

/* One of the programs that the process ran. */
typedef struct {
    uint64_t number;
    GArray *ranges; /* of TraceCounters */
    GArray *saved;  /* of TraceCount: the last whole copy, or NULL */
} CountedImage;

struct CountReader {
    ProcessCounts *counts;
    const TraceHeader *header;
    GStringChunk *strings;
    GHashTable *modules; /* a module's number → its index in the counts, plus one */
    GArray *images;      /* of CountedImage */
    GArray *pending;     /* of TraceCount: those that no TRACE_SAVED has closed yet */
};

static void image_clear(void *data)
{
    CountedImage *image = data;

    g_array_unref(image->ranges);
    g_clear_pointer(&image->saved, g_array_unref);
}

CountReader *count_reader_new(ProcessCounts *counts, const TraceHeader *header, GStringChunk *strings)
{
    CountReader *reader = g_new(CountReader, 1);
    uint32_t flags = header->count_flags;

    *counts = (ProcessCounts){
        .wanted = flags & TRACE_COUNTS_WANTED,
        .inexact = flags & TRACE_COUNTS_INEXACT || header->interrupted_copies,
        .incomplete =
            flags & TRACE_COUNTS_LOST || (flags & TRACE_COUNTS_VOLATILE && !(flags & TRACE_COUNTS_SAVED)),
        .modules = counts->modules,
    };
    *reader = (CountReader){
        .counts = counts,
        .header = header,
        .strings = strings,
        .modules = g_hash_table_new(NULL, NULL),
        .images = g_array_new(false, false, sizeof(CountedImage)),
        .pending = g_array_new(false, false, sizeof(TraceCount)),
    };
    g_array_set_clear_func(reader->images, image_clear);
    return reader;
}

/* ---- Records ---- */

static ModuleCounts *find_module(const CountReader *reader, uint64_t number)
{
    const Id index = id_find(reader->modules, GSIZE_TO_POINTER(number));

    return index == NONE ? NULL : &g_array_index(reader->counts->modules, ModuleCounts, index);
}

static ModuleCounts *ensure_module(CountReader *reader, uint64_t number)
{
    GArray *modules = reader->counts->modules;

    if (!find_module(reader, number)) {
        id_remember(reader->modules, GSIZE_TO_POINTER(number), rows_in(modules));
        g_array_append_vals(modules, &(ModuleCounts){.module = number}, 1);
    }
    return find_module(reader, number);
}

/* The records of one image all come before those of the next. */
static CountedImage *ensure_image(CountReader *reader, uint64_t number)
{
    GArray *images = reader->images;

    if (!images->len || g_array_index(images, CountedImage, images->len - 1).number != number) {
        CountedImage image = {number, g_array_new(false, false, sizeof(TraceCounters))};

        g_array_append_val(images, image);
    }
    return &g_array_index(images, CountedImage, images->len - 1);
}

static bool fits_its_block(const TraceCounters *range)
{
    return range->block_size >= PLAN_PAGE && range->block_size <= PLAN_BLOCK_SIZE &&
           range->offset <= range->block_size &&
           range->count <= (range->block_size - range->offset) / sizeof(uint64_t);
}

static void add_range(CountReader *reader, const TraceCounters *range)
{
    ModuleCounts *module = ensure_module(reader, range->module);

    if (module->counter_count || !fits_its_block(range)) {
        reader->counts->incomplete = true;
        return;
    }
    module->plan_checksum = range->plan_checksum;
    module->counter_count = (uint32_t)range->count;
    g_array_append_vals(ensure_image(reader, range->image)->ranges, range, 1);
}

static void add_refusal(CountReader *reader, const TraceNotCounted *record)
{
    const char *reason = g_string_chunk_insert_const(reader->strings, record->reason);

    if (record->module)
        ensure_module(reader, record->module)->refusal = reason;
    else
        reader->counts->refusal = reason;
}

/* What comes before the counts that SAVED closes is left from a copy that could not be finished. */
static void close_copy(CountReader *reader, const TraceSaved *saved)
{
    CountedImage *image = ensure_image(reader, saved->image);

    g_clear_pointer(&image->saved, g_array_unref);
    if (saved->counts <= reader->pending->len) {
        g_array_remove_range(reader->pending, 0, reader->pending->len - (guint)saved->counts);
        image->saved = g_array_copy(reader->pending);
    }
    g_array_set_size(reader->pending, 0);
}

void count_reader_add(CountReader *reader, const TraceRecord *record)
{
    if (record->tag == TRACE_COUNTERS)
        add_range(reader, &record->counters);
    else if (record->tag == TRACE_NOT_COUNTED)
        add_refusal(reader, &record->not_counted);
    else if (record->tag == TRACE_COUNT)
        g_array_append_vals(reader->pending, &record->count, 1);
    else if (record->tag == TRACE_SAVED)
        close_copy(reader, &record->saved);
}

/* ---- Sums ---- */

static bool add_count(ModuleCounts *module, uint64_t index, uint64_t value)
{
    if (!module || index >= module->counter_count)
        return false;
    if (!module->counters)
        module->counters = g_new0(uint64_t, module->counter_count);
    module->counters[index] += value;
    return true;
}

static bool sum_copy(CountReader *reader, const CountedImage *image)
{
    bool whole = image->saved;

    for (guint i = 0; image->saved && i < image->saved->len; i++) {
        const TraceCount *count = &g_array_index(image->saved, TraceCount, i);

        whole &= add_count(find_module(reader, count->module), count->index, count->value);
    }
    return whole;
}

/* A kill may have come while the last block was being allocated, so that one may end early. */
static bool sum_range(ModuleCounts *module, const TraceCounters *range, int file, uint64_t file_size)
{
    g_autofree uint64_t *values = g_new(uint64_t, range->count);

    if (range->count && file_size < range->offset + range->count * sizeof *values)
        return false;
    for (uint64_t at = range->offset; at < MIN(file_size, MAX_BLOCKS * range->block_size);
         at += range->block_size) {
        ssize_t size = pread(file, values, range->count * sizeof *values, (off_t)at);

        if (size < 0)
            return false;
        for (size_t i = 0; i < (size_t)size / sizeof *values; i++)
            if (values[i])
                add_count(module, i, values[i]);
    }
    return true;
}

static bool sum_file(CountReader *reader, const CountedImage *image, int file)
{
    struct stat status;
    bool whole = true;

    if (fstat(file, &status) != 0)
        return false;
    for (guint i = 0; i < image->ranges->len; i++) {
        const TraceCounters *range = &g_array_index(image->ranges, TraceCounters, i);

        whole &= sum_range(find_module(reader, range->module), range, file, (uint64_t)status.st_size);
    }
    return whole;
}

static bool sum_image(CountReader *reader, const CountedImage *image, const char *trace)
{
    const TraceHeader *header = reader->header;
    bool is_last = image->number == header->counted_images;

    if (is_last && header->count_flags & TRACE_COUNTS_SAVED && image->saved)
        return sum_copy(reader, image);

    g_autofree char *path = g_strdup_printf("%s.%" PRIu64 TRACE_COUNTERS_SUFFIX, trace, image->number);
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    /* The last image's copy, if the header does not vouch for it, dates from an exec that failed. */
    if (file < 0)
        return sum_copy(reader, image) && !is_last;

    bool whole = sum_file(reader, image, file);

    close(file);
    return whole;
}

/* A forked child inherits the counters of libraries that its parent had closed, and may never name them. */
static void drop_unnamed_modules(ProcessCounts *counts, const GArray *known)
{
    g_autoptr(GHashTable) named = g_hash_table_new(NULL, NULL);
    GArray *modules = counts->modules;

    for (guint i = 0; i < known->len; i++)
        g_hash_table_add(named, GSIZE_TO_POINTER(g_array_index(known, TraceModule, i).number));
    for (guint i = modules->len; i-- > 0;) {
        const ModuleCounts *module = &g_array_index(modules, ModuleCounts, i);

        if (!g_hash_table_contains(named, GSIZE_TO_POINTER(module->module))) {
            counts->incomplete |= module->counters != NULL;
            g_array_remove_index(modules, i);
        }
    }
}

void count_reader_finish(CountReader *reader, const char *path, const GArray *modules)
{
    ProcessCounts *counts = reader->counts;

    for (guint i = 0; counts->wanted && i < reader->images->len; i++)
        counts->incomplete |= !sum_image(reader, &g_array_index(reader->images, CountedImage, i), path);
    if (counts->wanted)
        drop_unnamed_modules(counts, modules);
    g_hash_table_unref(reader->modules);
    g_array_unref(reader->images);
    g_array_unref(reader->pending);
    g_free(reader);
}
