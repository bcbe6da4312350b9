/* Which dynamic loaders can load the agent. hotloop decides that for the command, and the agent for each
 * exec. */
#pragma once

#include <stdbool.h>

#include "format/text.h"

/* By the PATH in a program's PT_INTERP. Package managers such as Homebrew link to glibc's as ld.so. */
static inline bool loader_is_glibc(const char *path)
{
    static const char *const prefixes[] = {"ld-linux", "ld-2.", "ld-lsb", "ld.so"};

    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (text_after(text_after_last(path, '/'), prefixes[i]))
            return true;
    return false;
}
