/* One sweep over all code, and a look at symbols and data, fill a bitmap for each use of an address.
 *
 * Data that lies among the code is swept too. What it seems to name adds ways in, which costs a patch or a
 * refusal and is never unsafe. */
#include "count/entrances.h"

#include <string.h>

#include "base/array.h"
#include "binary/flow/labels.h"
#include "binary/flow/landing_pads.h"
#include "binary/native/scan.h"
#include "binary/private.h"

/* Code further than SPAN_LIMIT from the first is never known to be code. No plan reaches that far. */
enum { WORD_BITS = 64, SPAN_LIMIT = 1 << 30 };

typedef struct {
    Entrances *entrances;
    Binary *binary;
    Bitmap instructions;  /* where those begin that were swept */
    Bitmap named;         /* the data whose address the code takes */
    GArray *tables;       /* of uint64_t: those of them that may be jump tables */
    GArray *base_users;   /* of uint64_t */
    GArray *landing_pads; /* of uint64_t */

    /* Of the function at hand. */
    Code parts[2];
    GArray *own_targets; /* of uint64_t */
    bool is_described, computes, jumps_indirectly;
} Sweep;

static Bitmap bitmap_new(uint64_t start, uint64_t end)
{
    uint64_t size = start < end ? MIN(end - start, SPAN_LIMIT) : 0;

    return (Bitmap){start, size, g_new0(uint64_t, size / WORD_BITS + 1)};
}

static inline bool bitmap_covers(const Bitmap *bitmap, uint64_t address)
{
    return address - bitmap->start < bitmap->size;
}

static inline void bitmap_set(Bitmap *bitmap, uint64_t address)
{
    uint64_t bit = address - bitmap->start;

    if (bit < bitmap->size)
        bitmap->words[bit / WORD_BITS] |= UINT64_C(1) << bit % WORD_BITS;
}

static inline bool bitmap_has(const Bitmap *bitmap, uint64_t address)
{
    uint64_t bit = address - bitmap->start;

    return bit < bitmap->size && bitmap->words[bit / WORD_BITS] >> bit % WORD_BITS & 1;
}

uint64_t entrances_next(const Entrances *entrances, Use use, uint64_t start, uint64_t end)
{
    const Bitmap *bitmap = &entrances->uses[use];

    for (uint64_t bit = MAX(start, bitmap->start) - bitmap->start;
         bit < bitmap->size && bitmap->start + bit < end; bit += WORD_BITS - bit % WORD_BITS) {
        uint64_t word = bitmap->words[bit / WORD_BITS] >> bit % WORD_BITS;

        if (word)
            return MIN(bitmap->start + bit + (uint64_t)__builtin_ctzll(word), end);
    }
    return end;
}

static inline void note(Sweep *sweep, Use use, uint64_t address)
{
    bitmap_set(&sweep->entrances->uses[use], address);
}

static inline const Code *own_part(const Sweep *sweep, uint64_t address)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sweep->parts); i++)
        if (address - sweep->parts[i].address < sweep->parts[i].size)
            return &sweep->parts[i];
    return NULL;
}

static void note_target(Sweep *sweep, const Scan *scan)
{
    if (scan->kind == SCAN_CALL && sweep->is_described)
        note(sweep, USE_VOUCHED, scan->target);
    if (scan->kind == SCAN_CALL)
        note(sweep, USE_CALLED, scan->target);
    else if (!own_part(sweep, scan->target))
        note(sweep, USE_ENTERED, scan->target);
    else if (!bitmap_has(&sweep->instructions, scan->target))
        g_array_append_val(sweep->own_targets, scan->target);
}

static void note_operand(Sweep *sweep, const Scan *scan)
{
    if (scan->kind == SCAN_FILLER)
        return;
    note(sweep, scan->kind == SCAN_TAKE_ADDRESS ? USE_TAKEN : USE_READ, scan->operand);
    bitmap_set(&sweep->named, scan->operand);
    if (scan->kind == SCAN_TAKE_ADDRESS)
        g_array_append_val(sweep->tables, scan->operand);
}

static void note_reference(Sweep *sweep, uint64_t site, uint64_t address, bool is_loaded)
{
    if (is_loaded || bitmap_covers(&sweep->named, address) ||
        bitmap_covers(&sweep->instructions, address - 1))
        g_array_append_vals(sweep->entrances->references, &(Reference){site, address, is_loaded}, 1);
}

/* Goes from ADDRESS to the end of PART, or until it falls into step with an earlier sweep. */
static void sweep_from(Sweep *sweep, const Code *part, uint64_t address)
{
    bool is_fixed = sweep->binary->image->is_fixed;
    Scan scan;

    for (; address - part->address < part->size && !bitmap_has(&sweep->instructions, address);
         address += scan.size) {
        bitmap_set(&sweep->instructions, address);
        scan_instruction(part, address, &scan);
        if (scan.target)
            note_target(sweep, &scan);
        else if (scan.kind == SCAN_JUMP)
            sweep->jumps_indirectly = true;
        if (scan.operand)
            note_operand(sweep, &scan);
        if (scan_gets_pointer(&scan))
            note_reference(sweep, address, scan.operand, scan.kind != SCAN_TAKE_ADDRESS);
        for (size_t i = 0; is_fixed && i < G_N_ELEMENTS(scan.numbers); i++) {
            note(sweep, USE_GUESSED, scan.numbers[i]);
            note_reference(sweep, address, scan.numbers[i], false);
        }
        if (scan.uses_counter_base)
            g_array_append_val(sweep->base_users, address);
        if (scan_is_system_call(&scan))
            g_array_append_val(sweep->entrances->system_calls, address);
        sweep->computes = sweep->computes || scan_computes(part, address, &scan);
    }
}

static void note_landing_pads(Sweep *sweep, const BinaryFunction *function, const Code *part)
{
    g_array_set_size(sweep->landing_pads, 0);
    if (!landing_pads_read(sweep->binary->image, part->address, sweep->landing_pads, NULL))
        note(sweep, USE_OBSCURE, function->address);
    for (unsigned i = 0; i < sweep->landing_pads->len; i++)
        note(sweep, USE_ENTERED, g_array_index(sweep->landing_pads, uint64_t, i));
}

static void sweep_function(Sweep *sweep, const BinaryFunction *function)
{
    const BinaryFunction *cold = binary_cold_part(sweep->binary, function);
    unsigned earlier_tables = sweep->tables->len;

    sweep->parts[0] = image_code_of(sweep->binary->image, function);
    sweep->parts[1] = cold ? image_code_of(sweep->binary->image, cold) : (Code){0};
    sweep->is_described =
        function->symbol || bitmap_has(&sweep->entrances->uses[USE_DESCRIBED], function->address);
    sweep->computes = sweep->jumps_indirectly = false;
    g_array_set_size(sweep->own_targets, 0);
    note(sweep, USE_ENTERED, function->address);
    for (size_t i = 0; i < G_N_ELEMENTS(sweep->parts) && sweep->parts[i].size > 0; i++) {
        sweep_from(sweep, &sweep->parts[i], sweep->parts[i].address);
        note_landing_pads(sweep, function, &sweep->parts[i]);
    }

    /* Data in a function puts the sweep out of step, and hides the code to which a jump leads over it. */
    for (unsigned i = 0; i < sweep->own_targets->len; i++) {
        uint64_t target = g_array_index(sweep->own_targets, uint64_t, i);

        if (bitmap_covers(&sweep->instructions, target) && !bitmap_has(&sweep->instructions, target))
            sweep_from(sweep, own_part(sweep, target), target);
    }
    if (sweep->computes)
        g_array_append_val(sweep->entrances->arithmetic, function->address);
    if (!sweep->jumps_indirectly)
        g_array_set_size(sweep->tables, earlier_tables);
}

/* A graph knows its own function's tables, but one may also lead into a cold part that passes for another
 * function. A table holds distances from its start, and ends before the next thing that the code names. */
static void note_cases(Sweep *sweep, uint64_t table)
{
    EhBytes bytes = image_bytes_from(sweep->binary->image, table);
    int32_t distance;

    if (image_code_at(sweep->binary->image, table))
        return;
    for (size_t offset = 0; offset + sizeof distance <= bytes.size; offset += sizeof distance) {
        memcpy(&distance, bytes.data + offset, sizeof distance);
        if ((offset > 0 && bitmap_has(&sweep->named, table + offset)) ||
            !bitmap_has(&sweep->instructions, table + (uint64_t)distance))
            return;
        note(sweep, USE_GUESSED, table + (uint64_t)distance);
    }
}

static void note_symbols(Sweep *sweep, uint32_t section_type)
{
    GElf_Shdr header;
    Elf_Data *table = elf_getdata(image_section_of_type(sweep->binary->image, section_type, &header), NULL);
    GElf_Sym symbol;

    for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
        int type = GELF_ST_TYPE(symbol.st_info);

        if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx == SHN_ABS)
            continue;
        if (type == STT_FUNC || type == STT_GNU_IFUNC)
            note(sweep, USE_CALLED, symbol.st_value);
        else if (type == STT_OBJECT)
            note(sweep, USE_READ, symbol.st_value);
    }
}

static void note_descriptions(Sweep *sweep)
{
    const GArray *pointers = labels_in_data(sweep->binary), *symbols = sweep->binary->symbols;
    EhEntry entry;

    ARRAY_FOR_EACH(const Label, pointer, pointers)
        note(sweep, pointer->is_sure ? USE_TAKEN : USE_GUESSED, pointer->address);
    for (unsigned i = 0; symbols && i < symbols->len; i++)
        note(sweep, USE_TAKEN, spans_get(symbols, i)->address);
    for (size_t position = 0; eh_frame_next(&sweep->binary->image->unwind, &position, &entry);) {
        note(sweep, USE_DESCRIBED, entry.start);
        if (!entry.signal_frame)
            note(sweep, USE_CALLED, entry.start);
    }
    note_symbols(sweep, SHT_DYNSYM);
    note_symbols(sweep, SHT_SYMTAB);
}

/* In text, a letter may look like a use of the counter base. So of ADDRESSES only those stay that are known
 * to be instructions. */
static void keep_instructions(const Sweep *sweep, GArray *addresses)
{
    g_autoptr(FlowGraph) graph = NULL;
    g_autofree bool *reached = NULL;
    unsigned kept = 0;

    for (unsigned i = 0; i < addresses->len; i++) {
        uint64_t address = g_array_index(addresses, uint64_t, i);
        const BinaryFunction *function = binary_function_at(sweep->binary, address);

        if (!function || !bitmap_has(&sweep->entrances->uses[USE_CALLED], function->address))
            continue;
        if (!graph || graph->function != function) {
            flow_graph_free(graph);
            g_free(reached);
            graph = flow_graph_new(sweep->binary, function);
            reached = g_new0(bool, graph->block_count);
            flow_reach(graph, graph->entry, reached);
        }

        int block = flow_block_at(graph, address);
        if (block != NO_BLOCK && reached[block])
            g_array_index(addresses, uint64_t, kept++) = address;
    }
    g_array_set_size(addresses, kept);
}

static Bitmap bitmap_of_segments(const Image *image, uint32_t flags)
{
    uint64_t start = UINT64_MAX, end = 0;

    ARRAY_FOR_EACH(const Elf64_Phdr, segment, image->segments) {
        if (segment->p_type == PT_LOAD && (segment->p_flags & flags)) {
            start = MIN(start, segment->p_vaddr);
            end = MAX(end, segment->p_vaddr + MIN(segment->p_filesz, image->size));
        }
    }
    return bitmap_new(start, end);
}

/* The name of one of its options is there even in a stripped file. */
static bool embeds_v8(const Image *image)
{
    static const char OPTION[] = "short_builtin_calls";

    return memmem(image->bytes, image->size, OPTION, strlen(OPTION));
}

/* V8, the JavaScript engine, copies its built-in functions to lie near the code that it generates. They have
 * no unwind entries, and most files have no such function, which spares the search. */
static void note_moved_functions(Sweep *sweep)
{
    const Image *image = sweep->binary->image;
    const GArray *arithmetic = sweep->entrances->arithmetic;
    bool has_v8 = false;

    ARRAY_FOR_EACH(const uint64_t, address, arithmetic) {
        if (bitmap_has(&sweep->entrances->uses[USE_DESCRIBED], *address))
            continue;
        has_v8 = has_v8 || embeds_v8(image);
        if (!has_v8)
            break;
        note(sweep, USE_MOVED, *address);
    }
}

static void list_undescribed(Entrances *entrances, Binary *binary)
{
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
        if (bitmap_has(&entrances->uses[USE_CALLED], function->address) &&
            !bitmap_has(&entrances->uses[USE_DESCRIBED], function->address) &&
            !spans_starting_at(binary->plt.stubs, function->address))
            g_array_append_vals(entrances->undescribed, &function->address, 1);
}

static GArray *addresses_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(uint64_t));
}

Entrances *entrances_new(Binary *binary)
{
    Entrances *entrances = g_new0(Entrances, 1);
    g_autoptr(GArray) tables = addresses_new();
    g_autoptr(GArray) base_users = addresses_new();
    g_autoptr(GArray) own_targets = addresses_new();
    g_autoptr(GArray) landing_pads = addresses_new();
    Sweep sweep = {
        .entrances = entrances,
        .binary = binary,
        .instructions = bitmap_of_segments(binary->image, PF_X),
        .named = bitmap_of_segments(binary->image, PF_R),
        .tables = tables,
        .base_users = base_users,
        .landing_pads = landing_pads,
        .own_targets = own_targets,
    };

    entrances->arithmetic = addresses_new();
    entrances->undescribed = addresses_new();
    entrances->system_calls = addresses_new();
    entrances->references = g_array_new(FALSE, FALSE, sizeof(Reference));
    entrances->file_start = sweep.named.start;
    for (int use = 0; use < USE_COUNT; use++)
        entrances->uses[use] = bitmap_of_segments(binary->image, PF_X);
    binary_part_at(binary, 0); /* reads the symbols */
    note_descriptions(&sweep);
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));)
        sweep_function(&sweep, function);
    for (unsigned i = 0; i < tables->len; i++)
        note_cases(&sweep, g_array_index(tables, uint64_t, i));
    note_moved_functions(&sweep);
    list_undescribed(entrances, binary);
    keep_instructions(&sweep, base_users);
    keep_instructions(&sweep, entrances->system_calls);
    entrances->saw_counter_base = base_users->len > 0;
    g_free(sweep.instructions.words);
    g_free(sweep.named.words);
    return entrances;
}

void entrances_free(Entrances *entrances)
{
    for (int use = 0; use < USE_COUNT; use++)
        g_free(entrances->uses[use].words);
    g_array_unref(entrances->arithmetic);
    g_array_unref(entrances->undescribed);
    g_array_unref(entrances->system_calls);
    g_array_unref(entrances->references);
    g_free(entrances);
}
