#include "analyze/symbolize.h"

#include <sys/stat.h>

#include "analyze/describe.h"
#include "analyze/parts.h"
#include "analyze/source_file.h"
#include "base/error.h"

/* A call that is on this share of the stacks counts as that many samples, so that the loops which drive a
 * program can be shown, though no sample falls in them. */
enum { BUSY_CALL_PCT = 1, BUSY_CALL_WEIGHT = 4 };

typedef struct {
    const CodeMap *code;
    const int64_t *weights; /* by location */
    const char **debug_dirs;
} Context;

static bool has_stamp(const char *path, const ModuleFile *stamp)
{
    struct stat file;

    return stat(path, &file) == 0 && (uint64_t)file.st_size == stamp->size &&
           (uint64_t)stat_modified_ns(&file) == stamp->mtime_ns;
}

static bool check_identity(const Module *module, const ModuleFile *stamp, const Binary *binary,
                           GError **error)
{
    const char *found = binary_build_id(binary);

    if (g_strcmp0(module->build_id, found) != 0)
        return fail(error, "%s has changed since the run: its build-id was %s and is %s", module->path,
                    module->build_id ? module->build_id : "absent", found ? found : "absent");
    if (!module->build_id && module->kind != MODULE_VDSO && !stamp->needs_copy &&
        !has_stamp(module->path, stamp))
        return fail(error, "%s has changed since the run: it has no build-id, and another size or time",
                    module->path);
    return true;
}

/* The debug file of a copy still lies near the original. */
static Binary *open_file(const Part *part, const Context *context, GError **error)
{
    const char *original = run_module(part->run, PART_MODULE)->path;
    g_autofree char *path = code_map_file(context->code, part->module);
    g_autoptr(GPtrArray) directories = g_ptr_array_new();
    g_autofree char *home = g_path_get_dirname(original), *hidden = g_build_filename(home, ".debug", NULL);

    if (!g_str_equal(path, original)) {
        g_ptr_array_add(directories, hidden);
        g_ptr_array_add(directories, home);
    }
    for (const char **directory = context->debug_dirs; directory && *directory; directory++)
        g_ptr_array_add(directories, (char *)*directory);
    g_ptr_array_add(directories, NULL);
    return binary_open_searching(path, (char *const *)directories->pdata, error);
}

/* The file that ran, or NULL with a warning. */
static Binary *open_module(const Part *part, const Context *context)
{
    const Module *module = run_module(part->run, PART_MODULE);
    const ModuleFile *stamp = &g_array_index(context->code->files, ModuleFile, part->module);
    g_autoptr(GError) error = NULL;

    if (module->kind != MODULE_VDSO && !g_path_is_absolute(module->path))
        return NULL;

    g_autoptr(Binary) binary =
        module->kind == MODULE_VDSO ? binary_open_vdso(&error) : open_file(part, context, &error);

    if (binary && check_identity(module, stamp, binary, &error))
        return g_steal_pointer(&binary);

    g_autofree char *cause = error_cause(error);

    facts_warn(&part->run->facts, binary ? "changed-binary" : "unreadable-binary",
               "put back the file that ran, remove profile.db, and report again",
               "%s; its functions have no names", cause);
    return NULL;
}

/* The one function of all that is in no function of the file. */
static Id add_rest(Run *run)
{
    const Module *module = run_module(run, PART_MODULE);
    g_autofree char *name = module->kind == MODULE_ANONYMOUS
                                ? g_strdup("(generated code)")
                                : g_strdup_printf("(unknown code in %s)", module->name);
    const Function rest = function_named(PART_MODULE, 0, NULL, facts_keep(&run->facts, name));

    return run_add_function(run, &rest);
}

/* One of a part's locations. */
typedef struct {
    const BinaryFunction *function;
    Id location;
} Member;

static int by_function(const void *a, const void *b)
{
    const BinaryFunction *x = ((const Member *)a)->function, *y = ((const Member *)b)->function;

    return (x->address > y->address) - (x->address < y->address);
}

/* The locations that are in a function, by function and address. A cold part lies far from the rest. */
static GArray *list_members(const Run *run, Binary *binary)
{
    GArray *members = g_array_new(false, false, sizeof(Member));

    for (Id id = 0; id < rows_in(run->locations); id++) {
        const Member member = {binary_function_at(binary, run_location(run, id)->address), id};

        if (member.function)
            g_array_append_val(members, member);
    }
    g_array_sort(members, by_function);
    return members;
}

static void describe_function(const Part *part, const Context *context, Describer *describer,
                              const Member *members, int count)
{
    g_autofree SampledAddress *sampled = g_new(SampledAddress, count);

    for (int i = 0; i < count; i++)
        sampled[i] = (SampledAddress){run_location(part->run, members[i].location)->address,
                                      context->weights[part->locations[members[i].location]]};

    const Id function = describer_add(describer, members->function, sampled, count);

    for (int i = 0; i < count; i++) {
        Location *location = run_location(part->run, members[i].location);

        location->function = function;
        location->loop = sampled[i].loop;
        location->site = sampled[i].site;
    }
}

static void describe_locations(const Part *part, const Context *context, Binary *binary)
{
    g_autoptr(Describer) describer = describer_new(part->run, PART_MODULE, binary);
    g_autoptr(GArray) list = list_members(part->run, binary);
    const Member *members = (const Member *)list->data;

    for (guint first = 0, end = 0; first < list->len; first = end) {
        while (end < list->len && members[end].function == members[first].function)
            end++;
        describe_function(part, context, describer, members + first, (int)(end - first));
    }
    for (guint i = 0; i < list->len; i++) {
        Location *location = run_location(part->run, members[i].location);

        location->callee = facts_keep(&part->run->facts, binary_callee_at(binary, location->address));
    }
    describer_add_openers(describer);
    describer_finish(describer);
}

static void name_generated_code(const Part *part, const Context *context)
{
    for (Id i = 0; i < rows_in(part->run->locations); i++) {
        Location *location = run_location(part->run, i);
        const char *name = facts_keep(&part->run->facts, code_map_name_of(context->code, part->locations[i]));

        if (name) {
            const Function function = function_named(PART_MODULE, location->address, name, name);

            location->function = run_add_function(part->run, &function);
        }
    }
}

static void symbolize_module(Part *part, const void *data)
{
    const Context *context = data;
    const Id count = part->location_count;
    g_autoptr(Binary) binary = open_module(part, context);

    for (Id i = 0; i < count; i++)
        run_add_location(part->run, run_location(context->code->run, part->locations[i]));
    if (binary)
        describe_locations(part, context, binary);
    else
        name_generated_code(part, context);
    for (Id i = 0, rest = NONE; i < count; i++) {
        if (run_location(part->run, i)->function != NONE)
            continue;
        if (rest == NONE)
            rest = add_rest(part->run);
        run_location(part->run, i)->function = rest;
    }
}

static int64_t *weigh_locations(const Run *run)
{
    int64_t *weights = g_new0(int64_t, run->locations->len);
    g_autofree double *under_stack = g_new0(double, run->stacks->len);
    g_autofree double *under_call = g_new0(double, run->locations->len);
    double total = 0;

    for (Id id = 0; id < rows_in(run->stack_times); id++) {
        const StackTime *time = run_stack_time(run, id);

        weights[run_stack(run, time->stack)->location] += time->samples;
        under_stack[time->stack] += (double)time->samples;
        total += (double)time->samples;
    }
    for (Id id = rows_in(run->stacks) - 1; id >= 0; id--) {
        const Id caller = run_stack(run, id)->parent;

        if (caller != NONE) {
            under_stack[caller] += under_stack[id];
            under_call[run_stack(run, caller)->location] += under_stack[id];
        }
    }
    for (Id id = 0; id < rows_in(run->locations); id++)
        if (under_call[id] > 0 && under_call[id] * 100 >= BUSY_CALL_PCT * total)
            weights[id] += BUSY_CALL_WEIGHT;
    return weights;
}

static int by_module_and_address(const void *a, const void *b, void *pairs)
{
    Pair x = ((const Pair *)pairs)[*(const Id *)a], y = ((const Pair *)pairs)[*(const Id *)b];

    if (x.first != y.first)
        return x.first < y.first ? -1 : 1;
    return (x.second > y.second) - (x.second < y.second);
}

void symbolize(const CodeMap *code, Progress *progress)
{
    Id count = code->locations.count;
    g_autofree Id *order = g_new(Id, count);

    for (Id i = 0; i < count; i++)
        order[i] = i;
    g_qsort_with_data(order, count, sizeof *order, by_module_and_address, code->locations.pairs);

    g_autofree Part *parts = g_new(Part, code->run->modules->len);
    int part_count = 0;

    for (Id i = 0; i < count; i++) {
        const Id module = code_map_module_of(code, order[i]);

        if (part_count == 0 || parts[part_count - 1].module != module)
            parts[part_count++] = (Part){.module = module, .locations = order + i};
        parts[part_count - 1].location_count++;
    }

    g_autofree int64_t *weights = weigh_locations(code->run);
    g_autofree const char **debug_dirs = settings_values(&code->run->facts.settings, SETTING_DEBUG_DIR);

    parts_fill_and_join(code->run, parts, part_count, symbolize_module, &(Context){code, weights, debug_dirs},
                        progress);
}
