/* Where the original of one function hands over to its copy.
 *
 * From each way in, the original runs on until it meets a patch, a call or a way out, and does no arithmetic
 * meanwhile. No patch covers a call, and nothing that runs in the original leads into a patch but to its
 * first byte. A patch may well cover the target of a jump that only runs in the copy. So a copy may go back
 * to the original at a call or a way in, and nowhere else. */
#pragma once

#include "count/entrances.h"
#include "format/ledger.h"

typedef struct {
    Refusal refusal; /* if there is one, the rest is empty */
    GArray *ways_in; /* of uint64_t, sorted: entrances, return sites, landing pads, indirect targets */
    GArray *patches; /* of uint64_t, sorted: the instructions at which a jump to the copy is written */
    bool steers;     /* the copy finds the cases of switches itself wherever it can, so they are no ways in */
} Patching;

Patching *patching_new(Binary *binary, const Entrances *entrances, const FlowGraph *graph);
void patching_free(Patching *patching);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Patching, patching_free)

/* Loading moves code by whole pages, so these bits of an address are the same in every process. */
enum { STEERING_BITS = 12 };

/* Whether BLOCK ends in a switch whose cases a copy can tell apart, by those bits of the jump's target. */
bool patching_can_steer(const FlowGraph *graph, const Block *block);
