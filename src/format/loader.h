/* Which dynamic loaders can load the agent. hotloop decides that for the command, and the agent for each
 * exec.
 */
#pragma once

#include <stdbool.h>
#include <string.h>

/* By the PATH in a program's PT_INTERP. Package managers such as Homebrew link to glibc's as ld.so. */
static inline bool loader_is_glibc(const char *path)
{
    static const char *const prefixes[] = {"ld-linux", "ld-2.", "ld-lsb", "ld.so"};
    const char *name = path;

    for (; *path; path++)
        if (*path == '/')
            name = path + 1;
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return false;
}
