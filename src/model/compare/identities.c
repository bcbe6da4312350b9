#include "model/compare/identities.h"

#include <string.h>

#include "model/run/names.h"

/* An executable, as in the first run that has it. */
typedef struct {
    const Module *module;
    GHashTable *functions; /* the set of their names */
    int last_member;       /* that has it */
} Program;

/* What one run knows of each of its modules and functions. */
typedef struct {
    const RunModel *model;
    int *programs;
    const char **modules, **names; /* as they match */
} Names;

struct Identities {
    Names *members;
    int count;
    GStringChunk *texts;
    GHashTable *in_several_modules; /* of names */
    GHashTable *in_several_files;   /* of names with their module */
};

char *library_match_name(const char *name)
{
    static GRegex *version;

    if (!version)
        version = g_regex_new("(-r?\\d+(\\.\\d+)+)?\\.so(\\..*)?$", G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(version, name, -1, 0, ".so", 0, NULL);
}

char *function_match_name(const Function *function)
{
    static GRegex *additions;

    if (!additions)
        additions = g_regex_new(" \\[clone [^]]*\\]|\\.(constprop|isra|part|cold|lto_priv|llvm|specialized)"
                                "\\b(\\.\\d+)?|( entry)?, [^],]*:\\d+(?=\\]$)",
                                G_REGEX_RAW, 0, NULL);
    return g_regex_replace_literal(additions, function->name, -1, 0, "", 0, NULL);
}

/* Takes TEXT. Equal ones get one address. */
static const char *intern(Identities *identities, char *text)
{
    g_autofree char *taken = text;

    return g_string_chunk_insert_const(identities->texts, taken);
}

/* Pairing executables */

/* How well OTHER fits KNOWN; 0 for not at all. */
typedef double Likeness(const Program *known, const Program *other);

static double by_build_id(const Program *known, const Program *other)
{
    return known->module->build_id && !g_strcmp0(known->module->build_id, other->module->build_id);
}

/* The names at the end of both paths. */
static double by_path(const Program *known, const Program *other)
{
    const char *first = known->module->path, *second = other->module->path;
    int names = 0;

    for (size_t i = strlen(first), k = strlen(second); i-- && k-- && first[i] == second[k];)
        names += first[i] == '/';
    return names;
}

/* The share of their functions that both have. Among equals, ocean-gcc fits ocean-clang best. */
static double by_functions(const Program *known, const Program *other)
{
    const char *first = known->module->name, *second = other->module->name;
    double shared = 0, letters = 0;
    GHashTableIter names;
    gpointer name;

    for (g_hash_table_iter_init(&names, other->functions); g_hash_table_iter_next(&names, &name, NULL);)
        shared += g_hash_table_contains(known->functions, name);
    while (*first && *first++ == *second++)
        letters++;
    if (!shared)
        return 0;
    return (shared + letters / (letters + 1)) /
           (g_hash_table_size(known->functions) + g_hash_table_size(other->functions) - shared);
}

static void program_clear(gpointer program)
{
    g_hash_table_unref(((Program *)program)->functions);
}

static int busiest_first(gconstpointer first, gconstpointer second, gpointer module_ns)
{
    return COMPARE(((int64_t *)module_ns)[*(const Id *)second], ((int64_t *)module_ns)[*(const Id *)first]);
}

/* The number of the best of the KNOWN programs, or NONE. Only copies of one file share a partner. */
static int find_partner(const GArray *known, const Program *program, Likeness *likeness)
{
    int best = NONE;
    double best_fit = 0;

    for (int i = 0; i < rows_in(known); i++) {
        const Program *other = &g_array_index(known, Program, i);
        const bool is_free = other->last_member != program->last_member || likeness == by_build_id;
        const double fit = is_free ? likeness(other, program) : 0;

        if (fit > best_fit) {
            best = i;
            best_fit = fit;
        }
    }
    return best;
}

/* Fills NAMES->programs. A stronger likeness is tried on all executables before a weaker one. */
static void pair_programs(Names *names, int member, GArray *known)
{
    static Likeness *const likenesses[] = {by_path, by_build_id, by_functions};
    const Run *run = names->model->run;
    g_autofree Program *programs = g_new0(Program, run->modules->len);
    g_autoptr(GArray) order = g_array_new(false, false, sizeof(Id));

    for (Id id = 0; id < rows_in(run->modules); id++) {
        if (run_module(run, id)->kind != MODULE_EXECUTABLE)
            continue;
        programs[id] = (Program){run_module(run, id), g_hash_table_new(NULL, NULL), member};
        names->programs[id] = NONE;
        g_array_append_val(order, id);
    }
    for (Id id = 0; id < rows_in(run->functions); id++)
        if (programs[run_function(run, id)->module].functions)
            g_hash_table_add(programs[run_function(run, id)->module].functions, (gpointer)names->names[id]);
    g_array_sort_with_data(order, busiest_first, names->model->module_ns);

    const Id *ids = (const Id *)order->data;

    for (size_t pass = 0; pass < G_N_ELEMENTS(likenesses); pass++) {
        for (guint i = 0; i < order->len; i++) {
            int *number = &names->programs[ids[i]];

            if (*number == NONE &&
                (*number = find_partner(known, &programs[ids[i]], likenesses[pass])) != NONE)
                g_array_index(known, Program, *number).last_member = member;
        }
    }
    for (guint i = 0; i < order->len; i++) {
        int *number = &names->programs[ids[i]];

        if (*number != NONE || (*number = find_partner(known, &programs[ids[i]], by_build_id)) != NONE)
            program_clear(&programs[ids[i]]);
        else
            *number = rows_in(g_array_append_val(known, programs[ids[i]])) - 1;
    }
}

/* Namesakes */

static const char *with_module(Identities *identities, const Names *names, Id function)
{
    const char *module = names->modules[run_function(names->model->run, function)->module];

    return intern(identities, g_strjoin("\n", names->names[function], module, NULL));
}

static const char *file_name(Identities *identities, const Names *names, Id function)
{
    const char *path = file_path(names->model->run, run_function(names->model->run, function)->file);

    return path ? intern(identities, g_path_get_basename(path)) : NULL;
}

/* Adds KEY to SEVERAL if SEEN has it with another QUALIFIER. */
static void note_qualifier(GHashTable *seen, GHashTable *several, const char *key, const char *qualifier)
{
    const char *first = g_hash_table_lookup(seen, key);

    if (!first)
        g_hash_table_insert(seen, (gpointer)key, (gpointer)qualifier);
    else if (qualifier && qualifier != first)
        g_hash_table_add(several, (gpointer)key);
}

static void find_namesakes(Identities *identities, const Names *names)
{
    const Run *run = names->model->run;
    g_autoptr(GHashTable) modules = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) files = g_hash_table_new(NULL, NULL);

    for (Id id = 0; id < rows_in(run->functions); id++) {
        if (!names->model->flat->hotspots[id].with_callees_ns)
            continue;
        note_qualifier(modules, identities->in_several_modules, names->names[id],
                       names->modules[run_function(run, id)->module]);
        note_qualifier(files, identities->in_several_files, with_module(identities, names, id),
                       file_name(identities, names, id));
    }
}

static void name_member(Identities *identities, int member, const RunModel *model, GArray *programs)
{
    const Run *run = model->run;
    Names *names = &identities->members[member];

    *names = (Names){model, g_new0(int, run->modules->len), g_new(const char *, run->modules->len),
                     g_new(const char *, run->functions->len)};
    for (Id id = 0; id < rows_in(run->functions); id++)
        names->names[id] = intern(identities, function_match_name(run_function(run, id)));
    pair_programs(names, member, programs);
    for (Id id = 0; id < rows_in(run->modules); id++) {
        const Module *module = run_module(run, id);

        names->modules[id] =
            intern(identities, module->kind == MODULE_EXECUTABLE ? g_strdup_printf("/%d", names->programs[id])
                                                                 : library_match_name(module->name));
    }
    find_namesakes(identities, names);
}

Identities *identities_new(const RunModel *const *models, int count)
{
    Identities *identities = g_new(Identities, 1);
    g_autoptr(GArray) programs = g_array_new(false, false, sizeof(Program));

    *identities = (Identities){g_new(Names, count), count, g_string_chunk_new(1 << 16),
                               g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    g_array_set_clear_func(programs, program_clear);
    for (int member = 0; member < count; member++)
        name_member(identities, member, models[member], programs);
    return identities;
}

void identities_free(Identities *identities)
{
    for (int member = 0; member < identities->count; member++) {
        g_free(identities->members[member].programs);
        g_free(identities->members[member].modules);
        g_free(identities->members[member].names);
    }
    g_hash_table_unref(identities->in_several_modules);
    g_hash_table_unref(identities->in_several_files);
    g_string_chunk_free(identities->texts);
    g_free(identities->members);
    g_free(identities);
}

int identities_program(const Identities *identities, int member, Id module)
{
    return identities->members[member].programs[module];
}

Identity identities_function(Identities *identities, int member, Id function)
{
    const Names *names = &identities->members[member];
    const Run *run = names->model->run;
    Identity identity = {with_module(identities, names, function), names->names[function]};

    if (g_hash_table_contains(identities->in_several_files, identity.key)) {
        identity.qualifier = file_name(identities, names, function);
        identity.key = intern(identities, g_strjoin("\n", identity.key, identity.qualifier, NULL));
    } else if (g_hash_table_contains(identities->in_several_modules, identity.name)) {
        identity.qualifier = run_module(run, run_function(run, function)->module)->name;
    }
    return identity;
}
