#include "analyze/static_analysis.h"

#include <stdlib.h>

#include "analyze/describe.h"
#include "arch/host.h"
#include "binary/demangle.h"

/* Named as a run would name it, so that ids are the same. */
static Id add_module(Run *run, const char *path, const Binary *binary)
{
    g_autofree char *resolved = realpath(path, NULL);
    g_autofree char *name = g_path_get_basename(resolved ? resolved : path);
    const Module module = {
        .path = facts_keep(&run->facts, resolved ? resolved : path),
        .name = facts_keep(&run->facts, name),
        .build_id = facts_keep(&run->facts, binary_build_id(binary)),
        .kind = binary_soname(binary) ? MODULE_LIBRARY : MODULE_EXECUTABLE,
    };

    run->facts.name = module.name;
    return run_add_module(run, &module);
}

static bool is_wanted(const StaticAnalysis *request, Describer *describer, Id module,
                      const BinaryFunction *function)
{
    if (!request->wants)
        return true;

    g_autofree char *name = describer_name(describer, function);
    const Function row = function_named(module, (int64_t)function->address, function->symbol, name);

    return request->wants(&row, request->context);
}

static void add_functions(Run *run, Id module, Binary *binary, const StaticAnalysis *request,
                          Progress *progress)
{
    g_autoptr(Describer) describer = describer_new(run, module, binary);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
        g_ptr_array_add(functions, (void *)function);
    for (guint i = 0; i < functions->len; i++) {
        const BinaryFunction *function = functions->pdata[i];
        SampledAddress entry = {function->address, request->with_code_lines ? INT64_MAX : 0};

        progress_update(progress, "finding loops", (double)i / functions->len);
        if (is_wanted(request, describer, module, function))
            describer_add(describer, function, &entry, 1);
    }
    describer_add_openers(describer);
    describer_finish(describer);
}

/* All that another architecture's binary tells. */
static void add_symbols(Run *run, Id module, Binary *binary, const StaticAnalysis *request)
{
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        g_autofree char *name = demangle(function->symbol);
        const Function row =
            function_named(module, (int64_t)function->address, facts_keep(&run->facts, function->symbol),
                           facts_keep(&run->facts, name));

        if (!request->wants || request->wants(&row, request->context))
            run_add_function(run, &row);
    }
    facts_warn(&run->facts, "foreign-binary", NULL,
               "%s is not for " HOST_NAME
               ": its functions are listed from its symbols, without loops or lines",
               run_module(run, module)->name);
}

Run *analyze_binary(const char *path, const StaticAnalysis *request, Progress *progress, GError **error)
{
    g_autoptr(Binary) binary = binary_open_searching(path, request->debug_dirs, error);

    if (!binary)
        return NULL;

    Run *run = run_new();
    const Id module = add_module(run, path, binary);

    if (binary_is_foreign(binary))
        add_symbols(run, module, binary, request);
    else
        add_functions(run, module, binary, request, progress);
    return run;
}
