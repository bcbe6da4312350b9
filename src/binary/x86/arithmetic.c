/* The mnemonics of SSE and its successors are regular: an optional v, a stem, and a suffix for the type. So
 * one word in a table serves all the forms of an operation. */
#include "binary/x86/arithmetic.h"

#include <glib.h>
#include <string.h>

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

const Arithmetic *arithmetic_table(void)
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
