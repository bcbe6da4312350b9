
#include <stdbool.h>
#include <string.h>

#include "binary/x86/decoder.h"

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

int mnemonic_write(GString *text, const ZydisDecodedInstruction *instruction,
                   const ZydisDecodedOperand *operands)
{
    const char *name = ZydisMnemonicGetString(instruction->mnemonic);
    int count = instruction->operand_count_visible;

    if (write_comparison(text, name, instruction))
        return count - 1;
    write_name(text, name, instruction, operands);
    return instruction->mnemonic == ZYDIS_MNEMONIC_NOP ? MIN(count, 1) : count;
}
