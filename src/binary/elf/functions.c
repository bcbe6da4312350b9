/* Bounds come from the best source that has them: the PLT, the sizes of symbols, then .eh_frame.
 *
 * What is left are gaps. They can be megabytes of assembly, so each is decoded when it is first asked about.
 */
#include "binary/elf/functions.h"

#include "binary/elf/image.h"
#include "binary/elf/spans.h"
#include "binary/elf/symbols.h"
#include "binary/instruction.h"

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
        split_stretch(spans, code_part(&gap, start, next - start), symbols_name_at(symbols, start));
    }
    return spans;
}

/* ---- The division of all code ---- */

struct Functions {
    const Image *image;
    const GArray *symbols;
    GArray *known;    /* spans, sorted and disjoint */
    GHashTable *gaps; /* from a gap's address to its spans */
};

static GArray *stub_spans(const Plt *plt, GStringChunk *names)
{
    GArray *spans = spans_new();

    for (unsigned i = 0; i < plt->stubs->len; i++) {
        const BinaryFunction *stub = spans_get(plt->stubs, i);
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
        const char *name = symbols_name_at(symbols, entry.start);

        /* A trampoline's entry starts a byte early, for unwinders that look up the byte before a return. */
        if (!name && entry.signal_frame)
            name = symbols_name_at(symbols, entry.start + 1);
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
    for (unsigned i = 0; i < candidates->len; i++) {
        const BinaryFunction *span = spans_get(candidates, i);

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

Functions *functions_new(const Image *image, const GArray *symbols, const Plt *plt, GStringChunk *names)
{
    Functions *functions = g_new0(Functions, 1);
    g_autoptr(GArray) stubs = stub_spans(plt, names);
    g_autoptr(GArray) unwound = unwind_spans(image, symbols);

    functions->image = image;
    functions->symbols = symbols;
    functions->known = spans_new();
    functions->gaps = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    fill(functions, stubs);
    fill(functions, symbols);
    fill(functions, unwound);
    return functions;
}

void functions_free(Functions *functions)
{
    if (!functions)
        return;
    g_array_unref(functions->known);
    g_hash_table_unref(functions->gaps);
    g_free(functions);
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

const GArray *functions_described(const Functions *functions)
{
    return functions->known;
}
