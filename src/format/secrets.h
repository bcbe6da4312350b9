/* Masks what looks like a password or a token, before a text is stored: reports get mailed.
 *
 * A secret becomes "***", or fewer stars if it is shorter, so text never grows. Nothing here allocates or
 * needs a library, because the agent uses it too. The time is linear in the size of the text. */
#pragma once

#include <stddef.h>

/* Raise it when more is masked: the commands of an earlier recording are then masked again. */
enum { SECRETS_REVISION = 1 };

/* `token=next` is a secret in a command and none in a program, so the rules depend on what the text is. */
typedef enum {
    SECRETS_IN_COMMAND, /* as a shell would read it; also a compiler's options */
    SECRETS_IN_PROSE,   /* a message or a label */
    SECRETS_IN_SOURCE,  /* lines of a program in any language. Their number stays the same */
} SecretsSyntax;

/* Masks TEXT in place. */
void secrets_mask_text(char *text, SecretsSyntax syntax);

static inline void secrets_mask(char *command)
{
    secrets_mask_text(command, SECRETS_IN_COMMAND);
}

/* Masks SIZE bytes of a command's arguments, each of which ends with a NUL, in place. Returns their new size;
 * their number stays the same. */
size_t secrets_mask_arguments(char *arguments, size_t size);
