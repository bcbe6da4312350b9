#include "binary/openmp/openings.h"

#include <string.h>

#include "binary/instruction_set.h"
#include "binary/private.h"

typedef struct {
    const char *prefix;
    int position; /* of the argument that is the outlined function */
    OutlinedKind kind;
} RuntimeEntry;

static const RuntimeEntry ENTRIES[] = {
    {"GOMP_parallel", 0, OUTLINED_REGION},
    {"GOMP_teams_reg", 0, OUTLINED_REGION},
    {"GOMP_task", 0, OUTLINED_TASK},
    {"__kmpc_fork_", 2, OUTLINED_REGION},
    {"__kmpc_omp_task_alloc", 5, OUTLINED_TASK},
    {"__kmpc_omp_target_task_alloc", 5, OUTLINED_TASK},
};

static const RuntimeEntry *entry_named(const char *symbol)
{
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(ENTRIES); i++)
        if (symbol[0] == ENTRIES[i].prefix[0] && g_str_has_prefix(symbol, ENTRIES[i].prefix))
            return &ENTRIES[i];
    return NULL;
}

bool openings_starts_team(const char *symbol)
{
    const RuntimeEntry *entry = entry_named(symbol);

    return entry && entry->kind == OUTLINED_REGION;
}

/* The stubs and slots that lead to the runtime's entries, and the entries themselves if it is linked in. */
static GArray *find_entries(const Binary *binary)
{
    const GArray *lists[] = {binary->plt.stubs, binary->plt.slots, binary->symbols};
    GArray *entries = spans_new();

    for (size_t list = 0; list < G_N_ELEMENTS(lists); list++)
        for (unsigned i = 0; i < lists[list]->len; i++)
            if (entry_named(spans_get(lists[list], i)->symbol))
                g_array_append_vals(entries, spans_get(lists[list], i), 1);
    spans_sort(entries);
    return entries;
}

/* PART is OPENER itself, or its cold part. */
static void add_openings(GHashTable *openings, Binary *binary, const GArray *entries,
                         const BinaryFunction *opener, const BinaryFunction *part)
{
    Code code = image_code_between(binary->image, part->address, span_end(part));
    g_autoptr(GArray) arguments = binary->image->isa->arguments_of_calls(binary->image, code);

    for (unsigned i = 0; i < arguments->len; i++) {
        const CodeArgument *argument = &g_array_index(arguments, CodeArgument, i);
        const BinaryFunction *callee = spans_starting_at(entries, argument->callee);
        const RuntimeEntry *entry = callee ? entry_named(callee->symbol) : NULL;

        if (!entry || entry->position != argument->position)
            continue;

        const BinaryFunction *outlined = binary_function_at(binary, argument->value);
        const Opening *known = g_hash_table_lookup(openings, outlined);

        if (outlined && outlined->address == argument->value && outlined != opener &&
            (!known || opener->size < known->opener->size))
            g_hash_table_insert(openings, (void *)outlined,
                                g_memdup2(&(Opening){entry->kind, opener, argument->call}, sizeof(Opening)));
    }
}

/* libomp opens a region for its hidden helper threads, which is none of the program's. */
static bool is_llvm_runtime(const Binary *binary)
{
    const char *soname = binary_soname(binary) ?: "";

    return g_str_has_prefix(soname, "libomp.") || g_str_has_prefix(soname, "libomp-") ||
           g_str_has_prefix(soname, "libiomp");
}

GHashTable *openings_find(Binary *binary)
{
    GHashTable *openings = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    const GArray *sections = binary->image->code;

    if (is_llvm_runtime(binary))
        return openings;
    binary_part_at(binary, 0); /* reads the symbols */

    g_autoptr(GArray) entries = find_entries(binary);
    g_autoptr(GArray) sites = g_array_new(false, false, sizeof(uint64_t));
    const BinaryFunction *last = NULL;

    for (unsigned i = 0; entries->len > 0 && i < sections->len; i++)
        binary->image->isa->find_calls(&g_array_index(sections, Code, i), entries, sites);
    for (unsigned i = 0; i < sites->len; i++) {
        uint64_t site = g_array_index(sites, uint64_t, i);
        const BinaryFunction *part = binary_part_at(binary, site);

        if (part && part != last)
            add_openings(openings, binary, entries, binary_function_at(binary, site), part);
        last = part;
    }
    return openings;
}
