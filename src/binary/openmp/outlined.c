/* Two things tell that a function is outlined: its symbol, which most compilers derive from the parent's, and
 * the call that hands it to the runtime, which is all there is in stripped code and for clang up to 16. */
#include "binary/openmp/outlined.h"

#include <inttypes.h>
#include <string.h>

#include "base/array.h"
#include "binary/demangle.h"
#include "binary/instruction_set.h"
#include "binary/private.h"

/* ---- The calls that hand a function to the runtime ---- */

typedef struct {
    OutlinedKind kind;
    const BinaryFunction *opener;
    uint64_t call;
} Opening;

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
    Code code = image_code_of(binary->image, part);
    g_autoptr(GArray) arguments = binary->image->isa->arguments_of_calls(binary->image, code);

    ARRAY_FOR_EACH(const CodeArgument, argument, arguments) {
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

/* Returns a table from each BinaryFunction that is handed over to its Opening. Of several, which inlining
 * makes, it has that of the smallest opener. Only the functions that call the runtime are decoded. */
static GHashTable *openings_find(Binary *binary)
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
    ARRAY_FOR_EACH(const uint64_t, site, sites) {
        const BinaryFunction *part = binary_part_at(binary, *site);

        if (part && part != last)
            add_openings(openings, binary, entries, binary_function_at(binary, *site), part);
        last = part;
    }
    return openings;
}

/* ---- Outlined functions ---- */

/* Constructs are never nested so deep, but the openers of recursive tasks can form a cycle. */
enum { NESTING_LIMIT = 16 };

/* With -g, clang hands the runtime a wrapper, which only unpacks arguments for the function with this mark.
 */
#define BODY_MARK "_debug__"

typedef struct {
    const char *mark; /* spares nearly every symbol the pattern */
    const char *pattern;
} Scheme;

static const Scheme SCHEMES[] = {
    {"._omp_fn.", "^(?<parent>.+?)\\._omp_fn\\.\\d"},                           /* GCC */
    {".omp_outlined", "^(?<parent>.*?)\\.omp_outlined"},                        /* clang, AOCC */
    {".omp_task_entry.", "^(?<task>\\.omp_task_entry\\.)"},                     /* clang, AOCC */
    {"..omp_par", "^(?<parent>.+?)\\.\\.omp_par"},                              /* flang */
    {"__par_", "^L_(?<parent>.+)_(?<line>\\d+)__par_(region|loop|section)\\d"}, /* icc, ifort */
    {".DIR.OMP.", "^(?<parent>.+?)\\.DIR\\.OMP\\.(?<task>TASK)?"},              /* icx, ifx */
    {"__nv_", "^__nv_(?<parent>.+)_F\\d+L(?<line>\\d+)_\\d"},                   /* NVIDIA */
    {"__cray$mt$", "^(?<parent>.+?)__cray\\$mt\\$"},                            /* Cray */
};

/* What a symbol says. Its parts are NULL where it does not. */
typedef struct {
    OutlinedKind kind;
    const char *parent, *line;
} Reading;

struct Outlines {
    Binary *binary;
    Sources *sources;
    const char *module_name;
    GStringChunk *names;
    GRegex *patterns[G_N_ELEMENTS(SCHEMES)]; /* each compiled when it is first needed */

    /* From a BinaryFunction; found at the first question. */
    GHashTable *openings;
    GHashTable *wrapper_of, *body_of;
};

Outlines *outlines_new(Binary *binary, Sources *sources, const char *module_name)
{
    Outlines *outlines = g_new(Outlines, 1);

    *outlines = (Outlines){binary,
                           sources,
                           module_name,
                           g_string_chunk_new(1 << 12),
                           .wrapper_of = g_hash_table_new(NULL, NULL),
                           .body_of = g_hash_table_new(NULL, NULL)};
    return outlines;
}

void outlines_free(Outlines *outlines)
{
    if (!outlines)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(SCHEMES); i++)
        g_clear_pointer(&outlines->patterns[i], g_regex_unref);
    g_clear_pointer(&outlines->openings, g_hash_table_unref);
    g_hash_table_unref(outlines->wrapper_of);
    g_hash_table_unref(outlines->body_of);
    g_string_chunk_free(outlines->names);
    g_free(outlines);
}

/* Frees TEXT, and returns a lasting copy; NULL if it is empty. */
static const char *keep(Outlines *outlines, char *text)
{
    const char *kept = text && *text ? g_string_chunk_insert_const(outlines->names, text) : NULL;

    g_free(text);
    return kept;
}

static Reading read_symbol(Outlines *outlines, const char *symbol)
{
    for (size_t i = 0; symbol && i < G_N_ELEMENTS(SCHEMES); i++) {
        g_autoptr(GMatchInfo) match = NULL;

        if (!strstr(symbol, SCHEMES[i].mark))
            continue;
        if (!outlines->patterns[i])
            outlines->patterns[i] = g_regex_new(SCHEMES[i].pattern, G_REGEX_RAW, 0, NULL);
        if (g_regex_match(outlines->patterns[i], symbol, 0, &match))
            return (Reading){keep(outlines, g_match_info_fetch_named(match, "task")) ? OUTLINED_TASK
                                                                                     : OUTLINED_REGION,
                             keep(outlines, g_match_info_fetch_named(match, "parent")),
                             keep(outlines, g_match_info_fetch_named(match, "line"))};
    }
    return (Reading){OUTLINED_NOT};
}

static bool is_from_clang(const char *name)
{
    return name && (strstr(name, ".omp_outlined") || strstr(name, ".omp_task_entry."));
}

/* A wrapper runs straight to its call of the body. */
static const BinaryFunction *find_body(Binary *binary, const BinaryFunction *wrapper)
{
    Code code = image_code_of(binary->image, wrapper);
    Instruction instruction;

    while (instruction_next(&code, &instruction)) {
        if (instruction.kind == INSTRUCTION_BRANCH)
            break;
        if (instruction.kind == INSTRUCTION_CALL || instruction.kind == INSTRUCTION_JUMP) {
            const BinaryFunction *body = binary_function_at(binary, instruction.target);

            return body && is_from_clang(body->symbol) && strstr(body->symbol, BODY_MARK) ? body : NULL;
        }
    }
    return NULL;
}

static void read_code(Outlines *outlines)
{
    GHashTableIter iterator;

    outlines->openings = openings_find(outlines->binary);
    g_hash_table_iter_init(&iterator, outlines->openings);
    for (void *key; g_hash_table_iter_next(&iterator, &key, NULL);) {
        const BinaryFunction *wrapper = key;
        const BinaryFunction *body =
            is_from_clang(wrapper->symbol) ? find_body(outlines->binary, wrapper) : NULL;

        if (body) {
            g_hash_table_insert(outlines->wrapper_of, (void *)body, key);
            g_hash_table_insert(outlines->body_of, key, (void *)body);
        }
    }
}

/* The function that the runtime is given for FUNCTION's construct. */
static const BinaryFunction *entry_of(const Outlines *outlines, const BinaryFunction *function)
{
    const BinaryFunction *wrapper = g_hash_table_lookup(outlines->wrapper_of, function);

    return wrapper ? wrapper : function;
}

static const Opening *opening_of(const Outlines *outlines, const BinaryFunction *function)
{
    return g_hash_table_lookup(outlines->openings, entry_of(outlines, function));
}

/* The function whose text holds the call at ADDRESS, if that was inlined; or NULL. */
static const char *inlined_function_at(Outlines *outlines, uint64_t address)
{
    const SourceSite *site = sources_site_at(outlines->sources, address);

    return site && site->inlined_at && !is_from_clang(site->function) ? site->function : NULL;
}

/* The function in whose text the construct stands, through the constructs around it; or NULL. */
static const char *parent_name(Outlines *outlines, const BinaryFunction *function)
{
    for (int depth = 0; depth < NESTING_LIMIT; depth++) {
        Reading reading = read_symbol(outlines, function->symbol);
        const Opening *opening = opening_of(outlines, function);

        if (reading.parent)
            return keep(outlines, demangle(reading.parent));
        if (!opening && reading.kind != OUTLINED_NOT)
            break;
        if (!opening && function->symbol)
            return keep(outlines, demangle(function->symbol));
        if (!opening)
            return keep(outlines, g_strdup_printf("%s+0x%" PRIx64, outlines->module_name, function->address));

        const char *inlined = inlined_function_at(outlines, opening->call);
        if (inlined)
            return inlined;
        function = opening->opener;
    }
    return NULL;
}

static const SourceSite *own_site_at(Outlines *outlines, uint64_t address)
{
    const SourceSite *site = sources_site_at(outlines->sources, address);

    return site && site->file && site->line > 0 ? site : NULL;
}

/* flang gives the entry no line. The nearest to its directive is that of its first call, if that is into the
 * runtime, or else that of the call which opens it. */
static const SourceSite *site_of_directive(Outlines *outlines, const BinaryFunction *entry)
{
    const Opening *opening = opening_of(outlines, entry);
    Code code = image_code_of(outlines->binary->image, entry);
    Instruction instruction;

    while (instruction_next(&code, &instruction)) {
        if (instruction.kind != INSTRUCTION_CALL)
            continue;

        const SourceSite *site = own_site_at(outlines, instruction.address);
        if (site &&
            g_str_has_prefix(binary_callee_at(outlines->binary, instruction.end - 1) ?: "", "__kmpc_"))
            return site;
        break;
    }
    return opening ? own_site_at(outlines, opening->call) : NULL;
}

static char *location_of(Outlines *outlines, const BinaryFunction *entry, const char *line_in_symbol)
{
    SourceFunction source = sources_function_at(outlines->sources, entry->address);
    const SourceSite *directive = source.line || line_in_symbol ? NULL : site_of_directive(outlines, entry);

    if (directive)
        source = (SourceFunction){directive->file, directive->line};
    if (source.file && source.line) {
        g_autofree char *file = g_path_get_basename(source.file);

        return g_strdup_printf("%s:%d", file, source.line);
    }
    return line_in_symbol ? g_strconcat("line ", line_in_symbol, NULL)
                          : g_strdup_printf("0x%" PRIx64, entry->address);
}

Outlined outlines_describe(Outlines *outlines, const BinaryFunction *function)
{
    if (!outlines->openings)
        read_code(outlines);

    Reading reading = read_symbol(outlines, function->symbol);
    const Opening *opening = opening_of(outlines, function);
    OutlinedKind kind = opening ? opening->kind : reading.kind;

    if (kind == OUTLINED_NOT)
        return (Outlined){OUTLINED_NOT};

    const char *parent = parent_name(outlines, function);
    const char *role = g_hash_table_contains(outlines->body_of, function) ? " entry" : "";
    g_autofree char *location = location_of(outlines, entry_of(outlines, function), reading.line);
    char *name = g_strdup_printf("%s [omp %s%s, %s]", parent ? parent : outlines->module_name,
                                 kind == OUTLINED_TASK ? "task" : "region", role, location);

    return (Outlined){kind, keep(outlines, name), opening ? opening->opener : NULL};
}
