#include "analyze/symbolize.h"

#include <inttypes.h>
#include <sys/stat.h>

#include "base/error.h"
#include "binary/binary.h"
#include "binary/demangle.h"

static bool has_stamp(const char *path, const FileStamp *stamp)
{
    struct stat file;

    return stat(path, &file) == 0 && (uint64_t)file.st_size == stamp->size &&
           (uint64_t)file.st_mtim.tv_sec * 1000000000 + file.st_mtim.tv_nsec == stamp->mtime_ns;
}

static bool check_identity(const Module *module, const FileStamp *stamp, const Binary *binary, GError **error)
{
    const char *found = binary_build_id(binary);

    if (g_strcmp0(module->build_id, found) != 0)
        return fail(error, "%s has changed since the run: its build-id was %s and is %s", module->path,
                    module->build_id ? module->build_id : "absent", found ? found : "absent");
    if (!module->build_id && module->kind != MODULE_VDSO && !has_stamp(module->path, stamp))
        return fail(error, "%s has changed since the run: it has no build-id, and another size or time",
                    module->path);
    return true;
}

/* The file that ran, or NULL with a warning. */
static Binary *open_module(const CodeMap *code, Id id)
{
    const Module *module = run_module(code->run, id);
    g_autoptr(GError) error = NULL;

    if (module->kind != MODULE_VDSO && !g_path_is_absolute(module->path))
        return NULL;

    g_autoptr(Binary) binary =
        module->kind == MODULE_VDSO ? binary_open_vdso(&error) : binary_open(module->path, &error);

    if (binary && check_identity(module, &g_array_index(code->stamps, FileStamp, id), binary, &error))
        return g_steal_pointer(&binary);

    g_auto(GStrv) lines = g_strsplit(error->message, "\n", 2);

    facts_warn(&code->run->facts, binary ? "changed-binary" : "unreadable-binary",
               "put back the file that ran, remove profile.db, and report again",
               "%s; its functions have no names", lines[0]);
    return NULL;
}

static Id add_function(Run *run, Id module, const BinaryFunction *function)
{
    const Module *owner = run_module(run, module);
    g_autofree char *name = NULL;

    if (!function)
        name = owner->kind == MODULE_ANONYMOUS ? g_strdup("(generated code)")
                                               : g_strdup_printf("(unknown code in %s)", owner->name);
    else if (function->symbol)
        name = demangle(function->symbol);
    else
        name = g_strdup_printf("%s+0x%" PRIx64, owner->name, function->address);

    Function row = function_named(module, function ? (int64_t)function->address : 0,
                                  facts_keep(&run->facts, function ? function->symbol : NULL),
                                  facts_keep(&run->facts, name));

    return run_add_function(run, &row);
}

/* LOCATIONS are those of one module, in the order of their addresses. */
static void symbolize_module(const CodeMap *code, Id module_id, const Id *locations, Id count)
{
    Run *run = code->run;
    Module *module = run_module(run, module_id);
    g_autoptr(Binary) binary = open_module(code, module_id);
    g_autoptr(GHashTable) ids = g_hash_table_new(NULL, NULL); /* a function's address → its id plus one */

    if (binary) {
        module->soname = facts_keep(&run->facts, binary_soname(binary));
        module->has_symbols = binary_has_symbols(binary);
        module->has_debug_info = binary_has_debug_info(binary);
    }
    for (Id i = 0; i < count; i++) {
        Location *location = run_location(run, locations[i]);
        const BinaryFunction *function = binary ? binary_function_at(binary, location->address) : NULL;
        void *key = GSIZE_TO_POINTER(function ? function->address : 0);

        location->function = GPOINTER_TO_INT(g_hash_table_lookup(ids, key)) - 1;
        if (location->function == NONE) {
            location->function = add_function(run, module_id, function);
            g_hash_table_insert(ids, key, GINT_TO_POINTER(location->function + 1));
        }
        if (function)
            location->callee = facts_keep(&run->facts, binary_callee_at(binary, location->address));
    }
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

    for (Id first = 0, end = 0; first < count; first = end) {
        Id module = code_map_module_of(code, order[first]);

        while (end < count && code_map_module_of(code, order[end]) == module)
            end++;
        progress_update(progress, "reading binaries", (double)first / count);
        symbolize_module(code, module, order + first, end - first);
    }
}
