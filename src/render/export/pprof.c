/* pprof's profile.proto, which is a protocol buffer of integers, strings and nested messages.
 *
 * Fields may come in any order, so a string or a function is written when it is first needed. The ids of
 * pprof count from 1: those of mappings and locations are ours plus one. */
#include <libdeflate.h>
#include <string.h>

#include "analyze/numbering.h"
#include "model/run/metric_model.h"
#include "model/run/names.h"
#include "render/export/export.h"
#include "render/terminal.h"
#include "tables/columns.h"

/* The numbers of the fields, by message. */
enum { PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE, PROFILE_MAPPING, PROFILE_LOCATION, PROFILE_FUNCTION };
enum { PROFILE_STRING = 6, PROFILE_DURATION = 10, PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE };
enum { TYPE_NAME = 1, TYPE_UNIT };
enum { SAMPLE_LOCATIONS = 1, SAMPLE_VALUE, SAMPLE_LABEL };
enum { LABEL_KEY = 1, LABEL_TEXT, LABEL_NUMBER, LABEL_UNIT };
enum { MAPPING_ID = 1, MAPPING_LIMIT = 3, MAPPING_FILE = 5, MAPPING_BUILD_ID };
enum { MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES, MAPPING_HAS_LINES, MAPPING_HAS_INLINES };
enum { LOCATION_ID = 1, LOCATION_MAPPING, LOCATION_ADDRESS, LOCATION_LINE };
enum { LINE_FUNCTION = 1, LINE_NUMBER };
enum { FUNCTION_ID = 1, FUNCTION_NAME, FUNCTION_SYMBOL, FUNCTION_FILE };

typedef struct {
    const RunModel *model;
    GString *profile;
    GHashTable *strings; /* their indexes, by their raw text */
    Numbering functions; /* by name and file */
} Writer;

/* Protocol buffers */

enum { WIRE_VARINT = 0, WIRE_BYTES = 2 };

static void put_varint(GString *message, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(message, (char)(value | 0x80));
    g_string_append_c(message, (char)value);
}

static void put_number(GString *message, int field, int64_t value)
{
    put_varint(message, field << 3 | WIRE_VARINT);
    put_varint(message, value);
}

static void put_bytes(GString *message, int field, const char *bytes, size_t size)
{
    put_varint(message, field << 3 | WIRE_BYTES);
    put_varint(message, size);
    g_string_append_len(message, bytes, (gssize)size);
}

/* Frees INNER. */
static void put_message(GString *message, int field, GString *inner)
{
    put_bytes(message, field, inner->str, inner->len);
    g_string_free(inner, true);
}

/* Strings and code */

/* NULL is the empty string. */
static int64_t string_index(Writer *writer, const char *raw)
{
    void *index;

    raw = raw ? raw : "";
    if (!g_hash_table_lookup_extended(writer->strings, raw, NULL, &index)) {
        g_autofree char *text = terminal_clean(raw, true);

        index = GUINT_TO_POINTER(g_hash_table_size(writer->strings));
        g_hash_table_insert(writer->strings, g_strdup(raw), index);
        put_bytes(writer->profile, PROFILE_STRING, text, strlen(text));
    }
    return GPOINTER_TO_UINT(index);
}

static void put_string(Writer *writer, GString *message, int field, const char *text)
{
    put_number(message, field, string_index(writer, text));
}

static Id function_number(Writer *writer, const char *name, const char *symbol, const char *path)
{
    const Id known = writer->functions.count;
    const int64_t name_index = string_index(writer, name);
    const Id id = numbering_add(&writer->functions, name_index, string_index(writer, path));

    if (id == known) {
        GString *function = g_string_new(NULL);

        put_number(function, FUNCTION_ID, id + 1);
        put_number(function, FUNCTION_NAME, name_index);
        put_string(writer, function, FUNCTION_SYMBOL, symbol);
        put_string(writer, function, FUNCTION_FILE, path);
        put_message(writer->profile, PROFILE_FUNCTION, function);
    }
    return id + 1;
}

/* SYMBOL may be NULL, and SITE may be NONE. */
static void put_line(Writer *writer, GString *location, const char *name, const char *symbol, Id site)
{
    const Run *run = writer->model->run;
    GString *line = g_string_new(NULL);

    put_number(line, LINE_FUNCTION, function_number(writer, name, symbol, site_path(run, site)));
    put_number(line, LINE_NUMBER, site == NONE ? 0 : MAX(run_site(run, site)->line, 0));
    put_message(location, LOCATION_LINE, line);
}

/* Addresses are those of the ELF file. The flags keep pprof from looking for the file to name them again. */
static void add_mapping(Writer *writer, Id id)
{
    const Module *module = run_module(writer->model->run, id);
    GString *mapping = g_string_new(NULL);

    put_number(mapping, MAPPING_ID, id + 1);
    put_number(mapping, MAPPING_LIMIT, INT64_MAX);
    put_string(writer, mapping, MAPPING_FILE, module->path);
    put_string(writer, mapping, MAPPING_BUILD_ID, module->build_id);
    for (int flag = MAPPING_HAS_FUNCTIONS; flag <= MAPPING_HAS_INLINES; flag++)
        put_number(mapping, flag, true);
    put_message(writer->profile, PROFILE_MAPPING, mapping);
}

/* pprof takes the first for the program, so the hottest executable leads. */
static void add_mappings(Writer *writer)
{
    const RunModel *model = writer->model;
    Id program = NONE;

    for (Id id = 0; id < rows_in(model->run->modules); id++)
        if (run_module(model->run, id)->kind == MODULE_EXECUTABLE &&
            (program == NONE || model->module_ns[id] > model->module_ns[program]))
            program = id;
    if (program != NONE)
        add_mapping(writer, program);
    for (Id id = 0; id < rows_in(model->run->modules); id++)
        if (id != program)
            add_mapping(writer, id);
}

static void add_location(Writer *writer, Id id)
{
    const Run *run = writer->model->run;
    const Location *facts = run_location(run, id);
    const Function *function = run_function(run, facts->function);
    GString *location = g_string_new(NULL);
    Id site = facts->site;

    put_number(location, LOCATION_ID, id + 1);
    put_number(location, LOCATION_MAPPING, function->module + 1);
    put_number(location, LOCATION_ADDRESS, MAX(facts->address, 0));
    for (; site != NONE && run_site(run, site)->parent != NONE; site = run_site(run, site)->parent)
        put_line(writer, location, run_site(run, site)->function ?: "?", NULL, site);
    put_line(writer, location, function->name, function->symbol, site);
    put_message(writer->profile, PROFILE_LOCATION, location);
}

/* After the run's locations comes one for each way in which a stack can end. A complete stack needs none,
 * and leaves its place to the unsampled time. */
static Id stand_in(const Run *run, StackEnd end)
{
    return rows_in(run->locations) + (Id)end + 1;
}

static void add_stand_in(Writer *writer, StackEnd end)
{
    g_autofree char *name = end == STACK_COMPLETE ? g_strdup(UNSAMPLED_NAME) : unknown_callers_name(end);
    GString *location = g_string_new(NULL);

    put_number(location, LOCATION_ID, stand_in(writer->model->run, end));
    put_line(writer, location, name, NULL, NONE);
    put_message(writer->profile, PROFILE_LOCATION, location);
}

/* Samples */

static void put_text_label(Writer *writer, GString *labels, const char *key, const char *text)
{
    GString *label = g_string_new(NULL);

    put_string(writer, label, LABEL_KEY, key);
    put_string(writer, label, LABEL_TEXT, text);
    put_message(labels, SAMPLE_LABEL, label);
}

static void put_number_label(Writer *writer, GString *labels, const char *key, int64_t number)
{
    if (number == NONE)
        return;

    GString *label = g_string_new(NULL);

    put_string(writer, label, LABEL_KEY, key);
    put_number(label, LABEL_NUMBER, number);
    put_string(writer, label, LABEL_UNIT, key); /* pprof drops a 0 that has no unit */
    put_message(labels, SAMPLE_LABEL, label);
}

static GString *thread_labels(Writer *writer, Id id)
{
    const Run *run = writer->model->run;
    const Thread *thread = run_thread(run, id);
    const Process *process = run_process(run, thread->process);
    g_autofree char *name = run_model_thread_name(writer->model, id);
    GString *labels = g_string_new(NULL);

    put_text_label(writer, labels, "host", run_host(run, process->host)->name);
    put_text_label(writer, labels, "thread", name);
    put_number_label(writer, labels, "pid", process->pid);
    put_number_label(writer, labels, "rank", writer->model->processes[thread->process].rank);
    put_number_label(writer, labels, "omp_thread", thread->omp_thread);
    return labels;
}

/* Innermost first. STACK is NONE for the unsampled time. */
static GString *stack_locations(const Run *run, Id stack)
{
    const StackEnd end = stack == NONE ? STACK_COMPLETE : run_stack(run, stack)->end;
    GString *locations = g_string_new(NULL);

    for (Id id = stack; id != NONE; id = run_stack(run, id)->parent)
        put_varint(locations, run_stack(run, id)->location + 1);
    if (stack == NONE || end != STACK_COMPLETE)
        put_varint(locations, stand_in(run, end));
    return locations;
}

static void add_sample_type(Writer *writer, const char *name, const char *unit)
{
    GString *type = g_string_new(NULL);

    put_string(writer, type, TYPE_NAME, name);
    put_string(writer, type, TYPE_UNIT, unit);
    put_message(writer->profile, PROFILE_SAMPLE_TYPE, type);
}

/* One of TIME and VALUE is all zeros. */
static void add_sample(Writer *writer, const GString *labels, Id stack, StackTime time, StackValue value)
{
    GString *sample = g_string_new_len(labels->str, (gssize)labels->len);

    if (value.kind)
        put_text_label(writer, sample, "kind", value.kind);
    put_message(sample, SAMPLE_LOCATIONS, stack_locations(writer->model->run, stack));
    put_number(sample, SAMPLE_VALUE, time.samples);
    put_number(sample, SAMPLE_VALUE, time.kernel_ns);
    put_number(sample, SAMPLE_VALUE, time.user_ns + time.kernel_ns);
    for (Id metric = 0; metric < rows_in(writer->model->run->metrics); metric++)
        put_number(sample, SAMPLE_VALUE, metric == value.metric ? value.value : 0);
    put_message(writer->profile, PROFILE_SAMPLE, sample);
}

static void add_times(Writer *writer)
{
    const RunModel *model = writer->model;

    add_sample_type(writer, "samples", "count");
    add_sample_type(writer, "kernel", METRIC_UNIT_TIME);
    add_sample_type(writer, METRIC_CPU, METRIC_UNIT_TIME);
    for (int i = 0; i < model->totals.threads; i++) {
        const ThreadModel *thread = &model->threads[model->thread_order[i]];
        g_autoptr(GString) labels = thread_labels(writer, model->thread_order[i]);

        for (Id row = thread->first_time; row < thread->end_time; row++) {
            const StackTime *time = run_stack_time(model->run, row);

            add_sample(writer, labels, time->stack, *time, (StackValue){0});
        }
        if (thread->unsampled_ns > 0)
            add_sample(writer, labels, NONE, (StackTime){.user_ns = thread->unsampled_ns}, (StackValue){0});
    }
}

static void add_values(Writer *writer)
{
    const Run *run = writer->model->run;

    for (Id id = 0; id < rows_in(run->metrics); id++)
        add_sample_type(writer, run_metric(run, id)->name, run_metric(run, id)->unit);
    for (Id id = 0; id < rows_in(run->stack_values); id++) {
        const StackValue *value = run_stack_value(run, id);

        if (value->value && metric_value_counts(writer->model, value)) {
            g_autoptr(GString) labels = thread_labels(writer, value->thread);

            add_sample(writer, labels, value->stack, (StackTime){0}, *value);
        }
    }
}

static void write_gzip(const GString *bytes, FILE *out)
{
    enum { LEVEL = 4 };
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(LEVEL);

    if (!compressor)
        g_error("out of memory for the profile");

    const size_t room = libdeflate_gzip_compress_bound(compressor, bytes->len);
    g_autofree char *packed = g_malloc(room);

    fwrite(packed, 1, libdeflate_gzip_compress(compressor, bytes->str, bytes->len, packed, room), out);
    libdeflate_free_compressor(compressor);
}

void export_pprof(const RunModel *model, FILE *out)
{
    g_autoptr(GString) profile = g_string_new(NULL);
    g_autoptr(GHashTable) strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Writer writer = {model->cpu_model ?: model, profile, strings};

    string_index(&writer, ""); /* must be the first */
    put_string(&writer, profile, PROFILE_COMMENT, model->run->facts.command);
    put_number(profile, PROFILE_DURATION, MAX(model->totals.wall_ns, 0));
    add_mappings(&writer);
    for (Id id = 0; id < rows_in(model->run->locations); id++)
        add_location(&writer, id);
    for (StackEnd end = STACK_COMPLETE; end <= STACK_TOO_DEEP; end++)
        add_stand_in(&writer, end);
    add_times(&writer);
    add_values(&writer);
    put_string(&writer, profile, PROFILE_DEFAULT_TYPE, model->metric ? model->metric->name : METRIC_CPU);
    numbering_clear(&writer.functions);
    write_gzip(profile, out);
}
