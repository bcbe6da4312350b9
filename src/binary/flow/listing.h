/* The instructions of one function, and the ways between them: a flow graph before it is cut into blocks.
 * Internal to this layer. */
#pragma once

#include "binary/binary.h"
#include "binary/instruction.h"

enum { NO_STEP = -1, NO_EDGE = -1 };

typedef struct {
    Instruction instruction;
    const uint8_t *bytes;
    BlockEnd ending;         /* BLOCK_FALLS if it need not end a block */
    int first_in, first_out; /* of its lists of edges */
    bool falls;              /* control can pass to the next step, for which there is no edge */
    bool is_landing_pad;
    bool is_closed; /* as in a Block, and so is the next */
    uint64_t thrower;
} Step;

typedef struct {
    int from, to;
    int next_in, next_out;
} Edge;

typedef struct {
    Binary *binary;
    const BinaryFunction *parts[2]; /* the function and its cold part, by address */
    int part_count;
    Step *steps; /* by address; bytes that are no instruction have none */
    int step_count;
    int entry; /* or NO_STEP */
    GArray *edges;
} Listing;

/* Decodes FUNCTION and follows its direct jumps. Every indirect jump is left as BLOCK_UNRESOLVED. */
Listing *listing_new(Binary *binary, const BinaryFunction *function);
void listing_free(Listing *listing);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listing, listing_free)

bool listing_holds(const Listing *listing, uint64_t address);

/* The step that begins at ADDRESS, or NO_STEP. */
int listing_step_at(const Listing *listing, uint64_t address);

/* Adds an edge. The caller sees to it that none is added twice. */
void listing_connect(Listing *listing, int from, int to);

static inline const Edge *listing_edge(const Listing *listing, int index)
{
    return &g_array_index(listing->edges, Edge, index);
}

/* Whether control can reach a step otherwise than from the one before it. */
static inline bool listing_is_entered(const Listing *listing, int index)
{
    const Step *step = &listing->steps[index];

    return step->first_in != NO_EDGE || step->is_landing_pad || index == listing->entry;
}
