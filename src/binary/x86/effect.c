#include "binary/x86/decoder.h"

_Static_assert(NO_REGISTER == -1, "as register_number has it");

static Operand memory_operand(const ZydisDecodedOperandMem *memory, uint64_t end)
{
    Operand value = {OPERAND_MEMORY, register_number(memory->base), register_number(memory->index),
                     (int8_t)memory->scale, .offset = memory->disp.value};

    value.base_role = value.base == RSP   ? BASE_STACK_POINTER
                      : value.base == RBP ? BASE_FRAME_POINTER
                                          : BASE_OTHER;
    if (memory->base == ZYDIS_REGISTER_RIP)
        value.offset = (int64_t)(end + (uint64_t)value.offset);
    return value;
}

static Operand operand_of(const ZydisDecodedOperand *operand, uint64_t end)
{
    switch (operand->type) {
    case ZYDIS_OPERAND_TYPE_REGISTER:
        /* ah and its kin are not the low end of their register. */
        if (register_number(operand->reg.value) == NO_REGISTER ||
            (operand->reg.value >= ZYDIS_REGISTER_AH && operand->reg.value <= ZYDIS_REGISTER_BH))
            return (Operand){OPERAND_NONE};
        return operand_of_register(register_number(operand->reg.value));
    case ZYDIS_OPERAND_TYPE_MEMORY:
        return memory_operand(&operand->mem, end);
    case ZYDIS_OPERAND_TYPE_IMMEDIATE:
        return (Operand){OPERAND_CONSTANT, NO_REGISTER, NO_REGISTER, .offset = operand->imm.value.s};
    default:
        return (Operand){OPERAND_NONE};
    }
}

static EffectKind kind_of(const ZydisDecodedInstruction *decoded)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return EFFECT_COPY;
    case ZYDIS_MNEMONIC_LEA:
        return EFFECT_ADDRESS;
    case ZYDIS_MNEMONIC_CALL:
    case ZYDIS_MNEMONIC_POP:
        return EFFECT_RECEIVE;
    case ZYDIS_MNEMONIC_ADD:
        return EFFECT_ADD;
    case ZYDIS_MNEMONIC_AND:
        return EFFECT_AND;
    case ZYDIS_MNEMONIC_SHL:
        return EFFECT_SHIFT_LEFT;
    case ZYDIS_MNEMONIC_CMP:
    case ZYDIS_MNEMONIC_SUB:
        return EFFECT_COMPARE;
    default:
        return decoded->meta.category == ZYDIS_CATEGORY_CMOV ? EFFECT_SELECT : EFFECT_OTHER;
    }
}

static void note_relations(Effect *effect, ZydisMnemonic mnemonic)
{
    if (mnemonic == ZYDIS_MNEMONIC_JBE)
        effect->if_taken = RELATION_AT_MOST;
    else if (mnemonic == ZYDIS_MNEMONIC_JNBE)
        effect->if_not_taken = RELATION_AT_MOST;
    else if (mnemonic == ZYDIS_MNEMONIC_JB)
        effect->if_taken = RELATION_BELOW;
    else if (mnemonic == ZYDIS_MNEMONIC_JNB)
        effect->if_not_taken = RELATION_BELOW;
}

static int stack_change(const Effect *effect, ZydisMnemonic mnemonic)
{
    if (mnemonic == ZYDIS_MNEMONIC_PUSH || mnemonic == ZYDIS_MNEMONIC_POP)
        return mnemonic == ZYDIS_MNEMONIC_POP ? 8 : -8;
    if (!operand_equal(effect->target, operand_of_register(RSP)) || effect->source.kind != OPERAND_CONSTANT)
        return 0;
    if (mnemonic == ZYDIS_MNEMONIC_SUB)
        return (int)-effect->source.offset;
    return mnemonic == ZYDIS_MNEMONIC_ADD ? (int)effect->source.offset : 0;
}

static void note_writes(Effect *effect, const ZydisDecodedInstruction *decoded,
                        const ZydisDecodedOperand *operands)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;

    for (int i = 0; i < decoded->operand_count; i++) {
        if (!(operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            effect->stores |= i == 0;
        else if (operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
                 register_number(operands[i].reg.value) >= 0)
            effect->written |= 1 << register_number(operands[i].reg.value);
    }
    effect->sets_flags = flags && (flags->modified | flags->set_0 | flags->set_1 | flags->undefined);
    effect->stack_change = stack_change(effect, decoded->mnemonic);
    if (effect->stack_change)
        effect->written &= ~(1 << RSP);

    /* Code reads any other register after a call only if it knows that the callee leaves it alone. */
    if (decoded->mnemonic == ZYDIS_MNEMONIC_CALL) {
        effect->written = 1 << RAX | 1 << RDX;
        effect->sets_flags = true;
    }
}

Effect x86_effect(Code instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    uint64_t end = instruction.address + instruction.size;

    if (!decode_with_operands(instruction.bytes, instruction.size, &decoded, operands))
        return (Effect){.written = UINT16_MAX, .sets_flags = true};

    Effect effect = {kind_of(&decoded)};
    if (decoded.operand_count > 0)
        effect.target = operand_of(&operands[0], end);
    if (decoded.operand_count > 1) {
        effect.source = operand_of(&operands[1], end);
        effect.source_size = operands[1].size / CHAR_BIT;
    }

    /* Zydis extends the sign of a constant beyond the operation's width. */
    if (effect.source.kind == OPERAND_CONSTANT && operands[0].size > 0 && operands[0].size < 64)
        effect.source.offset &= (INT64_C(1) << operands[0].size) - 1;
    if (decoded.mnemonic == ZYDIS_MNEMONIC_XOR && effect.target.kind == OPERAND_REGISTER &&
        operand_equal(effect.target, effect.source)) {
        effect.kind = EFFECT_COPY;
        effect.source = (Operand){OPERAND_CONSTANT, NO_REGISTER, NO_REGISTER};
    }
    effect.extends_sign = decoded.mnemonic == ZYDIS_MNEMONIC_MOVSX ||
                          decoded.mnemonic == ZYDIS_MNEMONIC_MOVSXD ||
                          decoded.mnemonic == ZYDIS_MNEMONIC_CDQE;
    note_relations(&effect, decoded.mnemonic);
    note_writes(&effect, &decoded, operands);
    return effect;
}
