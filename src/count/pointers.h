/* What a program does with the address of code, found by following it forwards: through registers, slots of
 * the frame and calls. An address that is stored anywhere else is lost from sight. */
#pragma once

#include "binary/binary.h"

typedef enum {
    POINTER_HARMLESS,
    POINTER_READ,         /* the bytes that it points to are loaded, copied, compared or hashed */
    POINTER_GETS_HEADERS, /* it is a callback of dl_iterate_phdr */
} PointerUse;

/* Of ADDRESS, which the instruction at SITE names, loads or, being a call, returns. */
PointerUse pointer_follow(Binary *binary, uint64_t site, uint64_t address);

/* An instruction that gets another pointer by way of the one that is followed. */
typedef struct {
    uint64_t site;
    bool is_lookup;  /* it passes that to dlsym, as the name */
    bool is_indexed; /* else it loads the word at OFFSET from that, or from some element of an array there */
    int64_t offset;
} Derivation;

/* An array of Derivation, for the ADDRESS of data that the instruction at SITE names. */
GArray *pointer_derivations(Binary *binary, uint64_t site, uint64_t address);

/* Whether FUNCTION tests the flags of a program header for code. */
bool pointer_seeks_code(Binary *binary, const BinaryFunction *function);
