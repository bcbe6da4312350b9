/* Turns functions of one binary into rows: the function, its loops, its sites and, on demand, its code.
 *
 * It knows nothing of traces. What a function is wanted for, the caller says with sampled addresses. */
#pragma once

#include "binary/binary.h"
#include "profile/run.h"

/* An address of interest. */
typedef struct {
    uint64_t address;
    int64_t weight; /* in samples: how much of the code around it is worth keeping */
    Id loop, site;  /* results */
} SampledAddress;

typedef struct Describer Describer;

/* Adds to RUN, in which BINARY is MODULE, and fills in what that row says of the file. RUN must have no
 * other describer: threads work on runs of their own, and symbolize.c joins those. */
Describer *describer_new(Run *run, Id module, Binary *binary);
void describer_free(Describer *describer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Describer, describer_free)

/* The name that FUNCTION's row has, or would have. The caller frees it. */
char *describer_name(Describer *describer, const BinaryFunction *function);

/* Adds FUNCTION, once only, and its loops. SAMPLED are in it, by address, and may be none. Those with a
 * weight give it code lines, as far as that weight pays for them. */
Id describer_add(Describer *describer, const BinaryFunction *function, SampledAddress *sampled, int count);

/* Links OpenMP regions to their openers, adding those that are missing. */
void describer_add_openers(Describer *describer);

/* Warns of what could not be read. Call after the last function. */
void describer_finish(Describer *describer);
