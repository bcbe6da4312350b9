/* One function's blocks, cut further: after each call, and before each way in and each patch. So a segment
 * runs whole, either in the original or in the copy. Internal to this layer. */
#pragma once

#include "binary/loops/forest.h"
#include "binary/work.h"
#include "count/patching.h"

/* In place of a segment's index. */
enum {
    NOWHERE = -1,   /* there is no such way */
    ELSEWHERE = -2, /* it leads out of the function */
};

/* One that has neither NEXT nor TAKEN ends in a call, a return, an indirect jump or a trap. */
typedef struct {
    uint64_t address, end;
    const uint8_t *bytes;
    Work work;
    int block, loop;
    int next, taken;
    uint64_t target;   /* the address that TAKEN stands for */
    double taken_odds; /* of a branch: a guess from the instruction alone */
    bool is_header;    /* it begins the header of its loop */
    bool is_patched;

    /* A steered switch is a tree of empty segments at its jump, which BYTES points to. Each goes on to TAKEN
     * if this bit is set in the jump's target. 0 in all other segments. */
    unsigned tested_bit;
    uint64_t next_case; /* the address that NEXT stands for, if that is no further test */
} Segment;

typedef struct {
    const FlowGraph *graph;
    const Patching *patching;
    LoopForest *forest;
    Segment *at; /* by address */
    int count;
} Segments;

/* GRAPH and PATCHING must outlive the result. */
Segments *segments_new(const FlowGraph *graph, const Patching *patching);
void segments_free(Segments *segments);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Segments, segments_free)

/* The segment that begins at ADDRESS, or else the first after it, to which padding leads; or ELSEWHERE. */
int segments_from(const Segments *segments, uint64_t address);

/* How many loops the way between two blocks enters. FROM may be NO_BLOCK. */
int segments_loops_entered(const LoopForest *forest, int from, int to);

/* Such a one acts on the comparison of an earlier segment. */
static inline bool segment_is_lone_branch(const Segment *segment)
{
    return segment->work.instructions == 1 && segment->next != NOWHERE && segment->taken != NOWHERE &&
           !segment->tested_bit;
}

static inline bool segment_departs(const Segment *segment)
{
    return segment->next == NOWHERE && segment->taken == NOWHERE;
}
