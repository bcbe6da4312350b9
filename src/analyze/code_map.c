#include "analyze/code_map.h"

#include <inttypes.h>
#include <stdlib.h>

#include "analyze/ids.h"

CodeMap *code_map_new(Run *run)
{
    CodeMap *map = g_new0(CodeMap, 1);

    map->run = run;
    map->modules = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    map->stamps = g_array_new(false, false, sizeof(FileStamp));
    return map;
}

void code_map_free(CodeMap *map)
{
    if (!map)
        return;
    g_hash_table_unref(map->modules);
    g_array_unref(map->stamps);
    numbering_clear(&map->locations);
    g_free(map);
}

static char *describe(const TraceModule *module, const char *path)
{
    return g_strdup_printf("%s %" PRIu64 " %" PRIu64 " %s", module->build_id, module->file_size,
                           module->file_mtime_ns, path);
}

static Id find_or_add(CodeMap *map, const TraceModule *module, const char *path, ModuleKind kind)
{
    g_autofree char *description = describe(module, path);
    Id id = id_find(map->modules, description);

    if (id != NONE)
        return id;

    Facts *facts = &map->run->facts;
    g_autofree char *name = g_path_get_basename(path);
    FileStamp stamp = {module->file_size, module->file_mtime_ns};

    id = run_add_module(map->run,
                        &(Module){
                            .path = facts_keep(facts, path),
                            .name = facts_keep(facts, name),
                            .build_id = *module->build_id ? facts_keep(facts, module->build_id) : NULL,
                            .kind = kind,
                            .has_symbols = NONE,
                            .has_debug_info = NONE,
                        });
    g_array_append_val(map->stamps, stamp);
    return id_remember(map->modules, g_steal_pointer(&description), id);
}

Id code_map_module(CodeMap *map, const TraceModule *module)
{
    if (module->kind == TRACE_VDSO)
        return find_or_add(map, module, "[vdso]", MODULE_VDSO);

    /* Thousands of ranks load the same hundreds of files: ask the file system once for each. */
    g_autofree char *recorded = describe(module, module->path);
    Id id = id_find(map->modules, recorded);

    if (id == NONE) {
        g_autofree char *resolved = realpath(module->path, NULL);

        id = find_or_add(map, module, resolved ? resolved : module->path,
                         module->kind == TRACE_EXECUTABLE ? MODULE_EXECUTABLE : MODULE_LIBRARY);
        id_remember(map->modules, g_steal_pointer(&recorded), id);
    }
    return id;
}

Id code_map_anonymous_module(CodeMap *map)
{
    return find_or_add(map, &(TraceModule){.build_id = ""}, "[anonymous]", MODULE_ANONYMOUS);
}

Id code_map_lost_module(CodeMap *map)
{
    return find_or_add(map, &(TraceModule){.build_id = ""}, "[unknown]", MODULE_LIBRARY);
}

Id code_map_location(CodeMap *map, Id module, uint64_t address)
{
    Id id = numbering_add(&map->locations, module, address);

    if (id == rows_in(map->run->locations))
        run_add_location(map->run, &(Location){NONE, (int64_t)address, NULL, NONE, NONE});
    return id;
}
