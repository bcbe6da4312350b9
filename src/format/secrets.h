/* Masks what looks like a password or a token, before a command is stored: reports get mailed.
 *
 * A secret becomes "***", or fewer stars if it is shorter, so text never grows. Nothing here allocates or
 * needs a library, because the agent uses it too. The time is linear in the size of the text. */
#pragma once

#include <stddef.h>

/* Masks a command line as a shell would read it, or any other text, in place. */
void secrets_mask(char *text);

/* Masks SIZE bytes of arguments, each of which ends with a NUL, in place. Returns their new size; their
 * number stays the same. */
size_t secrets_mask_arguments(char *arguments, size_t size);
