/* Bounds come from the best source that has them: the PLT, the sizes of symbols, then .eh_frame.
 *
 * What is left are gaps. They can be megabytes of assembly, so each is decoded when it is first asked about.
 */
#include "binary/elf/functions.h"

#include "base/array.h"
#include "binary/elf/spans.h"
#include "binary/instruction_set.h"

/* ---- Gaps: code that neither a symbol's size nor unwind data describes ---- */

/* A function ends at a return or a jump that none of its earlier jumps passes over.
 *
 * Cases that only a jump table reaches look like new functions by that rule. They give themselves away by
 * jumping back into the middle of their own, and are joined to it. */

/* Removes the first function of CODE. Returns the lowest address above FLOOR that belongs with it. */
static uint64_t take_function(Code *code, const GArray *earlier, uint64_t floor)
{
    uint64_t lowest = code->address, furthest = code->address, end = code->address + code->size;
    Instruction instruction;

    while (instruction_next(code, &instruction)) {
        bool jumps = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_BRANCH;
        bool leaves = instruction.kind == INSTRUCTION_JUMP || instruction.kind == INSTRUCTION_RETURN ||
                      instruction.kind == INSTRUCTION_TRAP;

        if (jumps && instruction.target > floor && instruction.target < end) {
            furthest = MAX(furthest, instruction.target);
            if (instruction.target < lowest && !spans_starting_at(earlier, instruction.target))
                lowest = instruction.target;
        }
        if (leaves && furthest < instruction.end)
            break;
    }
    return lowest;
}

/* Splits code that has no symbol, except perhaps NAME at its start. */
static void split_stretch(GArray *spans, Code code, const char *name)
{
    uint64_t floor = code.address;

    while (code.size > 0) {
        uint64_t start = code.address;

        if (!name)
            instruction_skip_padding(&code);
        if (code.address > start) {
            spans_add(spans, start, code.address - start, NULL);
            continue;
        }

        uint64_t lowest = take_function(&code, spans, floor);
        if (lowest < start) {
            BinaryFunction *owner = spans_up_to(spans, lowest);

            owner->size = code.address - owner->address;
            g_array_set_size(spans, (unsigned)(owner - spans_get(spans, 0)) + 1);
        } else {
            spans_add(spans, start, code.address - start, g_steal_pointer(&name));
        }
    }
}

/* Returns sorted spans that tile GAP; a run of padding is a span of its own. One that starts at an address in
 * SYMBOLS has that name. */
static GArray *gap_split(Code gap, const GArray *symbols)
{
    GArray *spans = spans_new();
    uint64_t end = gap.address + gap.size;

    for (uint64_t start = gap.address, next; start < end; start = next) {
        next = spans_next_start(symbols, start, end);
        split_stretch(spans, code_part(&gap, start, next - start), spans_name_at(symbols, start));
    }
    return spans;
}

/* ---- The division of all code ---- */

struct Functions {
    const Image *image;
    const GArray *symbols;
    GArray *known;                   /* spans, sorted and disjoint */
    GHashTable *gaps;                /* from a gap's address to its spans */
    GHashTable *by_part, *by_parent; /* the Pairs, which the first owns */
};

static GArray *stub_spans(const Plt *plt, GStringChunk *names)
{
    GArray *spans = spans_new();

    ARRAY_FOR_EACH(const BinaryFunction, stub, plt->stubs) {
        g_autofree char *name = stub->symbol ? g_strconcat(stub->symbol, "@plt", NULL) : NULL;

        spans_add(spans, stub->address, stub->size, name ? g_string_chunk_insert(names, name) : NULL);
    }
    return spans;
}

static GArray *unwind_spans(const Image *image, const GArray *symbols)
{
    GArray *spans = spans_new();
    EhEntry entry;

    for (size_t position = 0; eh_frame_next(&image->unwind, &position, &entry);) {
        const char *name = spans_name_at(symbols, entry.start);

        /* A trampoline's entry starts a byte early, for unwinders that look up the byte before a return. */
        if (!name && entry.signal_frame)
            name = spans_name_at(symbols, entry.start + 1);
        spans_add(spans, entry.start, entry.end - entry.start, name);
    }
    spans_sort(spans);
    return spans;
}

/* Adds those of the sorted CANDIDATES that start in no function yet, cut short at the next one. */
static void fill(Functions *functions, const GArray *candidates)
{
    g_autoptr(GArray) known = functions->known;
    uint64_t covered = 0;
    unsigned next = 0;

    functions->known = spans_new();
    ARRAY_FOR_EACH(const BinaryFunction, span, candidates) {
        for (; next < known->len && spans_get(known, next)->address <= span->address; next++) {
            g_array_append_vals(functions->known, spans_get(known, next), 1);
            covered = span_end(spans_get(known, next));
        }
        if (span->address < covered)
            continue;

        uint64_t end = MIN(span_end(span), next < known->len ? spans_get(known, next)->address : UINT64_MAX);
        Code code = image_code_between(functions->image, span->address, end);
        if (code.size > 0) {
            spans_add(functions->known, code.address, code.size, span->symbol);
            covered = code.address + code.size;
        }
    }
    if (next < known->len)
        g_array_append_vals(functions->known, spans_get(known, next), known->len - next);
}

static Code gap_around(const Functions *functions, const Code *section, uint64_t address)
{
    const BinaryFunction *before = spans_up_to(functions->known, address);
    uint64_t start = before ? MAX(span_end(before), section->address) : section->address;
    uint64_t end = spans_next_start(functions->known, address, section->address + section->size);

    return code_part(section, start, end - start);
}

const BinaryFunction *functions_at(Functions *functions, uint64_t address)
{
    const BinaryFunction *function = spans_holding(functions->known, address);
    const Code *section = function ? NULL : image_code_at(functions->image, address);

    if (!section)
        return function;

    Code gap = gap_around(functions, section, address);
    GArray *spans = g_hash_table_lookup(functions->gaps, GSIZE_TO_POINTER(gap.address));
    if (!spans) {
        spans = gap_split(gap, functions->symbols);
        g_hash_table_insert(functions->gaps, GSIZE_TO_POINTER(gap.address), spans);
    }
    return spans_holding(spans, address);
}

/* ---- Cold parts: what a compiler moved out of functions because it seldom runs ----
 *
 * Two things suggest a pair: the names f and f.cold, and the order of .eh_frame, where a cold part's entry
 * follows its parent's although its code lies elsewhere.
 *
 * The code has to bear the suggestion out. That takes decoding, so it waits until somebody asks. */

typedef struct {
    const BinaryFunction *parent, *part;
    enum { SUGGESTED, PROVEN, REFUTED } state;
} Pair;

/* The length of the parent's name in that of PART, which is f.cold or f.cold.1; otherwise 0. */
static size_t parent_name_length(const BinaryFunction *part)
{
    const char *suffix = part->symbol ? strstr(part->symbol, ".cold") : NULL;

    if (!suffix)
        return 0;

    const char *rest = suffix + strlen(".cold");
    return rest[strspn(rest, ".0123456789")] ? 0 : (size_t)(suffix - part->symbol);
}

static bool is_paired(const Functions *functions, const BinaryFunction *span)
{
    return g_hash_table_contains(functions->by_part, span) ||
           g_hash_table_contains(functions->by_parent, span);
}

static void suggest(Functions *functions, const BinaryFunction *parent, const BinaryFunction *part)
{
    if (!parent || parent == part || parent_name_length(parent) > 0 || is_paired(functions, part) ||
        g_hash_table_contains(functions->by_parent, parent))
        return;

    Pair *pair = g_memdup2(&(Pair){parent, part, SUGGESTED}, sizeof(Pair));
    g_hash_table_insert(functions->by_part, (void *)part, pair);
    g_hash_table_insert(functions->by_parent, (void *)parent, pair);
}

static void suggest_by_order(Functions *functions)
{
    const GArray *parts = functions->known;
    const BinaryFunction *previous = NULL;
    EhEntry entry;

    for (size_t position = 0; eh_frame_next(&functions->image->unwind, &position, &entry);) {
        const bool follows =
            previous && previous != spans_get(parts, parts->len - 1) && previous[1].address == entry.start;
        const BinaryFunction *part = follows ? previous + 1 : spans_starting_at(parts, entry.start);

        if (part && previous && (part->symbol ? parent_name_length(part) > 0 : part != previous + 1))
            suggest(functions, previous, part);
        previous = part;
    }
}

/* For code without unwind data. */
static void suggest_by_name(Functions *functions)
{
    const GArray *parts = functions->known;
    g_autoptr(GHashTable) orphans = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    ARRAY_FOR_EACH(BinaryFunction, part, parts) {
        size_t length = parent_name_length(part);

        if (length > 0 && !is_paired(functions, part))
            g_hash_table_insert(orphans, g_strndup(part->symbol, length), part);
    }
    for (unsigned i = 0; g_hash_table_size(orphans) > 0 && i < parts->len; i++) {
        const BinaryFunction *parent = spans_get(parts, i);
        const BinaryFunction *part = parent->symbol ? g_hash_table_lookup(orphans, parent->symbol) : NULL;

        if (part)
            suggest(functions, parent, part);
    }
}

/* Whether FROM has a jump to an address of TO, its first SKIPPED bytes aside. */
static bool jumps_into(const Image *image, const BinaryFunction *from, const BinaryFunction *to,
                       uint64_t skipped)
{
    return image->isa->jumps_between(image_code_of(image, from), to->address + skipped, span_end(to));
}

/* A jump alone may be a tail call. But that goes to a function's first byte, and leaves no frame behind. */
static bool is_borne_out(const Image *image, const BinaryFunction *parent, const BinaryFunction *part)
{
    if (parent_name_length(part) > 0 || image_has_frame_at(image, part->address))
        return jumps_into(image, parent, part, 0);
    return jumps_into(image, parent, part, 1) ||
           (jumps_into(image, part, parent, 1) && jumps_into(image, parent, part, 0));
}

static bool is_proven(const Functions *functions, Pair *pair)
{
    if (pair && pair->state == SUGGESTED)
        pair->state = is_borne_out(functions->image, pair->parent, pair->part) ? PROVEN : REFUTED;
    return pair && pair->state == PROVEN;
}

/* The entry after a cold part's lies elsewhere too, so suggestions come in chains. A pair gives way to the
 * one before it. */
static bool holds(const Functions *functions, Pair *pair)
{
    return pair && !is_proven(functions, g_hash_table_lookup(functions->by_part, pair->parent)) &&
           is_proven(functions, pair);
}

const BinaryFunction *functions_cold_part(Functions *functions, const BinaryFunction *function)
{
    Pair *pair = g_hash_table_lookup(functions->by_parent, function);

    return holds(functions, pair) ? pair->part : NULL;
}

const BinaryFunction *functions_parent_of(Functions *functions, const BinaryFunction *part)
{
    Pair *pair = g_hash_table_lookup(functions->by_part, part);

    return holds(functions, pair) ? pair->parent : NULL;
}

/* ---- The whole ---- */

Functions *functions_new(const Image *image, const GArray *symbols, const Plt *plt, GStringChunk *names)
{
    Functions *functions = g_new0(Functions, 1);
    g_autoptr(GArray) stubs = stub_spans(plt, names);
    g_autoptr(GArray) unwound = unwind_spans(image, symbols);

    functions->image = image;
    functions->symbols = symbols;
    functions->known = spans_new();
    functions->gaps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    functions->by_part = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    functions->by_parent = g_hash_table_new(NULL, NULL);
    fill(functions, stubs);
    fill(functions, symbols);
    fill(functions, unwound);
    suggest_by_order(functions);
    suggest_by_name(functions);
    return functions;
}

void functions_free(Functions *functions)
{
    g_array_unref(functions->known);
    g_hash_table_unref(functions->gaps);
    g_hash_table_unref(functions->by_parent);
    g_hash_table_unref(functions->by_part);
    g_free(functions);
}
