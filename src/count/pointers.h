/* What a program does with the address of code, found by following it forwards: through registers, slots of
 * the frame and calls. An address that is stored anywhere else is lost from sight. */
#pragma once

#include "binary/binary.h"

typedef enum {
    POINTER_HARMLESS,
    POINTER_READ,         /* the bytes that it points to are loaded, copied, compared or hashed */
    POINTER_GETS_HEADERS, /* it is a callback of dl_iterate_phdr */
} PointerUse;

/* Of ADDRESS, which the instruction at SITE names or loads. */
PointerUse pointer_follow(Binary *binary, uint64_t site, uint64_t address);

/* Whether FUNCTION tests the flags of a program header for code. */
bool pointer_seeks_code(Binary *binary, const BinaryFunction *function);
