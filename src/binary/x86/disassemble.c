/* Instructions as objdump writes them. Zydis's own AT&T formatter keeps Intel's mnemonics (jnbe, movsxd,
 * cdqe), which nobody sees in a compiler's output or in gdb. */
#include <string.h>

#include "binary/binary.h"
#include "binary/private.h"
#include "binary/x86/decoder.h"

/* ---- Mnemonics ---- */

static const char *const other_names[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
    [ZYDIS_MNEMONIC_CBW] = "cbtw", [ZYDIS_MNEMONIC_CWDE] = "cwtl", [ZYDIS_MNEMONIC_CDQE] = "cltq",
    [ZYDIS_MNEMONIC_CWD] = "cwtd", [ZYDIS_MNEMONIC_CDQ] = "cltd",  [ZYDIS_MNEMONIC_CQO] = "cqto",
};

static char integer_suffix(int bits)
{
    return bits == 8 ? 'b' : bits == 16 ? 'w' : bits == 32 ? 'l' : 'q';
}

static void write_conditional(GString *text, const char *name)
{
    static const char *const conditions[][2] = {{"z", "e"},   {"nz", "ne"}, {"nb", "ae"},
                                                {"nbe", "a"}, {"nl", "ge"}, {"nle", "g"}};
    size_t stem = name[0] == 'j' ? strlen("j") : name[0] == 's' ? strlen("set") : strlen("cmov");
    const char *condition = name + stem;

    for (size_t i = 0; i < G_N_ELEMENTS(conditions); i++)
        if (strcmp(name + stem, conditions[i][0]) == 0)
            condition = conditions[i][1];
    g_string_append(g_string_append_len(text, name, (gssize)stem), condition);
}

/* cmppd $1 is cmpltpd. Returns false if the instruction has no such name. */
static bool write_comparison(GString *text, const char *name, const ZydisDecodedInstruction *instruction)
{
    static const char *const floating[] = {
        "eq",    "lt",     "le",     "unord",    "neq",    "nlt",    "nle",    "ord",
        "eq_uq", "nge",    "ngt",    "false",    "neq_oq", "ge",     "gt",     "true",
        "eq_os", "lt_oq",  "le_oq",  "unord_s",  "neq_us", "nlt_uq", "nle_uq", "ord_s",
        "eq_us", "nge_uq", "ngt_uq", "false_os", "neq_os", "ge_oq",  "gt_oq",  "true_us",
    };
    static const char *const integer[G_N_ELEMENTS(floating)] = {"eq", "lt", "le", NULL, "neq", "nlt", "nle"};
    const char *stem = strstr(name, "cmp"), *type = stem ? stem + strlen("cmp") : "";
    uint64_t predicate = instruction->raw.imm[0].value.u;

    if (!*type || strlen(type) > 2 || !instruction->raw.imm[0].size || predicate >= G_N_ELEMENTS(floating))
        return false;

    const char *condition = (g_str_has_prefix(name, "vp") ? integer : floating)[predicate];
    if (condition)
        g_string_append_printf(text, "%.*s%s%s", (int)(type - name), name, condition, type);
    return condition != NULL;
}

/* Where the result goes to another register than the top, AT&T's fsub is Intel's fsubr, and so for fdiv. */
static void write_x87(GString *text, const char *name, const ZydisDecodedInstruction *instruction,
                      const ZydisDecodedOperand *operand)
{
    const int stem = strlen("fsub");
    bool in_memory = instruction->operand_count_visible > 0 && operand->type == ZYDIS_OPERAND_TYPE_MEMORY;

    if (!in_memory && instruction->opcode != 0xd8 &&
        (g_str_has_prefix(name, "fsub") || g_str_has_prefix(name, "fdiv"))) {
        g_string_append_printf(text, "%.*s%s", stem, name, name[stem] == 'r' ? "" : "r");
        name += stem + (name[stem] == 'r');
    }
    g_string_append(text, name);
    if (in_memory && name[1] == 'i')
        g_string_append(text, operand->size == 16 ? "s" : operand->size == 32 ? "l" : "ll");
    else if (in_memory && operand->element_type != ZYDIS_ELEMENT_TYPE_STRUCT && operand->size >= 32 &&
             operand->size <= 80 && name[1] != 'b')
        g_string_append(text, operand->size == 32 ? "s" : operand->size == 64 ? "l" : "t");
}

/* The memory operand whose size no register shows, or NULL. */
static const ZydisDecodedOperand *unsized_operand(const ZydisDecodedInstruction *instruction,
                                                  const ZydisDecodedOperand *operands, const char *name)
{
    const ZydisDecodedOperand *last = &operands[MAX(instruction->operand_count_visible - 1, 0)];

    if (instruction->operand_count_visible == 0)
        return NULL;
    if (strstr(name, "si2s"))
        return last->type == ZYDIS_OPERAND_TYPE_MEMORY ? last : NULL;
    if (operands[0].type != ZYDIS_OPERAND_TYPE_MEMORY)
        return NULL;
    switch (instruction->meta.category) {
    case ZYDIS_CATEGORY_WIDENOP:
        return operands;
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE:
        return instruction->operand_count_visible == 2 ? operands : NULL;
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_BITBYTE:
    case ZYDIS_CATEGORY_DATAXFER:
    case ZYDIS_CATEGORY_LOGICAL:
        return last->type == ZYDIS_OPERAND_TYPE_REGISTER ? NULL : operands;
    default:
        return NULL;
    }
}

static void write_name(GString *text, const char *name, const ZydisDecodedInstruction *instruction,
                       const ZydisDecodedOperand *operands)
{
    ZydisInstructionCategory category = instruction->meta.category;
    ZydisMnemonic mnemonic = instruction->mnemonic;
    const ZydisDecodedOperand *unsized = unsized_operand(instruction, operands, name);

    if (other_names[mnemonic])
        g_string_append(text, other_names[mnemonic]);
    else if (name[0] == 'j' || category == ZYDIS_CATEGORY_SETCC || category == ZYDIS_CATEGORY_CMOV)
        write_conditional(text, name);
    else if (category == ZYDIS_CATEGORY_X87_ALU)
        write_x87(text, name, instruction, operands);
    else if (category == ZYDIS_CATEGORY_STRINGOP)
        g_string_append_printf(text, "%.*s%c", (int)strlen(name) - 1, name,
                               integer_suffix(instruction->operand_width));
    else if (mnemonic == ZYDIS_MNEMONIC_MOVZX || mnemonic == ZYDIS_MNEMONIC_MOVSX ||
             mnemonic == ZYDIS_MNEMONIC_MOVSXD)
        g_string_append_printf(text, "%.4s%c%c", name, integer_suffix(operands[1].size),
                               integer_suffix(operands[0].size));
    else if (instruction->raw.imm[0].size == 64 || instruction->raw.disp.size == 64)
        g_string_append(text, "movabs");
    else if (unsized)
        g_string_append_printf(text, "%s%c", name, integer_suffix(unsized->size));
    else
        g_string_append(text, name);
}

/* Appends the AT&T name to TEXT. Returns how many of the operands are left to write: it may have taken in the
 * last. */
static int mnemonic_write(GString *text, const ZydisDecodedInstruction *instruction,
                          const ZydisDecodedOperand *operands)
{
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    int count = instruction->operand_count_visible;

    if (write_comparison(text, name, instruction))
        return count - 1;
    write_name(text, name, instruction, operands);
    return instruction->mnemonic == ZYDIS_MNEMONIC_NOP ? MIN(count, 1) : count;
}

/* ---- Operands, and the whole ---- */

enum { MNEMONIC_WIDTH = 6 };

typedef struct {
    GString *text;
    uint64_t address;
    const ZydisDecodedInstruction *instruction;
    uint64_t named; /* the address that an operand refers to, or 0 */
} Writer;

/* With printf, these would take longer than the decoding. */
static void write_hex(Writer *writer, const char *prefix, uint64_t value)
{
    g_string_append(writer->text, prefix);
    for (int shift = (63 - __builtin_clzll(value | 1)) & ~3; shift >= 0; shift -= 4)
        g_string_append_c(writer->text, "0123456789abcdef"[value >> shift & 15]);
}

static void write_register(Writer *writer, ZydisRegister name)
{
    if (name >= ZYDIS_REGISTER_ST0 && name <= ZYDIS_REGISTER_ST7)
        g_string_append_printf(writer->text, "%%st(%d)", (int)(name - ZYDIS_REGISTER_ST0));
    else
        g_string_append(g_string_append_c(writer->text, '%'), ZydisRegisterGetString(name));
}

static int broadcast_lanes(ZydisBroadcastMode mode)
{
    static const int lanes[ZYDIS_BROADCAST_MODE_MAX_VALUE + 1] = {
        [ZYDIS_BROADCAST_MODE_1_TO_2] = 2,   [ZYDIS_BROADCAST_MODE_1_TO_4] = 4,
        [ZYDIS_BROADCAST_MODE_1_TO_8] = 8,   [ZYDIS_BROADCAST_MODE_1_TO_16] = 16,
        [ZYDIS_BROADCAST_MODE_1_TO_32] = 32,
    };

    return lanes[mode];
}

static void write_memory(Writer *writer, const ZydisDecodedOperand *operand)
{
    const ZydisDecodedOperandMem *memory = &operand->mem;
    uint64_t displacement = (uint64_t)memory->disp.value;
    bool thread_local = memory->segment == ZYDIS_REGISTER_FS || memory->segment == ZYDIS_REGISTER_GS;

    if (thread_local) {
        write_register(writer, memory->segment);
        g_string_append_c(writer->text, ':');
    } else if (ZYAN_FAILED(
                   ZydisCalcAbsoluteAddress(writer->instruction, operand, writer->address, &writer->named))) {
        writer->named = 0;
    }
    if (!memory->base && !memory->index) {
        write_hex(writer, "0x", displacement);
        return;
    }
    if (memory->disp.value < 0)
        write_hex(writer, "-0x", -displacement);
    else if (writer->instruction->raw.disp.size > 0)
        write_hex(writer, "0x", displacement);
    g_string_append_c(writer->text, '(');
    if (memory->base)
        write_register(writer, memory->base);
    if (memory->index) {
        g_string_append_c(writer->text, ',');
        write_register(writer, memory->index);
        write_hex(writer, ",", memory->scale);
    }
    g_string_append_c(writer->text, ')');
    if (writer->instruction->avx.broadcast.mode && !writer->instruction->avx.broadcast.is_static)
        g_string_append_printf(writer->text, "{1to%d}",
                               broadcast_lanes(writer->instruction->avx.broadcast.mode));
}

static void write_immediate(Writer *writer, const ZydisDecodedOperand *operand)
{
    int bits = operand->imm.is_signed ? writer->instruction->operand_width : 64;

    if (operand->imm.is_relative) {
        writer->named = writer->address + writer->instruction->length + operand->imm.value.u;
        write_hex(writer, "", writer->named);
    } else {
        write_hex(writer, "$0x", operand->imm.value.u & UINT64_MAX >> (64 - bits));
    }
}

static bool is_call_or_jump(const ZydisDecodedInstruction *instruction)
{
    return instruction->mnemonic == ZYDIS_MNEMONIC_CALL || instruction->mnemonic == ZYDIS_MNEMONIC_JMP;
}

static void write_operand(Writer *writer, const ZydisDecodedOperand *operand)
{
    if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
        write_immediate(writer, operand);
        return;
    }
    if (is_call_or_jump(writer->instruction))
        g_string_append_c(writer->text, '*');
    if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
        write_memory(writer, operand);
    else
        write_register(writer, operand->reg.value);
}

static void write_rounding(Writer *writer)
{
    static const char *const modes[ZYDIS_ROUNDING_MODE_MAX_VALUE + 1] = {
        [ZYDIS_ROUNDING_MODE_INVALID] = "", [ZYDIS_ROUNDING_MODE_RN] = "rn-",
        [ZYDIS_ROUNDING_MODE_RD] = "rd-",   [ZYDIS_ROUNDING_MODE_RU] = "ru-",
        [ZYDIS_ROUNDING_MODE_RZ] = "rz-",
    };

    if (writer->instruction->avx.rounding.mode || writer->instruction->avx.has_sae)
        g_string_append_printf(writer->text, "{%ssae},", modes[writer->instruction->avx.rounding.mode]);
}

static void write_mask(Writer *writer)
{
    const ZydisDecodedInstruction *instruction = writer->instruction;

    if (instruction->encoding != ZYDIS_INSTRUCTION_ENCODING_EVEX || !instruction->raw.evex.aaa)
        return;
    g_string_append_printf(writer->text, "{%%k%d}%s", instruction->raw.evex.aaa,
                           instruction->raw.evex.z ? "{z}" : "");
}

/* The first COUNT operands, last first. */
static void write_operands(Writer *writer, const ZydisDecodedOperand *operands, int count)
{
    int first_vector = count - 1;

    if (operands[first_vector].type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
        strstr(ZydisMnemonicGetString(writer->instruction->mnemonic), "si2s"))
        first_vector--;
    for (int i = count - 1; i >= 0; i--) {
        if (i == first_vector)
            write_rounding(writer);
        if (operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
            continue;
        write_operand(writer, &operands[i]);
        if (i > 0)
            g_string_append_c(writer->text, ',');
    }
    write_mask(writer);
}

static void write_prefixes(Writer *writer)
{
    static const struct {
        ZydisInstructionAttributes attribute;
        const char *name;
    } prefixes[] = {
        {ZYDIS_ATTRIB_HAS_LOCK, "lock "},       {ZYDIS_ATTRIB_HAS_REP, "rep "},
        {ZYDIS_ATTRIB_HAS_REPE, "repz "},       {ZYDIS_ATTRIB_HAS_REPNE, "repnz "},
        {ZYDIS_ATTRIB_HAS_NOTRACK, "notrack "},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (writer->instruction->attributes & prefixes[i].attribute)
            g_string_append(writer->text, prefixes[i].name);
}

/* A jump within its function needs no name. */
static void write_target(Writer *writer, Binary *binary)
{
    const ZydisDecodedInstruction *instruction = writer->instruction;
    bool direct = instruction->raw.imm[0].is_relative;

    if (direct && instruction->mnemonic != ZYDIS_MNEMONIC_CALL &&
        binary_function_at(binary, writer->named) == binary_function_at(binary, writer->address))
        return;

    g_autofree char *name = address_name(binary, writer->named);
    if (!direct)
        write_hex(writer, "  # ", writer->named);
    if (name)
        g_string_append_printf(writer->text, " <%s>", name);
}

/* With its bytes, for a newer disassembler. */
static char *write_unknown(const Block *block, uint64_t address)
{
    uint64_t end = address;
    Work work;

    if (!work_next(block, &end, &work) || !work.unknown)
        return g_strdup("(bad)");

    GString *text = g_string_new("(unknown)");
    for (; address < end; address++)
        g_string_append_printf(text, " %02x", block->bytes[address - block->address]);
    return g_string_free(text, FALSE);
}

char *x86_disassemble(Binary *binary, const Block *block, uint64_t address)
{
    ZydisDecodedInstruction instruction;
    ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];

    if (address < block->address || address >= block->end)
        return g_strdup("(bad)");
    if (!decode_with_operands(block->bytes + (address - block->address), block->end - address, &instruction,
                              operands))
        return write_unknown(block, address);

    Writer writer = {g_string_new(NULL), address, &instruction};
    write_prefixes(&writer);

    int count = mnemonic_write(writer.text, &instruction, operands);
    if (count > 0) {
        do
            g_string_append_c(writer.text, ' ');
        while (writer.text->len <= MNEMONIC_WIDTH);
        write_operands(&writer, operands, count);
    }
    if (writer.named)
        write_target(&writer, binary);
    return g_string_free(writer.text, FALSE);
}
