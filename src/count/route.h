/* The shape of one function's counting copy: its pieces, the ways between them, and where it counts.
 *
 * Few pieces have a counter; the conservation of flow gives the counts of the others. */
#pragma once

#include "count/formula.h"
#include "count/patching.h"

enum { NO_PIECE = -1 };

/* A run of the original's instructions, of which only the last may branch, jump, call or return. One run may
 * be in several pieces, as when a short loop is unrolled. An empty piece counts an edge into ADDRESS.
 *
 * A call is never copied: the copy jumps to the original's, and the piece has no successor. A branch or jump
 * without a TAKEN piece goes where the original's does, and so does a piece that runs on without a NEXT. */
typedef struct {
    uint64_t address, end;
    const uint8_t *bytes;
    int next;         /* the piece that follows when the last instruction does not lead elsewhere */
    int taken;        /* the piece that a direct branch or jump leads to */
    int counter;      /* goes up by one each time that the piece runs; from 0 in each function */
    bool starts_loop; /* an innermost one, so that its alignment matters */
    unsigned
        tested_bit; /* of an empty piece, as in a Segment: BYTES is an indirect jump that it stands for */
} Piece;

typedef struct {
    GArray *pieces;  /* of Piece, in the order in which they are laid out */
    GArray *entries; /* of int: the piece that each of the patches leads to */
    int counter_count;
    GBytes *formula; /* for the ledger: how its counters become counts */
} Route;

/* PATCHING has no refusal. */
Route *route_new(const FlowGraph *graph, const Patching *patching);
void route_free(Route *route);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Route, route_free)
