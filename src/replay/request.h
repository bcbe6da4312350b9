/* A held thread, and what its capture may cost. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <sys/ucontext.h>

enum { MAX_EXTENDED_SIZE = 3072 }; /* what follows, such as the tiles of a matrix unit, is not replayed */

typedef struct {
    gregset_t registers;  /* of its signal's context. The program counter in there is ignored */
    const void *extended; /* the vector state of that context, as the kernel laid it out */
    size_t extended_size;
    uint64_t thread_pointer;
    int cpu; /* on which it ran, or -1 */

    uint64_t bias;    /* what the loader added to the addresses of the interrupted file */
    uint64_t address; /* of the instruction, in that file: never in a counting copy */

    int page_budget; /* 64 usually do, and more than 512 are not used */
    int64_t hold_ns; /* the capture ends after this long, with the pages that it has */
} CaptureRequest;
