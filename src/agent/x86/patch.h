/* Jumps written into the loader's and libc's code, in this process's memory only.
 *
 * A jump sees the calls that libc makes to itself, which symbol interposition does not. Patch while the
 * process has one thread. Each function changes nothing, and says so, if the code is not as it expects (a
 * debugger's breakpoint, say) or the kernel forbids the write. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    void *start; /* NULL if there is no such function */
    size_t size;
} Function;

/* Makes every call of FUNCTION go to REPLACEMENT. */
bool patch_replace(Function function, void *replacement);

/* The same for a function that only returns, and is too short for a jump without the padding after it. */
bool patch_replace_empty(void *function, void *replacement);

/* The same, but returns an address at which the original can still be called, or NULL. There is room for one
 * such function. */
void *patch_wrap(Function function, void *wrapper);
