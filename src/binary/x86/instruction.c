#include "binary/x86/decoder.h"
#include "binary/x86/scan.h"

static InstructionKind kind_of(const ZydisDecodedInstruction *decoded, const uint8_t *bytes)
{
    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_INT3:
        return INSTRUCTION_PADDING;
    case ZYDIS_MNEMONIC_ADD:
        return bytes[0] == 0 && bytes[1] == 0 ? INSTRUCTION_PADDING : INSTRUCTION_OTHER;
    case ZYDIS_MNEMONIC_CALL:
        return INSTRUCTION_CALL;
    case ZYDIS_MNEMONIC_JMP:
        return INSTRUCTION_JUMP;
    case ZYDIS_MNEMONIC_RET:
        return INSTRUCTION_RETURN;
    case ZYDIS_MNEMONIC_UD0:
    case ZYDIS_MNEMONIC_UD1:
    case ZYDIS_MNEMONIC_UD2:
    case ZYDIS_MNEMONIC_HLT:
        return INSTRUCTION_TRAP;
    case ZYDIS_MNEMONIC_LEA:
        return INSTRUCTION_TAKE_ADDRESS;
    default:
        return decoded->raw.imm[0].is_relative ? INSTRUCTION_BRANCH : INSTRUCTION_OTHER;
    }
}

typedef struct {
    uint64_t form;
    InstructionKind kind;
} KnownKind;

/* Of an instruction that is newer than Zydis. */
static InstructionKind scanned_kind(const Scan *scan)
{
    if (!scan->is_extended)
        return INSTRUCTION_INVALID;
    switch (scan->kind) {
    case SCAN_CALL:
        return INSTRUCTION_CALL;
    case SCAN_JUMP:
        return INSTRUCTION_JUMP;
    case SCAN_TAKE_ADDRESS:
        return INSTRUCTION_TAKE_ADDRESS;
    default:
        return INSTRUCTION_OTHER;
    }
}

/* The scan knows the rest. Bytes of whose size the two disagree are taken for no instruction. */
static InstructionKind decode_kind(const Code *code, const Scan *scan)
{
    ZydisDecoder decoder = decoder_new();
    ZydisDecodedInstruction decoded;

    ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MINIMAL, ZYAN_TRUE);
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, code->bytes, code->size, &decoded)))
        return scanned_kind(scan);
    return decoded.length == scan->size ? kind_of(&decoded, code->bytes) : INSTRUCTION_INVALID;
}

/* An instruction's kind follows from its form. Returns its size. */
static uint64_t decode(const Code *code, Instruction *instruction)
{
    static GPrivate kinds = G_PRIVATE_INIT(g_free);
    Scan scan;

    scan_instruction(code, code->address, &scan);

    KnownKind *known = scan_memo(&kinds, sizeof *known, &scan);
    InstructionKind kind = scan.form && known->form == scan.form ? known->kind : decode_kind(code, &scan);
    if (kind == INSTRUCTION_INVALID)
        scan = (Scan){.size = 1};
    else
        *known = (KnownKind){scan.form, kind};
    *instruction = (Instruction){
        .address = code->address,
        .end = code->address + scan.size,
        .kind = kind,
        .target = kind == INSTRUCTION_TAKE_ADDRESS ? scan.operand : scan.target,
        .slot = kind == INSTRUCTION_CALL || kind == INSTRUCTION_JUMP ? scan.operand : 0,
    };
    return scan.size;
}

/* Looking for the displacement is many times faster than decoding, which only has to confirm a find. */
static bool jumps_between(Code code, uint64_t start, uint64_t end)
{
    enum { JMP_REL32 = 0xe9, JCC_REL32 = 0x80, CONDITION_MASK = 0x0f };

    for (uint64_t size = 1 + sizeof(int32_t); size <= code.size; size++) {
        const uint8_t *opcode = code.bytes + size - sizeof(int32_t) - 1;
        int32_t displacement;
        Instruction jump;

        memcpy(&displacement, opcode + 1, sizeof displacement);

        uint64_t target = code.address + size + (uint64_t)displacement;
        if (target - start < end - start &&
            (*opcode == JMP_REL32 || (*opcode & ~CONDITION_MASK) == JCC_REL32) &&
            instruction_last(code_part(&code, code.address, size), &jump) && jump.target == target)
            return true;
    }
    return false;
}

/* Linkers do not agree on sh_entsize, but on this: a stub has 16 bytes, or 8 if it begins with its jump. */
static Code plt_stub(const Code *section, const Instruction *jump)
{
    enum { SHORT_STUB = 8, LONG_STUB = 16 };
    uint64_t offset = jump->address - section->address;

    if (offset % SHORT_STUB != 0)
        offset -= offset % LONG_STUB;
    return code_part(section, section->address + offset, MIN(section->size - offset, LONG_STUB));
}

const InstructionSet instruction_set_x86 = {
    .longest_instruction = ZYDIS_MAX_INSTRUCTION_LENGTH,
    .decode = decode,
    .jumps_between = jumps_between,
    .plt_stub = plt_stub,
    .effect = x86_effect,
    .take_work = x86_take_work,
    .purpose = x86_purpose,
    .data_flow = x86_data_flow,
    .disassemble = x86_disassemble,
    .find_calls = x86_find_calls,
    .arguments_of_calls = x86_arguments_of_calls,
};
