/* Passes each question about an instruction to the instruction set of its file, and holds what is the same
 * for all of them. */
#include "binary/instruction_set.h"

#include "arch/host.h"
#include "arch/list.h"

const InstructionSet *instruction_set_of(const Architecture *architecture)
{
#define TRY(folder)                                       \
    extern const Architecture architecture_##folder;      \
    extern const InstructionSet instruction_set_##folder; \
    if (architecture == &architecture_##folder)           \
        return &instruction_set_##folder;

    FOR_EACH_ARCHITECTURE(TRY)
    g_assert_not_reached();
}

static const InstructionSet *or_hosts(const InstructionSet *isa)
{
    return isa ?: instruction_set_of(&HOST_ARCHITECTURE);
}

/* ---- instruction.h ---- */

static void skip(Code *code, uint64_t size)
{
    *code = code_part(code, code->address + size, code->size - size);
}

bool instruction_next(Code *code, Instruction *instruction)
{
    if (code->size == 0)
        return false;
    skip(code, or_hosts(code->isa)->decode(code, instruction));
    return true;
}

void instruction_skip_padding(Code *code)
{
    Code rest = *code;
    Instruction instruction;

    while (instruction_next(&rest, &instruction) && instruction.kind == INSTRUCTION_PADDING)
        *code = rest;
}

/* Instructions of varying length cannot be decoded backwards. But a decoder that starts at a wrong byte falls
 * into step within a few instructions, so a run-up serves as well as the start of a long function. */
bool instruction_last(Code code, Instruction *instruction)
{
    enum { RUN_UP = 512 };
    bool whole = true;

    if (code.size > RUN_UP)
        skip(&code, code.size - RUN_UP);
    if (code.size == 0)
        return false;

    /* An instruction that the end cuts short is invalid, and its tail may look like one that is whole. */
    uint64_t end = code.address + code.size;
    while (instruction_next(&code, instruction))
        if (instruction->kind == INSTRUCTION_INVALID &&
            end - instruction->address < or_hosts(code.isa)->longest_instruction)
            whole = false;
    return whole;
}

/* ---- effect.h ---- */

Effect effect_of(Code instruction)
{
    return or_hosts(instruction.isa)->effect(instruction);
}

bool operand_equal(Operand a, Operand b)
{
    return a.kind != OPERAND_NONE && a.kind == b.kind && a.base == b.base && a.index == b.index &&
           a.scale == b.scale && a.offset == b.offset;
}

bool operand_is_local(Operand operand)
{
    return operand.kind == OPERAND_MEMORY && operand.base_role != BASE_OTHER && operand.index == NO_REGISTER;
}

static bool writes_register(const Effect *effect, int number)
{
    return number != NO_REGISTER && (effect->written >> number & 1);
}

bool operand_rewind(Operand *operand, const Effect *effect)
{
    if (operand->kind != OPERAND_MEMORY)
        return true;
    if (operand->base_role == BASE_STACK_POINTER)
        operand->offset += effect->stack_change;
    return !writes_register(effect, operand->base) && !writes_register(effect, operand->index);
}

bool effect_writes(const Effect *effect, Operand operand)
{
    if (operand.kind == OPERAND_REGISTER)
        return writes_register(effect, operand.base);
    return effect->stores && operand_equal(effect->target, operand);
}

/* ---- work.h ---- */

bool work_next(const Block *block, uint64_t *address, Work *work)
{
    if (*address < block->address || *address >= block->end)
        return false;

    const Work *taken = or_hosts(block->isa)->take_work(block, address);
    if (work)
        *work = *taken;
    return true;
}

Work work_of_block(const Block *block)
{
    Work work = {0};

    for (uint64_t address = block->address; address < block->end;)
        work_add(&work, or_hosts(block->isa)->take_work(block, &address));
    return work;
}

void work_add(Work *sum, const Work *part)
{
    sum->instructions += part->instructions;
    sum->sp_flops += part->sp_flops;
    sum->dp_flops += part->dp_flops;
    sum->sp_vector_flops += part->sp_vector_flops;
    sum->dp_vector_flops += part->dp_vector_flops;
    sum->loads += part->loads;
    sum->stores += part->stores;
    sum->loaded_bytes += part->loaded_bytes;
    sum->stored_bytes += part->stored_bytes;
    sum->vector_bits = MAX(sum->vector_bits, part->vector_bits);
    sum->divisions += part->divisions;
    sum->square_roots += part->square_roots;
    sum->calls += part->calls;
    sum->gathers += part->gathers;
    sum->repeats += part->repeats;
    sum->unknown += part->unknown;
}

Purpose instruction_purpose(const Block *block, uint64_t address)
{
    return or_hosts(block->isa)->purpose(block, address);
}

char *disassemble(Binary *binary, const Block *block, uint64_t address)
{
    return or_hosts(block->isa)->disassemble(binary, block, address);
}
