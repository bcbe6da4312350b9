/* Chooses how much of a function's code a profile keeps, so that its size follows the samples and not the
 * binaries.
 *
 * A function earns 1 KiB of machine code for each sample, and 256 KiB at most. If that pays for all of it,
 * all is kept. Otherwise it buys the loops around the sampled addresses, the heaviest one's first and from
 * the inside out. The 64 bytes on either side of such an address are always kept. */
#pragma once

#include "binary/anatomy.h"
#include "profile/facts.h"

/* An address of interest. */
typedef struct {
    uint64_t address;
    int64_t weight; /* in samples: how much of the code around it is worth keeping */
    Id loop, site;  /* results */
} SampledAddress;

typedef struct Excerpt Excerpt;

/* NULL if no address has a weight. SAMPLED are by address, and must outlast the result. */
Excerpt *excerpt_new(const Anatomy *anatomy, const SampledAddress *sampled, int count);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

/* Whether any of the bytes from START up to END, which are in BLOCK, is kept. */
bool excerpt_holds(const Excerpt *excerpt, int block, uint64_t start, uint64_t end);
