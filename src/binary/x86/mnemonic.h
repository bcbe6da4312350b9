/* The AT&T names of instructions. Internal to this layer. */
#pragma once

#include <Zydis/Zydis.h>
#include <glib.h>

/* Appends the name to TEXT. Returns how many of the operands are left to write: it may have taken in the
 * last. */
int mnemonic_write(GString *text, const ZydisDecodedInstruction *instruction,
                   const ZydisDecodedOperand *operands);
