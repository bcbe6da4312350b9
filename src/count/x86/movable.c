#include "count/x86/movable.h"

#include "binary/x86/decoder.h"
#include "binary/x86/scan.h"

_Static_assert(ALL_FLAGS == (ZYDIS_CPUFLAG_OF | ZYDIS_CPUFLAG_SF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_AF |
                             ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_CF),
               "Flags are Zydis's");

static MoveKind kind_of(const ZydisDecodedInstruction *decoded)
{
    bool is_direct = decoded->raw.imm[0].is_relative;

    switch (decoded->mnemonic) {
    case ZYDIS_MNEMONIC_CALL:
        return MOVE_CALL;
    case ZYDIS_MNEMONIC_RET:
        return MOVE_LEAVE;
    case ZYDIS_MNEMONIC_JMP:
        return is_direct ? MOVE_JUMP : MOVE_LEAVE;
    case ZYDIS_MNEMONIC_JECXZ:
    case ZYDIS_MNEMONIC_JRCXZ:
    case ZYDIS_MNEMONIC_LOOP:
    case ZYDIS_MNEMONIC_LOOPE:
    case ZYDIS_MNEMONIC_LOOPNE:
    case ZYDIS_MNEMONIC_XBEGIN:
        return MOVE_ODD_BRANCH;
    default:
        return is_direct ? MOVE_BRANCH : MOVE_PLAIN;
    }
}

static void note_flags(Movable *movable, const ZydisDecodedInstruction *decoded)
{
    const ZydisAccessedFlags *flags = decoded->cpu_flags;

    movable->reads = flags ? flags->tested & ALL_FLAGS : 0;
    switch (decoded->meta.category) {
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_RET: /* the ABI passes nothing in the flags */
        movable->kills = ALL_FLAGS;
        break;
    case ZYDIS_CATEGORY_SYSCALL:
    case ZYDIS_CATEGORY_INTERRUPT: /* the kernel puts them back */
        movable->reads = ALL_FLAGS;
        break;
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
    case ZYDIS_CATEGORY_STRINGOP: /* a count of zero leaves them as they were */
        break;
    default:
        if (flags)
            movable->kills = (flags->modified | flags->set_0 | flags->set_1 | flags->undefined) & ALL_FLAGS;
    }
}

static bool has_relative_operand(const ZydisDecodedInstruction *decoded)
{
    return (decoded->attributes & ZYDIS_ATTRIB_HAS_MODRM) && decoded->raw.modrm.mod == 0 &&
           decoded->raw.modrm.rm == 5 && decoded->raw.disp.size == 32;
}

static bool decode_in_full(Movable *movable, uint64_t address, const uint8_t *bytes, size_t size)
{
    ZydisDecoder decoder = decoder_new();
    ZydisDecodedInstruction decoded;

    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder, NULL, bytes, size, &decoded)))
        return false;

    uint64_t end = address + decoded.length;
    *movable = (Movable){address, .bytes = bytes, .size = decoded.length, .kind = kind_of(&decoded)};
    note_flags(movable, &decoded);
    if (movable->kind == MOVE_CALL)
        return true;
    if (decoded.raw.imm[0].is_relative) {
        movable->target = end + decoded.raw.imm[0].value.u;
        movable->distance_at = decoded.raw.imm[0].offset;
        movable->condition = decoded.opcode & 0xf;
        /* Intel and AMD disagree on what this prefix does to a jump. */
        return !(decoded.attributes & ZYDIS_ATTRIB_HAS_OPERANDSIZE);
    }
    if (has_relative_operand(&decoded)) {
        movable->target = end + (uint64_t)decoded.raw.disp.value;
        movable->distance_at = decoded.raw.disp.offset;
        if (decoded.address_width != 64)
            return false;
    }
    return decoded.meta.branch_type != ZYDIS_BRANCH_TYPE_FAR;
}

/* Instructions of one form differ only in where they lie and lead. */
bool movable_decode(Movable *movable, uint64_t address, const uint8_t *bytes, size_t size)
{
    static GPrivate movables = G_PRIVATE_INIT(g_free);
    struct {
        uint64_t form;
        Movable movable;
    } * known;
    Scan scan;

    scan_instruction(&(Code){address, size, bytes}, address, &scan);
    known = scan_memo(&movables, sizeof *known, &scan);
    if (!scan.form || known->form != scan.form) {
        if (!decode_in_full(movable, address, bytes, size))
            return false;
        *known = (typeof(*known)){movable->size == scan.size ? scan.form : 0, *movable};
        return true;
    }
    *movable = known->movable;
    movable->address = address;
    movable->bytes = bytes;
    if (movable->distance_at)
        movable->target = scan.target ? scan.target : scan.operand;
    return true;
}

/* `jmp *OPERAND` is ff /4, and `testl $BIT, OPERAND` is f7 /0. */
size_t movable_encode_test(uint8_t *test, const uint8_t *jump, uint32_t bit)
{
    enum {
        NOTRACK = 0x3e,
        REX = 0x40,
        REX_W = 0x08,
        JMP = 0xff,
        TEST = 0xf7,
        EXTENSION = 0x38,
        SIB = 4,
        NO_BASE = 5
    };
    size_t size = 0;

    jump += *jump == NOTRACK;
    if ((*jump & 0xf0) == REX)
        test[size++] = *jump++ & ~REX_W;
    if (*jump++ != JMP)
        return 0;

    const int mode = *jump >> 6, has_sib = mode != 3 && (*jump & 7) == SIB;
    const bool lacks_base = mode == 0 && (jump[has_sib] & 7) == NO_BASE;
    const size_t rest = (size_t)has_sib + (mode == 1) + (mode == 2 || lacks_base ? sizeof(int32_t) : 0);

    if (lacks_base && !has_sib) /* it is relative to %rip */
        return 0;
    test[size++] = TEST;
    test[size++] = *jump++ & ~EXTENSION;
    memcpy(test + size, jump, rest);
    memcpy(test + size + rest, &bit, sizeof bit);
    return size + rest + sizeof bit;
}

/* Two real numbers are compared by a jump on parity, which stands for NaN, and then by one on equality. */
double movable_guess_odds(const uint8_t *bytes, bool is_second)
{
    enum { JE = 0x74, JNE = 0x75, JP = 0x7a, JNP = 0x7b, TWO_BYTE_OPCODE = 0x0f, WIDE_OFFSET = 0x10 };

    switch (bytes[0] == TWO_BYTE_OPCODE ? bytes[1] - WIDE_OFFSET : bytes[0]) {
    case JP:
        return 0.01;
    case JNP:
        return 0.99;
    case JE:
        return is_second ? 0.1 : 0.5;
    case JNE:
        return is_second ? 0.9 : 0.5;
    default:
        return 0.5;
    }
}
