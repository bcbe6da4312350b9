/* The work of x86 instructions. Operands cost as much to decode as all the rest, so they are decoded only for
 * instructions that may touch memory. */
#include <string.h>

#include "binary/x86/decoder.h"
#include "binary/x86/scan.h"

/* ---- What each mnemonic computes ---- */

/* The mnemonics of SSE and its successors are regular: an optional v, a stem, and a suffix for the type. So
 * one word in a table serves all the forms of an operation. */

typedef enum { ELEMENT_NONE, ELEMENT_INTEGER, ELEMENT_HALF, ELEMENT_SINGLE, ELEMENT_DOUBLE } Element;
typedef enum { OPERATION_OTHER, OPERATION_DIVISION, OPERATION_SQUARE_ROOT, OPERATION_EQUALITY } Operation;

typedef struct {
    Element element; /* ELEMENT_NONE for moves, logic, shuffles and all else that is not of interest */
    Operation operation;
    int flops; /* in each lane */
    bool packed;
} Arithmetic;

typedef struct {
    const char *words; /* each between spaces */
    int flops;
    Operation operation;
} Family;

/* Digits are no part of a stem: rcp is rcp14 and rcp28 too, and fmadd is FMA4's and FMA3's in its three
 * orders. */
static const Family floating_stems[] = {
    {" add sub addsub hadd hsub mul min max range rcp rsqrt ", 1},
    {" div ", 1, OPERATION_DIVISION},
    {" sqrt ", 1, OPERATION_SQUARE_ROOT},
    {" fmadd fmsub fnmadd fnmsub fmaddsub fmsubadd ", 2},
    {" dp ", 2},             /* whichever lanes its mask selects */
    {" 4fmadd 4fnmadd ", 8}, /* four in a row */
    {" cmp round rndscale reduce scalef getexp getmant exp frcz ", 0},
    {" dpbf fmaddc fcmaddc fmulc fcmulc ", 0}, /* of 16-bit numbers alone */
    {NULL},
};

static const struct {
    const char *suffix;
    Element element;
    bool packed;
} floating_types[] = {
    {"sh", ELEMENT_HALF, false}, {"ss", ELEMENT_SINGLE, false}, {"sd", ELEMENT_DOUBLE, false},
    {"ph", ELEMENT_HALF, true},  {"ps", ELEMENT_SINGLE, true},  {"pd", ELEMENT_DOUBLE, true},
};

static const Family x87_mnemonics[] = {
    {" fadd faddp fiadd fsub fsubp fisub fsubr fsubrp fisubr fmul fmulp fimul ", 1},
    {" fdiv fdivp fidiv fdivr fdivrp fidivr ", 1, OPERATION_DIVISION},
    {" fsqrt ", 1, OPERATION_SQUARE_ROOT},
    {NULL},
};

/* How the mnemonics of packed integer arithmetic begin, after the v. */
static const char *const integer_prefixes[] = {
    "padd", "psub", "phadd", "phsub",   "pmul",    "pmadd",   "pdp",     "pmin",
    "pmax", "pavg", "pabs",  "psad",    "pcmp",    "psll",    "psrl",    "psra",
    "prol", "pror", "psign", "popcntb", "popcntw", "popcntd", "popcntq", "plzcnt",
};

static const Family *family_of(const Family *families, const char *word, size_t length)
{
    char spaced[32];

    g_snprintf(spaced, sizeof spaced, " %.*s ", (int)length, word);
    for (; families->words; families++)
        if (strstr(families->words, spaced))
            return families;
    return NULL;
}

static Arithmetic classify_floating(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(floating_types); i++) {
        if (!g_str_has_suffix(name, floating_types[i].suffix))
            continue;

        size_t length = strlen(name) - strlen(floating_types[i].suffix);
        while (length > 0 && g_ascii_isdigit(name[length - 1]))
            length--;

        const Family *family = family_of(floating_stems, name, length);
        if (family)
            return (Arithmetic){floating_types[i].element, family->operation, family->flops,
                                floating_types[i].packed};
    }
    return (Arithmetic){ELEMENT_NONE};
}

static bool is_packed_integer(const char *name)
{
    if (g_str_has_suffix(name, "ldq") && g_str_has_prefix(name, "ps"))
        return false; /* pslldq and psrldq move bytes */
    for (size_t i = 0; i < G_N_ELEMENTS(integer_prefixes); i++)
        if (g_str_has_prefix(name, integer_prefixes[i]))
            return true;
    return false;
}

static Arithmetic classify(ZydisMnemonic mnemonic)
{
    const char *name = ZydisMnemonicGetString(mnemonic);
    const Family *x87 = name[0] == 'f' ? family_of(x87_mnemonics, name, strlen(name)) : NULL;

    if (x87)
        return (Arithmetic){ELEMENT_DOUBLE, x87->operation, x87->flops};
    if (mnemonic == ZYDIS_MNEMONIC_DIV || mnemonic == ZYDIS_MNEMONIC_IDIV)
        return (Arithmetic){ELEMENT_INTEGER, OPERATION_DIVISION};
    if (name[0] == 'v')
        name++;
    if (is_packed_integer(name))
        return (Arithmetic){ELEMENT_INTEGER,
                            g_str_has_prefix(name, "pcmpeq") ? OPERATION_EQUALITY : OPERATION_OTHER,
                            .packed = true};
    return classify_floating(name);
}

/* Indexed by ZydisMnemonic. */
static const Arithmetic *arithmetic_table(void)
{
    static Arithmetic table[ZYDIS_MNEMONIC_MAX_VALUE + 1];
    static gsize filled;

    if (g_once_init_enter(&filled)) {
        for (int mnemonic = 0; mnemonic <= ZYDIS_MNEMONIC_MAX_VALUE; mnemonic++)
            table[mnemonic] = classify(mnemonic);
        g_once_init_leave(&filled, 1);
    }
    return table;
}

/* ---- The work of an instruction ---- */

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
