/* What an instruction's operands tell: why it is there, and where its values come from and go. */
#include "binary/x86/decoder.h"

/* A store by %rbp is no spill: unoptimised code assigns to its variables so. */
static bool is_data(const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return false;
    if (operand->mem.index != ZYDIS_REGISTER_NONE)
        return true;
    if (operand->mem.base == ZYDIS_REGISTER_RBP || operand->mem.base == ZYDIS_REGISTER_RIP)
        return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    return operand->mem.base != ZYDIS_REGISTER_RSP;
}

static bool makes_zero(const ZydisDecodedOperand *operands, int count)
{
    return count >= 2 && operands[count - 1].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[count - 2].type == ZYDIS_OPERAND_TYPE_REGISTER &&
           operands[count - 1].reg.value == operands[count - 2].reg.value;
}

static bool copies_no_data(const ZydisDecodedOperand *operands, int count)
{
    for (int i = 0; i < count; i++)
        if (is_data(&operands[i]))
            return false;
    return true;
}

static bool shuffles(const ZydisDecodedInstruction *decoded, const ZydisDecodedOperand *operands)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CDQE:
    case ZYDIS_MNEMONIC_JMP:
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_POP:
    case ZYDIS_MNEMONIC_PUSH:
    case ZYDIS_MNEMONIC_VZEROUPPER:
        return true;
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_XORPD:
    case ZYDIS_MNEMONIC_VPXOR:
    case ZYDIS_MNEMONIC_VXORPS:
    case ZYDIS_MNEMONIC_VXORPD:
        return makes_zero(operands, decoded->operand_count_visible);
    default:
        return (decoded->meta.category == ZYDIS_CATEGORY_DATAXFER ||
                decoded->meta.category == ZYDIS_CATEGORY_BROADCAST) &&
               copies_no_data(operands, decoded->operand_count_visible);
    }
}

static bool stores(const ZydisDecodedOperand *target)
{
    if (target->type != ZYDIS_OPERAND_TYPE_MEMORY || !(target->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
        return false;
    return target->mem.index != ZYDIS_REGISTER_NONE ||
           (target->mem.base != ZYDIS_REGISTER_RSP && target->mem.base != ZYDIS_REGISTER_RBP);
}

Purpose x86_purpose(const Block *block, uint64_t address)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (!decode_with_operands(block->bytes + (address - block->address), block->end - address, &decoded,
                              operands) ||
        shuffles(&decoded, operands))
        return PURPOSE_SHUFFLE;
    return decoded.operand_count_visible && stores(&operands[0]) ? PURPOSE_STORE : PURPOSE_OTHER;
}

/* The number of the vector register that OPERAND is, at whichever width; or NO_REGISTER. */
static int vector_number(const ZydisDecodedOperand *operand)
{
    const ZydisRegisterClass class = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
                                         ? ZydisRegisterGetClass(operand->reg.value)
                                         : ZYDIS_REGCLASS_INVALID;

    return class >= ZYDIS_REGCLASS_XMM && class <= ZYDIS_REGCLASS_ZMM ? ZydisRegisterGetId(operand->reg.value)
                                                                      : NO_REGISTER;
}

static uint32_t bit_of(ZydisRegister name)
{
    const int8_t number = register_number(name);

    return number == NO_REGISTER || number == RSP ? 0 : 1U << number;
}

/* A whole register that is loaded from a fixed place is a pointer or a spilled value, and no index. */
static bool loads_index(const ZydisDecodedOperand *target, const ZydisDecodedOperand *source)
{
    if (source->type != ZYDIS_OPERAND_TYPE_MEMORY)
        return false;
    if (source->mem.index != ZYDIS_REGISTER_NONE)
        return true;
    return bit_of(source->mem.base) && source->mem.base != ZYDIS_REGISTER_RBP &&
           MIN(target->size, source->size) < 64;
}

static void note_slot(DataFlow *flow, const ZydisDecodedOperand *operand)
{
    if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY || operand->mem.type != ZYDIS_MEMOP_TYPE_MEM ||
        operand->mem.index != ZYDIS_REGISTER_NONE)
        return;
    flow->slot_base = operand->mem.base == ZYDIS_REGISTER_RSP   ? BASE_STACK_POINTER
                      : operand->mem.base == ZYDIS_REGISTER_RBP ? BASE_FRAME_POINTER
                                                                : BASE_OTHER;
    flow->reads_slot = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    flow->writes_slot = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static bool is_register(const ZydisDecodedOperand *operand, ZydisRegister name)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER && operand->reg.value == name;
}

DataFlow x86_data_flow(Code instruction)
{
    ZydisDecodedInstruction decoded;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    DataFlow flow = {.vector_target = NO_REGISTER};

    if (!decode_with_operands(instruction.bytes, instruction.size, &decoded, operands))
        return flow;
    flow.pauses = decoded.mnemonic == ZYDIS_MNEMONIC_PAUSE;
    for (int i = 0; i < decoded.operand_count_visible; i++)
        note_slot(&flow, &operands[i]);
    if (decoded.operand_count_visible < 2)
        return flow;

    const char *name = ZydisMnemonicGetString(decoded.mnemonic);
    bool reads_target = operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_READ, has_vectors = false;
    uint32_t addressing = 0;

    for (int i = 0; i < decoded.operand_count_visible; i++) {
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            addressing |= bit_of(operands[i].mem.base) | bit_of(operands[i].mem.index);
        has_vectors |= vector_number(&operands[i]) != NO_REGISTER;
        reads_target |= i > 0 && vector_number(&operands[i]) == vector_number(&operands[0]);
    }
    flow.vector_addressing = has_vectors ? addressing : 0;
    if (g_str_has_prefix(name, "mov") && operands[0].type == ZYDIS_OPERAND_TYPE_REGISTER) {
        flow.replaced = bit_of(operands[0].reg.value);
        flow.loads_index = loads_index(&operands[0], &operands[1]);
    }
    if (operands[0].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
        flow.vector_target = vector_number(&operands[0]);
    flow.is_legacy = decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
    flow.is_fused = g_str_has_prefix(name, "vfm") || g_str_has_prefix(name, "vfnm");
    flow.sets_frame = decoded.mnemonic == ZYDIS_MNEMONIC_MOV &&
                      is_register(&operands[0], ZYDIS_REGISTER_RBP) &&
                      is_register(&operands[1], ZYDIS_REGISTER_RSP);
    name += !flow.is_legacy;
    flow.converts = g_str_has_prefix(name, "cvt");
    /* Of the fused ones, only those with this order of operands add to their target. */
    flow.accumulates = flow.is_fused
                           ? strstr(name, "231") != NULL
                           : reads_target && (g_str_has_prefix(name, "add") || g_str_has_prefix(name, "sub"));
    return flow;
}
