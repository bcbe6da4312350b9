#include "count/pointers.h"
#include "binary/effect.h"
#include "binary/flow/noreturn.h"
#include "binary/private.h"
#include "binary/x86/decoder.h"

enum { MOST_STEPS = 250, MOST_PATHS = 48, MOST_SLOTS = 4, DEEPEST_CALL = 3 };

enum {
    FIRST = 1 << RDI,
    SECOND = 1 << RSI,
    THIRD = 1 << RDX,
    ARGUMENTS = FIRST | SECOND | THIRD | 1 << RCX | 1 << R8 | 1 << R9,
    CALLEE_SAVED = 1 << RBX | 1 << RBP | 1 << R12 | 1 << R13 | 1 << R14 | 1 << R15,
};

/* Where the pointer is, just before the instruction at ADDRESS. */
typedef struct {
    uint64_t address;
    unsigned registers;
    Operand slots[MOST_SLOTS];
    int slot_count, depth;
    bool has_advanced;
} Path;

typedef struct {
    Binary *binary;
    Path paths[MOST_PATHS];
    int path_count, steps;
    PointerUse use;
    GArray *derivations; /* if the pointer is to data */
} Search;

/* The arguments through which a library's function reads or writes bytes. */
static unsigned buffers_of(const char *name)
{
    static const struct {
        const char *pattern;
        unsigned buffers;
    } functions[] = {
        {"*memcpy*", FIRST | SECOND},
        {"*mempcpy*", FIRST | SECOND},
        {"*memmove*", FIRST | SECOND},
        {"*memcmp*", FIRST | SECOND},
        {"bcmp", FIRST | SECOND},
        {"bcopy", FIRST | SECOND},
        {"memchr", FIRST},
        {"memmem", FIRST | THIRD},
        {"fwrite*", FIRST},
        {"write", SECOND},
        {"pwrite*", SECOND},
        {"crc32*", SECOND},
        {"adler32*", SECOND},
        {"*Update", SECOND},
        {"MD5", FIRST},
        {"SHA*", FIRST},
        {"EVP_Digest", FIRST},
        {"XXH*", FIRST | SECOND},
    };
    unsigned buffers = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(functions); i++)
        if (g_pattern_match_simple(functions[i].pattern, name))
            buffers |= functions[i].buffers;
    return buffers;
}

/* ---- One instruction ---- */

static bool is_in_register(const Path *path, int number)
{
    return number != NO_REGISTER && path->registers >> number & 1;
}

static bool is_in(const Path *path, Operand operand)
{
    for (int i = 0; i < path->slot_count; i++)
        if (operand_equal(path->slots[i], operand))
            return true;
    return operand.kind == OPERAND_REGISTER && is_in_register(path, operand.base);
}

/* Checks of a call's type read what lies before a function, and that is never patched. */
static bool points_through(const Path *path, Operand operand)
{
    return operand.kind == OPERAND_MEMORY && (operand.offset >= 0 || path->has_advanced) &&
           (is_in_register(path, operand.base) ||
            (operand.scale <= 1 && is_in_register(path, operand.index)));
}

static bool passes_on(const Path *path, const Effect *effect)
{
    switch (effect->kind) {
    case EFFECT_COPY:
        return effect->source_size >= 4 && is_in(path, effect->source);
    case EFFECT_ADDRESS:
        return is_in_register(path, effect->source.base) || is_in_register(path, effect->source.index);
    case EFFECT_SELECT:
    case EFFECT_ADD:
        return is_in(path, effect->source) || is_in(path, effect->target);
    case EFFECT_COMPARE: /* a subtraction, if it writes */
        return is_in(path, effect->target) && effect->source.kind == OPERAND_CONSTANT;
    default:
        return false;
    }
}

/* Once a slot's address is taken, others may write there. */
static bool reveals_frame(const Effect *effect)
{
    if (effect->kind == EFFECT_ADDRESS)
        return effect->source.base == RSP || effect->source.base == RBP;
    return effect->kind == EFFECT_COPY && operand_equal(effect->source, operand_of_register(RSP));
}

static void forget_overwritten(Path *path, const Effect *effect)
{
    const uint64_t size = (uint64_t)MAX(effect->source_size, 1);
    int kept = 0;

    for (int i = 0; i < path->slot_count && !reveals_frame(effect); i++) {
        Operand slot = path->slots[i];
        const bool is_stored = effect->stores && effect->target.base == slot.base &&
                               (uint64_t)(slot.offset - effect->target.offset) < size;

        slot.offset -= slot.base == RSP ? effect->stack_change : 0;
        if (!is_stored && !(effect->written >> slot.base & 1))
            path->slots[kept++] = slot;
    }
    path->slot_count = kept;
    path->registers &= ~(unsigned)effect->written;
}

static void put_in(Path *path, Operand operand)
{
    if (operand.kind == OPERAND_REGISTER && operand.base >= 0)
        path->registers |= 1u << operand.base;
    else if (operand_is_local(operand) && path->slot_count < MOST_SLOTS && !is_in(path, operand))
        path->slots[path->slot_count++] = operand;
}

/* C++ tells a virtual member by the lowest bit of its pointer, and then uses that as an offset. */
static bool tests_lowest_bit(const Effect *effect)
{
    return (effect->kind == EFFECT_AND || effect->kind == EFFECT_OTHER) &&
           effect->source.kind == OPERAND_CONSTANT && effect->source.offset == 1;
}

static bool loads_word(const Effect *effect)
{
    return effect->kind == EFFECT_COPY && effect->source_size == sizeof(uint64_t);
}

static Effect effect_at(const Binary *binary, const Instruction *instruction)
{
    return effect_of(image_code_between(binary->image, instruction->address, instruction->end));
}

/* Returns whether the path goes on. */
static bool follow_data(Search *search, Path *path, const Instruction *instruction)
{
    const Effect effect = effect_at(search->binary, instruction);
    const bool is_passed_on = passes_on(path, &effect);

    /* Code cannot be written, so the program never takes this path. If it makes code writable, the agent sees
     * it. */
    if (effect.stores && points_through(path, effect.target))
        return false;
    if (search->derivations && !path->has_advanced && loads_word(&effect) &&
        points_through(path, effect.source))
        g_array_append_vals(search->derivations,
                            &(Derivation){instruction->address, false, effect.source.index != NO_REGISTER,
                                          effect.source.offset},
                            1);
    if (!search->derivations && effect.kind != EFFECT_ADDRESS &&
        (points_through(path, effect.source) || points_through(path, effect.target)))
        search->use = POINTER_READ;
    if (tests_lowest_bit(&effect) && is_in(path, effect.target))
        return false;
    forget_overwritten(path, &effect);
    path->has_advanced |= is_passed_on && effect.kind != EFFECT_COPY && effect.kind != EFFECT_SELECT;
    if (is_passed_on)
        put_in(path, effect.target);
    return true;
}

/* ---- Paths ---- */

static void add_path(Search *search, Path path, uint64_t address)
{
    path.address = address;
    for (int i = 0; i < search->path_count; i++)
        if (search->paths[i].address == address && !(path.registers & ~search->paths[i].registers))
            return;
    if (address && search->path_count < MOST_PATHS && (path.registers || path.slot_count))
        search->paths[search->path_count++] = path;
}

static bool is_lookup(const Plt *plt, const Instruction *call)
{
    const char *name =
        call->slot ? spans_name_at(plt->slots, call->slot) : spans_name_at(plt->stubs, call->target);

    return call->kind == INSTRUCTION_CALL && name &&
           (g_str_has_prefix(name, "dlsym") || g_str_has_prefix(name, "dlvsym"));
}

/* A call through the PLT comes here twice: for the stub, and for the stub's jump. */
static void follow_call(Search *search, const Path *path, const Instruction *call)
{
    const Plt *plt = &search->binary->plt;
    const Path inside = {.registers = path->registers & ARGUMENTS, .depth = path->depth + !call->slot};
    const char *name = inside.registers && call->slot ? spans_name_at(plt->slots, call->slot) : NULL;

    if (search->derivations && inside.registers & SECOND && is_lookup(plt, call))
        g_array_append_vals(search->derivations, &(Derivation){call->address, true}, 1);
    else if (name && inside.registers & buffers_of(name))
        search->use = POINTER_READ;
    else if (name && inside.registers & FIRST && strcmp(name, "dl_iterate_phdr") == 0)
        search->use = POINTER_GETS_HEADERS;
    else if (name)
        add_path(search, inside,
                 GPOINTER_TO_SIZE(g_hash_table_lookup(plt->definitions, GSIZE_TO_POINTER(call->slot))));
    else if (inside.depth <= DEEPEST_CALL)
        add_path(search, inside, call->target);
}

/* Of another file's function, only the padding after its call may tell. */
static bool may_return(Binary *binary, const Instruction *call)
{
    Code rest = image_code_between(binary->image, call->end, UINT64_MAX);
    Instruction next;

    return instruction_next(&rest, &next) && next.kind != INSTRUCTION_PADDING && !noreturn_call(binary, call);
}

static bool follow_instruction(Search *search, Path *path, const Instruction *instruction)
{
    switch (instruction->kind) {
    case INSTRUCTION_PADDING:
        return true;
    case INSTRUCTION_OTHER:
    case INSTRUCTION_TAKE_ADDRESS:
        return follow_data(search, path, instruction);
    case INSTRUCTION_CALL:
        follow_call(search, path, instruction);
        path->registers &= CALLEE_SAVED;
        return (path->registers || path->slot_count) && may_return(search->binary, instruction);
    case INSTRUCTION_JUMP:
    case INSTRUCTION_BRANCH:
        if (instruction->slot)
            follow_call(search, path, instruction);
        else
            add_path(search, *path, instruction->target);
        return instruction->kind == INSTRUCTION_BRANCH;
    default:
        return false;
    }
}

static Code rest_of_function(Binary *binary, uint64_t address)
{
    const BinaryFunction *part = binary_part_at(binary, address);

    return part ? image_code_between(binary->image, address, span_end(part)) : (Code){0};
}

static void follow_path(Search *search, Path path)
{
    Code code = rest_of_function(search->binary, path.address);
    Instruction instruction;

    while (!search->use && (path.registers || path.slot_count) && search->steps++ < MOST_STEPS &&
           instruction_next(&code, &instruction) && follow_instruction(search, &path, &instruction))
        continue;
}

static PointerUse follow(Binary *binary, uint64_t site, uint64_t address, GArray *derivations)
{
    Search search = {binary, .derivations = derivations};
    Code code = rest_of_function(binary, site);
    Instruction first;
    Path path = {0};

    if (!instruction_next(&code, &first))
        return POINTER_HARMLESS;

    const Effect effect = effect_at(binary, &first);
    const bool is_indexed = effect.kind != EFFECT_ADDRESS && effect.source.kind == OPERAND_MEMORY &&
                            (uint64_t)effect.source.offset == address;

    /* In a file that has a fixed address. With wider elements, it is rather an array's offset that looks
     * alike.
     */
    if (is_indexed && derivations && loads_word(&effect))
        g_array_append_vals(derivations, &(Derivation){site, false, true}, 1);
    if (is_indexed)
        return effect.source_size == 1 ? POINTER_READ : POINTER_HARMLESS;
    if (first.kind == INSTRUCTION_CALL)
        path.registers = 1 << RAX;
    else if (effect.kind == EFFECT_COPY || effect.kind == EFFECT_ADDRESS)
        put_in(&path, effect.target);
    add_path(&search, path, first.end);
    for (int i = 0; i < search.path_count; i++)
        follow_path(&search, search.paths[i]);
    return search.use;
}

PointerUse pointer_follow(Binary *binary, uint64_t site, uint64_t address)
{
    return follow(binary, site, address, NULL);
}

GArray *pointer_derivations(Binary *binary, uint64_t site, uint64_t address)
{
    GArray *derivations = g_array_new(FALSE, FALSE, sizeof(Derivation));

    follow(binary, site, address, derivations);
    return derivations;
}

/* ---- Program headers ---- */

static bool is_header_flags(Operand operand)
{
    return operand.kind == OPERAND_MEMORY && !operand_is_local(operand) &&
           operand.offset == offsetof(Elf64_Phdr, p_flags);
}

/* A compiler may test the type and the flags as one word. */
static bool is_type_and_flags(Operand operand)
{
    return operand.kind == OPERAND_CONSTANT && (uint32_t)operand.offset == PT_LOAD &&
           (operand.offset >> 32 & ~PF_R) == PF_X;
}

bool pointer_seeks_code(Binary *binary, const BinaryFunction *function)
{
    Code code = rest_of_function(binary, function->address);
    Path flags = {0};

    for (Instruction instruction; instruction_next(&code, &instruction);) {
        const Effect effect = effect_at(binary, &instruction);

        if (is_type_and_flags(effect.source))
            return true;
        if ((is_header_flags(effect.target) || is_in(&flags, effect.target)) && effect.kind != EFFECT_COPY &&
            effect.source.kind == OPERAND_CONSTANT &&
            (tests_lowest_bit(&effect) || effect.source.offset == (PF_R | PF_X)))
            return true;
        forget_overwritten(&flags, &effect);
        if (effect.kind == EFFECT_COPY && is_header_flags(effect.source))
            put_in(&flags, effect.target);
    }
    return false;
}
