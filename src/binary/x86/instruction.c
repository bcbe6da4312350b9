#include "binary/x86/instruction.h"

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

static void skip(Code *code, uint64_t size)
{
    *code = (Code){code->address + size, code->size - size, code->bytes + size};
}

bool instruction_next(Code *code, Instruction *instruction)
{
    if (code->size == 0)
        return false;
    skip(code, decode(code, instruction));
    return true;
}

void instruction_skip_padding(Code *code)
{
    Code rest = *code;
    Instruction instruction;

    while (instruction_next(&rest, &instruction) && instruction.kind == INSTRUCTION_PADDING)
        *code = rest;
}

/* x86 cannot be decoded backwards. But a decoder that starts at a wrong byte falls into step within a few
 * instructions, so a run-up serves as well as the start of a long function. */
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
            end - instruction->address < ZYDIS_MAX_INSTRUCTION_LENGTH)
            whole = false;
    return whole;
}

/* Looking for the displacement is many times faster than decoding, which only has to confirm a find. */
bool instruction_jumps_between(Code code, uint64_t start, uint64_t end)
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
            instruction_last((Code){code.address, size, code.bytes}, &jump) && jump.target == target)
            return true;
    }
    return false;
}

/* Linkers do not agree on sh_entsize, but on this: a stub has 16 bytes, or 8 if it begins with its jump. */
Code instruction_plt_stub(const Code *section, const Instruction *jump)
{
    enum { SHORT_STUB = 8, LONG_STUB = 16 };
    uint64_t offset = jump->address - section->address;
    Code stub = *section;

    skip(&stub, offset % SHORT_STUB == 0 ? offset : offset - offset % LONG_STUB);
    stub.size = MIN(stub.size, LONG_STUB);
    return stub;
}
