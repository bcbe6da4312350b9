#include "analyze/survey.h"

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

static bool is_wanted(const Survey *survey, Describer *describer, Id module, const BinaryFunction *function)
{
    if (!survey->wants)
        return true;

    g_autofree char *name = describer_name(describer, function);
    const Function row = function_named(module, (int64_t)function->address, function->symbol, name);

    return survey->wants(&row, survey->context);
}

static void add_functions(Run *run, Id module, Binary *binary, const Survey *survey, Progress *progress)
{
    g_autoptr(Describer) describer = describer_new(run, module, binary);
    g_autoptr(GPtrArray) functions = g_ptr_array_new();

    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
        g_ptr_array_add(functions, (void *)function);
    for (guint i = 0; i < functions->len; i++) {
        const BinaryFunction *function = functions->pdata[i];
        SampledAddress entry = {function->address, survey->with_code_lines ? INT64_MAX : 0};

        progress_update(progress, "finding loops", (double)i / functions->len);
        if (is_wanted(survey, describer, module, function))
            describer_add(describer, function, &entry, 1);
    }
    describer_add_openers(describer);
    describer_finish(describer);
}

/* All that another architecture's binary tells. */
static void add_symbols(Run *run, Id module, Binary *binary, const Survey *survey)
{
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        g_autofree char *name = demangle(function->symbol);
        const Function row =
            function_named(module, (int64_t)function->address, facts_keep(&run->facts, function->symbol),
                           facts_keep(&run->facts, name));

        if (!survey->wants || survey->wants(&row, survey->context))
            run_add_function(run, &row);
    }
    facts_warn(&run->facts, "foreign-binary", NULL,
               "%s is not for " HOST_NAME
               ": its functions are listed from its symbols, without loops or lines",
               run_module(run, module)->name);
}

Run *survey_binary(const char *path, const Survey *survey, Progress *progress, GError **error)
{
    g_autoptr(Binary) binary = binary_open_searching(path, survey->debug_dirs, error);

    if (!binary)
        return NULL;

    Run *run = run_new();
    const Id module = add_module(run, path, binary);

    if (binary_is_foreign(binary))
        add_symbols(run, module, binary, survey);
    else
        add_functions(run, module, binary, survey, progress);
    return run;
}
