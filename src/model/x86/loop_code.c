#include "model/x86/loop_code.h"

#include <string.h>

enum { REGISTERS = 32 };

typedef struct {
    int additions[REGISTERS];
    bool overwritten[REGISTERS];
    unsigned indices; /* a bit for each general register that holds a loaded index */
} Writes;

/* The number in "%xmm3", "%ymm3" or "%zmm3" at the start of OPERAND; or -1. */
static int vector_register(const char *operand)
{
    if (operand[0] != '%' || !operand[1] || !g_str_has_prefix(operand + 2, "mm"))
        return -1;

    const guint64 number = g_ascii_strtoull(operand + strlen("%xmm"), NULL, 10);

    return number < REGISTERS ? (int)number : -1;
}

/* The bit of the general register at the start of OPERAND, the same for "%rax" and "%eax"; or 0. */
static unsigned general_register(const char *operand)
{
    static const char *const NAMES[] = {"ax", "bx", "cx", "dx", "si", "di", "bp", "8",
                                        "9",  "10", "11", "12", "13", "14", "15"};

    if (g_str_has_prefix(operand, "%r") || g_str_has_prefix(operand, "%e"))
        for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
            if (g_str_has_prefix(operand + 2, NAMES[i]))
                return 1U << i;
    return 0;
}

/* The general registers in the address that TEXT reaches. */
static unsigned address_registers(const char *text)
{
    unsigned registers = 0;

    for (const char *at = strchr(text, '('); at && *at && *at != ')'; at++)
        registers |= general_register(at);
    return registers;
}

/* A whole register that is loaded from a fixed place is a pointer or a spilled value, and no index. */
static bool loads_index(const char *text, const char *target)
{
    const char *address = strchr(text, '(');
    const bool is_narrow =
        g_str_has_prefix(text, "movs") || target[1] == 'e' || g_str_has_suffix(target, "d");

    return g_str_has_prefix(text, "mov") && address_registers(text) && !strstr(text, "(%rbp)") &&
           (is_narrow || strchr(address, ',') < target - 1);
}

/* Arithmetic on an index leaves an index; any other move replaces it. */
static void follow_indices(const char *text, const char *target, Writes *writes)
{
    if (loads_index(text, target))
        writes->indices |= general_register(target);
    else if (g_str_has_prefix(text, "mov"))
        writes->indices &= ~general_register(target);
}

/* Whether TEXT adds to what is in its last operand, the register TARGET. */
static bool accumulates(const char *text, const char *target)
{
    g_autofree char *mnemonic = g_strndup(text, strcspn(text, " "));
    g_autofree char *source = g_strconcat(target, ",", NULL);

    if (g_str_has_prefix(mnemonic, "add") || g_str_has_prefix(mnemonic, "sub"))
        return true;
    if (g_str_has_prefix(mnemonic, "vadd") || g_str_has_prefix(mnemonic, "vsub"))
        return strstr(text, source);
    return g_pattern_match_simple("vf*m*231*", mnemonic);
}

static void read_instruction(const char *text, LoopCode *code, Writes *writes)
{
    const char *comma = strrchr(text, ',');
    const int target = comma ? vector_register(comma + 1) : -1;

    code->pauses += g_str_has_prefix(text, "pause");
    if (strstr(text, "mm") && (address_registers(text) & writes->indices))
        code->indirect++;
    if (comma && general_register(comma + 1))
        follow_indices(text, comma + 1, writes);
    if (target < 0)
        return;
    if (text[0] == 'v')
        code->avx++;
    else
        code->sse++;
    if (g_str_has_prefix(text, "vfm") || g_str_has_prefix(text, "vfnm"))
        code->fused++;
    if (accumulates(text, comma + 1))
        writes->additions[target]++;
    else
        writes->overwritten[target] = true;
}

LoopCode *loop_code_read(const Run *run)
{
    LoopCode *codes = g_new0(LoopCode, run->loops->len);
    g_autofree Writes *writes = g_new0(Writes, run->loops->len);

    for (Id id = 0; id < rows_in(run->code_lines); id++) {
        const CodeLine *line = run_code_line(run, id);

        if (line->loop != NONE)
            read_instruction(line->text, &codes[line->loop], &writes[line->loop]);
    }
    for (Id loop = 0; loop < rows_in(run->loops); loop++)
        for (int i = 0; i < REGISTERS; i++)
            if (!writes[loop].overwritten[i]) {
                codes[loop].additions += writes[loop].additions[i];
                codes[loop].chain = MAX(codes[loop].chain, writes[loop].additions[i]);
            }
    return codes;
}
