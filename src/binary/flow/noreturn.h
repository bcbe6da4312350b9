/* Calls after which the next instruction does not run. Internal to this layer. */
#pragma once

#include "binary/binary.h"
#include "binary/instruction.h"

/* Whether CALL, which may be a tail call, is known never to return. In doubt it returns. */
bool noreturn_call(Binary *binary, const Instruction *call);
