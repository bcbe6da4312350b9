#include "analyze/parts.h"

#include <stdlib.h>

#include "analyze/ids.h"
#include "base/parallel.h"

typedef struct {
    Part **parts;
    FillPart *fill;
    const void *context;
} Filling;

static int largest_first(const void *a, const void *b)
{
    return (*(Part *const *)b)->location_count - (*(Part *const *)a)->location_count;
}

static void fill_part(int index, void *data)
{
    const Filling *filling = data;

    filling->fill(filling->parts[index], filling->context);
}

typedef struct {
    Run *run;
    GHashTable *file_ids, *compilation_ids; /* by strings that the run keeps */

    /* What the ids of the current part become. */
    const Run *part;
    Id *files, *compilations;
    Id first_site, first_function, first_loop;
} Join;

static Id shifted(Id id, Id first)
{
    return id == NONE ? NONE : first + id;
}

static Id mapped(Id id, const Id *map)
{
    return id == NONE ? NONE : map[id];
}

static const char *keep(const Join *join, const char *text)
{
    return facts_keep(&join->run->facts, text);
}

static void join_module(const Join *join, Module *module)
{
    const Module *read = run_module(join->part, PART_MODULE);
    const GArray *warnings = join->part->facts.warnings;

    module->soname = keep(join, read->soname);
    module->has_symbols = read->has_symbols;
    module->has_debug_info = read->has_debug_info;
    module->architecture = read->architecture;
    for (guint i = 0; i < warnings->len; i++) {
        const Warning *warning = &g_array_index(warnings, Warning, i);

        facts_warn(&join->run->facts, warning->code, warning->remedy, "%s", warning->message);
    }
}

static Id join_file(const Join *join, SourceFile file)
{
    file.path = keep(join, file.path);
    file.checksum = keep(join, file.checksum);

    const Id id = id_find(join->file_ids, file.path);

    if (id == NONE)
        return id_remember(join->file_ids, file.path, run_add_file(join->run, &file));

    /* The text must fit every binary that was built from it. A checksum speaks only for its own. */
    SourceFile *known = run_file(join->run, id);

    known->built_ns = MIN(known->built_ns, file.built_ns);
    if (known->checksum != file.checksum)
        known->checksum = NULL;
    return id;
}

static Id join_compilation(const Join *join, Compilation compilation)
{
    compilation.options = keep(join, compilation.options);

    const Id id = id_find(join->compilation_ids, compilation.options);

    if (id != NONE)
        return id;
    return id_remember(join->compilation_ids, compilation.options,
                       run_add_compilation(join->run, &compilation));
}

static void join_site(const Join *join, Site site)
{
    site.parent = shifted(site.parent, join->first_site);
    site.file = mapped(site.file, join->files);
    site.function = keep(join, site.function);
    run_add_site(join->run, &site);
}

static void join_function(const Join *join, Function function, Id module)
{
    function.module = module;
    function.symbol = keep(join, function.symbol);
    function.name = keep(join, function.name);
    function.opener = shifted(function.opener, join->first_function);
    function.file = mapped(function.file, join->files);
    function.compilation = mapped(function.compilation, join->compilations);
    run_add_function(join->run, &function);
}

static void join_loop(const Join *join, Loop loop)
{
    loop.function += join->first_function;
    loop.parent = shifted(loop.parent, join->first_loop);
    loop.site = shifted(loop.site, join->first_site);
    loop.source_loop += join->first_loop;
    run_add_loop(join->run, &loop);
}

static void join_code_line(const Join *join, CodeLine line)
{
    line.function += join->first_function;
    line.loop = shifted(line.loop, join->first_loop);
    line.site = shifted(line.site, join->first_site);
    line.text = keep(join, line.text);
    run_add_code_line(join->run, &line);
}

static Location joined_location(const Join *join, Location location)
{
    location.function += join->first_function;
    location.callee = keep(join, location.callee);
    location.loop = shifted(location.loop, join->first_loop);
    location.site = shifted(location.site, join->first_site);
    return location;
}

static void join_part(Join *join, const Part *part)
{
    const Run *from = part->run;
    g_autofree Id *files = g_new(Id, from->files->len);
    g_autofree Id *compilations = g_new(Id, from->compilations->len);

    join->part = from;
    join->files = files;
    join->compilations = compilations;
    join->first_site = rows_in(join->run->sites);
    join->first_function = rows_in(join->run->functions);
    join->first_loop = rows_in(join->run->loops);

    join_module(join, run_module(join->run, part->module));
    for (Id id = 0; id < rows_in(from->files); id++)
        files[id] = join_file(join, *run_file(from, id));
    for (Id id = 0; id < rows_in(from->compilations); id++)
        compilations[id] = join_compilation(join, *run_compilation(from, id));
    for (Id id = 0; id < rows_in(from->sites); id++)
        join_site(join, *run_site(from, id));
    for (Id id = 0; id < rows_in(from->functions); id++)
        join_function(join, *run_function(from, id), part->module);
    for (Id id = 0; id < rows_in(from->loops); id++)
        join_loop(join, *run_loop(from, id));
    for (Id id = 0; id < rows_in(from->code_lines); id++)
        join_code_line(join, *run_code_line(from, id));
    for (Id id = 0; id < rows_in(from->locations); id++)
        *run_location(join->run, part->locations[id]) = joined_location(join, *run_location(from, id));
}

void parts_fill_and_join(Run *run, Part *parts, int count, FillPart *fill, const void *context,
                         Progress *progress)
{
    g_autoptr(GHashTable) file_ids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) compilation_ids = g_hash_table_new(NULL, NULL);
    g_autofree Part **order = g_new(Part *, count + 1);
    Join join = {run, file_ids, compilation_ids};

    for (int i = 0; i < count; i++) {
        parts[i].run = run_new();
        run_add_module(parts[i].run, run_module(run, parts[i].module));
        order[i] = &parts[i];
    }
    qsort(order, (size_t)count, sizeof(Part *), largest_first); /* so that the threads end together */
    parallel_run(fill_part, count, &(Filling){order, fill, context}, progress, "reading binaries");
    for (int i = 0; i < count; i++) {
        join_part(&join, &parts[i]);
        g_clear_pointer(&parts[i].run, run_free);
    }
}
