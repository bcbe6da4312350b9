#include "replay/x86/stub.h"

#include <string.h>

#include "replay/space.h"

/* ---- What an instruction does ---- */

static uint64_t register_bit(ZydisRegister name)
{
    switch (ZydisRegisterGetClass(name)) {
    case ZYDIS_REGCLASS_XMM:
    case ZYDIS_REGCLASS_YMM:
    case ZYDIS_REGCLASS_ZMM:
        return UINT64_C(1) << (FIRST_VECTOR + ZydisRegisterGetId(name));
    case ZYDIS_REGCLASS_MASK:
        return UINT64_C(1) << (FIRST_MASK + ZydisRegisterGetId(name));
    case ZYDIS_REGCLASS_FLAGS:
        return UINT64_C(1) << FLAGS_BIT;
    default:
        break;
    }

    const int8_t number = register_number(name);

    return number < 0 || number == RSP ? 0 : 1u << number;
}

/* Whether the mnemonic, without the v of AVX, begins with one of the words of PREFIXES. */
static bool is_named(const Decoded *decoded, const char *prefixes)
{
    const char *name = ZydisMnemonicGetString(decoded->is.mnemonic);

    name += *name == 'v';
    for (size_t length; (length = strcspn(prefixes, " ")); prefixes += length + (prefixes[length] == ' '))
        if (strncmp(name, prefixes, length) == 0)
            return true;
    return false;
}

static bool is_fused(const Decoded *decoded)
{
    return is_named(decoded, "fmadd fmsub fnmadd fnmsub");
}

static OperationKind kind_of(const Decoded *decoded, bool is_float)
{
    if (is_named(decoded, "mov push kmov cdqe") || decoded->is.mnemonic == ZYDIS_MNEMONIC_POP)
        return KIND_MOVE;
    if (is_named(decoded, "add sub inc dec lea padd psub adc") || is_fused(decoded))
        return is_float ? KIND_SUM : KIND_INTEGER_SUM;
    if (is_named(decoded, "mul imul pmul"))
        return KIND_PRODUCT;
    if (is_named(decoded,
                 "min max pmin pmax cmov cmp comis ucomis pcmp blend pblend and or xor pand por pxor"))
        return KIND_SELECT;
    return KIND_OTHER;
}

static void describe_access(const Decoded *decoded, const ZydisDecodedOperand *operand, Operation *operation,
                            Stub *stub)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    const uint64_t registers = register_bit(memory->base) | register_bit(memory->index);

    if (memory->type == ZYDIS_MEMOP_TYPE_AGEN) {
        operation->reads |= registers;
        return;
    }
    operation->address_reads |= registers;
    if (is_named(decoded, "prefetch"))
        return;
    if (operation->size) { /* a second operand in memory */
        operation->is_opaque |= operation->flow == FLOW_ON;
        return;
    }
    operation->size = MAX(operand->size / 8, 1);
    operation->loads = operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
    operation->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
    operation->is_opaque = decoded->is.meta.category == ZYDIS_CATEGORY_STRINGOP;
    operation->on_stack = memory->base == ZYDIS_REGISTER_RSP;
    operation->is_implicit = operation->on_stack && operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN;

    stub->base = register_number(memory->base);
    stub->index = register_number(memory->index);
    stub->scale = memory->scale;
    stub->displacement = operation->is_implicit && operation->stores ? -operation->size : memory->disp.value;
    if (memory->base == ZYDIS_REGISTER_RIP)
        stub->displacement += operation->address + operation->length;
    stub->is_thread_local = memory->segment == ZYDIS_REGISTER_FS;
    stub->has_short_address = decoded->is.address_width == 32;
}

static void describe_registers(const Decoded *decoded, Operation *operation)
{
    uint64_t sources[ZYDIS_MAX_OPERAND_COUNT] = {0}; /* in the order of the manual, without a mask */
    int count = 0;

    for (int i = 0; i < decoded->is.operand_count; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];
        const uint64_t bit =
            operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? register_bit(operand->reg.value) : 0;
        const bool merges = operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE && bit != UINT64_C(1)
                                                                                            << FLAGS_BIT;

        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
            operation->writes |= bit;
        if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ || merges) {
            operation->reads |= bit;
            if (operand->encoding != ZYDIS_OPERAND_ENCODING_MASK)
                sources[count++] = bit;
        }
    }
    /* The idioms for zero and for all ones wait for nothing. */
    if (count == 2 && sources[0] && sources[0] == sources[1] &&
        is_named(decoded, "xor pxor sub psub pcmpeq kxor kxnor"))
        operation->reads = 0;
    if (is_fused(decoded)) {
        const char *order = strpbrk(ZydisMnemonicGetString(decoded->is.mnemonic), "12");

        if (order)
            operation->factor_reads = sources[order[0] - '1'] | sources[order[1] - '1'];
    }
}

static OperationFlow flow_of(const Decoded *decoded)
{
    switch (decoded->is.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        return FLOW_BRANCH;
    case ZYDIS_CATEGORY_UNCOND_BR:
        return FLOW_JUMP;
    case ZYDIS_CATEGORY_CALL:
        return FLOW_CALL;
    case ZYDIS_CATEGORY_RET:
        return FLOW_RETURN;
    default:
        return FLOW_ON;
    }
}

static void describe(const Decoded *decoded, Operation *operation, Stub *stub)
{
    const ZydisDecodedOperand *first = &decoded->operands[0];

    operation->length = decoded->is.length;
    operation->flow = flow_of(decoded);
    if (decoded->is.mnemonic == ZYDIS_MNEMONIC_NOP)
        return;
    operation->is_float = first->element_type == ZYDIS_ELEMENT_TYPE_FLOAT32 ||
                          first->element_type == ZYDIS_ELEMENT_TYPE_FLOAT64;
    operation->kind = kind_of(decoded, operation->is_float);
    operation->divides = is_named(decoded, "div idiv sqrt fdiv fsqrt");
    describe_registers(decoded, operation);
    for (int i = 0; i < decoded->is.operand_count; i++)
        if (decoded->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            describe_access(decoded, &decoded->operands[i], operation, stub);
    operation->is_locked = decoded->is.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                           (decoded->is.mnemonic == ZYDIS_MNEMONIC_XCHG && operation->size);

    if (operation->flow == FLOW_ON || operation->flow == FLOW_RETURN)
        return;
    if (first->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
        operation->target = operation->address + operation->length + first->imm.value.s;
    else if (first->type == ZYDIS_OPERAND_TYPE_REGISTER)
        stub->target_register = register_number(first->reg.value);
}

/* ---- Its copy ---- */

uint8_t *put_far_jump(uint8_t *code, const void *target)
{
    static const uint8_t JUMP_THROUGH_NEXT[] = {0xff, 0x25, 0, 0, 0, 0};

    return mempcpy(mempcpy(code, JUMP_THROUGH_NEXT, sizeof JUMP_THROUGH_NEXT), &target, sizeof target);
}

/* Makes an operand that is relative to rip relative to a register that the instruction does not use. */
static bool replace_rip(const Decoded *decoded, const Operation *operation, uint8_t *code, Stub *stub)
{
    static const uint8_t CANDIDATES[] = {RSI, RDI, RBP, RBX};
    enum { BASE_AND_DISP32 = 0x80, REG_FIELD = 0x38 };
    uint8_t *modrm = code + decoded->is.raw.modrm.offset;

    for (size_t i = 0; i < sizeof CANDIDATES; i++) {
        Decoded copy;

        *modrm = BASE_AND_DISP32 | (*modrm & REG_FIELD) | CANDIDATES[i];
        if (!decode_with_operands(code, operation->length, &copy.is, copy.operands))
            return false;
        for (int j = 0; j < copy.is.operand_count_visible;
             j++) /* a prefix may have made it one of r8 to r15 */
            if (copy.operands[j].type == ZYDIS_OPERAND_TYPE_MEMORY)
                stub->stand_in = register_number(copy.operands[j].mem.base);
        if (stub->stand_in != NO_REGISTER && !((operation->reads | operation->writes) >> stub->stand_in & 1))
            return true;
    }
    return false;
}

static bool add_lanes(const Decoded *decoded, ZydisRegister indices, uint8_t *code, Operation *operation,
                      Stub *stub)
{
    const int size = ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, indices) / 8;
    const ZydisEncoderOperand to = {.type = ZYDIS_OPERAND_TYPE_MEMORY,
                                    .mem = {.base = ZYDIS_REGISTER_RAX, .size = size}},
                              from = {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = indices},
                              no_mask = {.type = ZYDIS_OPERAND_TYPE_REGISTER, .reg.value = ZYDIS_REGISTER_K0};
    const bool is_evex = decoded->is.encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX;
    const ZydisEncoderRequest store = {.mnemonic = ZYDIS_MNEMONIC_VMOVUPS,
                                       .operand_count = 2 + is_evex,
                                       .operands = {to, is_evex ? no_mask : from, from}};
    ZyanUSize length = ZYDIS_MAX_INSTRUCTION_LENGTH;

    if (!ZYAN_SUCCESS(ZydisEncoderEncodeInstruction(&store, code, &length)))
        return false;
    put_far_jump(code + length, guest_return);
    stub->store_indices = code;
    stub->has_long_indices = decoded->is.opcode & 1;
    operation->lanes =
        decoded->is.avx.vector_length / 8 / MAX(operation->size, stub->has_long_indices ? 8 : 4);
    return true;
}

static bool is_in_parent(const Nest *nest, uint64_t address)
{
    const NestBlock *block = nest_block_at(nest, address);

    return block && block->level == 1;
}

bool stub_make(const Nest *nest, uint64_t address, uint8_t *code, Operation *operation, Stub *stub)
{
    const NestBlock *block = nest_block_at(nest, address);
    const uint64_t available = MIN(space_code_at(address), ZYDIS_MAX_INSTRUCTION_LENGTH);
    Decoded decoded;

    if (!available ||
        !decode_with_operands((const uint8_t *)address, available, &decoded.is, decoded.operands) ||
        decoded.is.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR)
        return false;
    *operation = (Operation){
        .address = address, .level = block ? block->level : OUTSIDE, .is_nested = block && block->is_nested};
    *stub = (Stub){.code = code,
                   .base = NO_REGISTER,
                   .index = NO_REGISTER,
                   .stand_in = NO_REGISTER,
                   .target_register = NO_REGISTER};
    describe(&decoded, operation, stub);

    uint8_t *end = put_far_jump(mempcpy(code, (const void *)address, operation->length), guest_return);

    for (int i = 0; i < decoded.is.operand_count; i++)
        if (decoded.operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
            decoded.operands[i].mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            return add_lanes(&decoded, decoded.operands[i].mem.index, end, operation, stub);
    if (operation->flow == FLOW_BRANCH) {
        const uint32_t distance = FAR_JUMP_SIZE;

        memcpy(code + decoded.is.raw.imm[0].offset, &distance, decoded.is.raw.imm[0].size / 8);
        put_far_jump(end, guest_return_taken);
        if (operation->level == 0 && is_in_parent(nest, operation->target))
            stub->exit = EXIT_TAKEN;
        else if (operation->level == 0 && is_in_parent(nest, address + operation->length))
            stub->exit = EXIT_NOT_TAKEN;
    }
    return operation->flow != FLOW_ON || !(decoded.is.attributes & ZYDIS_ATTRIB_IS_RELATIVE) ||
           replace_rip(&decoded, operation, code, stub);
}
