/* The names of the places that instructions refer to. Internal to this layer. */
#pragma once

#include "binary/binary.h"

/* The readable name of the function or variable at ADDRESS, as in "table+0x40", "exp@plt" or "stderr@got".
 * NULL if no symbol covers it. The caller frees it. */
char *address_name(Binary *binary, uint64_t address);
