/* The work of x86 instructions. Operands cost as much to decode as all the rest, so they are decoded only for
 * instructions that may touch memory. */
#include "binary/x86/arithmetic.h"
#include "binary/x86/decoder.h"
#include "binary/x86/scan.h"

enum { MODRM_REGISTER = 3, MMX_BITS = 64, SSE_BITS = 128 };

typedef struct {
    ZydisDecoder decoder;
    ZydisDecoderContext context;
    ZydisDecodedInstruction instruction;
} Decoding;

typedef struct {
    uint64_t form;
    Work work;
} KnownWork;

static int vector_bits(const ZydisDecodedInstruction *instruction)
{
    if (instruction->avx.vector_length)
        return instruction->avx.vector_length;
    return instruction->meta.category == ZYDIS_CATEGORY_MMX ? MMX_BITS : SSE_BITS;
}

/* Comparing a register with itself is how scalar code, too, makes a constant of all ones. */
static bool compares_with_itself(const Decoding *decoding)
{
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
    int count = decoding->instruction.operand_count_visible;

    return decoding->instruction.raw.modrm.mod == MODRM_REGISTER &&
           ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoding->decoder, &decoding->context,
                                                   &decoding->instruction, operands, count)) &&
           operands[count - 1].reg.value == operands[count - 2].reg.value;
}

static void add_arithmetic(Work *work, const Decoding *decoding)
{
    const Arithmetic *arithmetic = &arithmetic_table()[decoding->instruction.mnemonic];

    if (arithmetic->element == ELEMENT_NONE ||
        (arithmetic->operation == OPERATION_EQUALITY && compares_with_itself(decoding)))
        return;

    int bits = arithmetic->packed ? vector_bits(&decoding->instruction) : 0;
    if (arithmetic->element == ELEMENT_SINGLE) {
        work->sp_flops += arithmetic->flops * MAX(bits / 32, 1);
        work->sp_vector_flops += arithmetic->flops * (bits / 32);
    } else if (arithmetic->element == ELEMENT_DOUBLE) {
        work->dp_flops += arithmetic->flops * MAX(bits / 64, 1);
        work->dp_vector_flops += arithmetic->flops * (bits / 64);
    }
    work->vector_bits = MAX(work->vector_bits, bits);
    work->divisions += arithmetic->operation == OPERATION_DIVISION;
    work->square_roots += arithmetic->operation == OPERATION_SQUARE_ROOT;
}

static bool may_move_data(const ZydisDecodedInstruction *instruction)
{
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
    case ZYDIS_CATEGORY_NOP:
    case ZYDIS_CATEGORY_WIDENOP:
    case ZYDIS_CATEGORY_PREFETCH:
    case ZYDIS_CATEGORY_PREFETCHWT1:
    case ZYDIS_CATEGORY_CLDEMOTE:
    case ZYDIS_CATEGORY_CLFLUSHOPT:
    case ZYDIS_CATEGORY_CLWB:
        return false;
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP:
        return true;
    default:
        break;
    }
    switch (instruction->mnemonic) {
    case ZYDIS_MNEMONIC_LEA:
    case ZYDIS_MNEMONIC_CLFLUSH:
        return false;
    case ZYDIS_MNEMONIC_MASKMOVQ:
    case ZYDIS_MNEMONIC_MASKMOVDQU:
    case ZYDIS_MNEMONIC_VMASKMOVDQU:
        return true;
    default:
        return instruction->meta.isa_set != ZYDIS_ISA_SET_AVX512PF_512 &&
               !((instruction->attributes & ZYDIS_ATTRIB_HAS_MODRM) &&
                 instruction->raw.modrm.mod == MODRM_REGISTER);
    }
}

/* The wider of an index and an element fills the vector. The opcodes with 64-bit indices are the odd ones. */
static int gathered_lanes(const ZydisDecodedInstruction *instruction, int element_bits)
{
    int index_bits = instruction->opcode & 1 ? 64 : 32;

    return instruction->avx.vector_length / MAX(index_bits, element_bits);
}

static void add_access(Work *work, const ZydisDecodedInstruction *instruction,
                       const ZydisDecodedOperand *operand)
{
    int bytes = operand->size / 8;

    if (operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
        bytes *= gathered_lanes(instruction, operand->size);
        work->gathers++;
    } else if (operand->mem.type != ZYDIS_MEMOP_TYPE_MEM) {
        return;
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ) {
        work->loads++;
        work->loaded_bytes += bytes;
    }
    if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) {
        work->stores++;
        work->stored_bytes += bytes;
    }
}

static void add_accesses(Work *work, const Decoding *decoding)
{
    const ZydisDecodedInstruction *instruction = &decoding->instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (!may_move_data(instruction) ||
        ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoding->decoder, &decoding->context, instruction, operands,
                                               instruction->operand_count)))
        return;
    for (int i = 0; i < instruction->operand_count; i++)
        if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY)
            add_access(work, instruction, &operands[i]);
}

/* Returns the length of the instruction at ADDRESS. A byte that begins no instruction does no work. */
static int decode_work(Work *work, const Block *block, uint64_t address, const Scan *scan)
{
    Decoding decoding = {decoder_new()};

    *work = (Work){0};
    if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoding.decoder, &decoding.context,
                                                  block->bytes + (address - block->address),
                                                  block->end - address, &decoding.instruction))) {
        if (!scan->is_extended)
            return 1;
        *work = (Work){.instructions = 1, .calls = scan->kind == SCAN_CALL, .unknown = 1};
        return scan->size;
    }
    work->instructions = 1;
    work->calls = decoding.instruction.mnemonic == ZYDIS_MNEMONIC_CALL;
    work->repeats = !!(decoding.instruction.attributes &
                       (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE));
    add_arithmetic(work, &decoding);
    add_accesses(work, &decoding);
    return decoding.instruction.length;
}

const Work *x86_take_work(const Block *block, uint64_t *address)
{
    static GPrivate works = G_PRIVATE_INIT(g_free);
    Scan scan;

    scan_instruction(&(Code){block->address, block->end - block->address, block->bytes}, *address, &scan);

    KnownWork *known = scan_memo(&works, sizeof *known, &scan);
    int size = scan.size;
    if (!scan.form || known->form != scan.form) {
        size = decode_work(&known->work, block, *address, &scan);
        known->form = size == scan.size ? scan.form : 0;
    }
    *address += (uint64_t)size;
    return &known->work;
}
