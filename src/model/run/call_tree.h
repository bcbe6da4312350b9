/* The stacks of a run, merged into one tree of named frames.
 *
 * Stacks that differ only in their addresses become one path. Beneath a function come the loops and inlined
 * calls around the instruction, nested as in the source. Every nanosecond of the run's CPU time is in exactly
 * one node: what is not known has a frame that says so. */
#pragma once

#include "analyze/numbering.h"
#include "model/run/flat_profile.h"

typedef enum {
    CALL_FUNCTION,
    CALL_INLINED,
    CALL_LOOP,
    CALL_KERNEL,    /* a leaf: the time in the kernel on behalf of its parent */
    CALL_TRUNCATED, /* a root: stands for the callers that could not be unwound */
    CALL_UNSAMPLED, /* a root without children */
    CALL_RARE,      /* stands for what call_tree_prune took out */
} CallKind;

typedef struct {
    CallKind kind;
    const char *name;
    Id hotspot; /* of the function or loop; of an inlined call, the function that holds it; else NONE */
} CallFrame;

typedef struct {
    Id parent; /* a smaller id; NONE for a root */
    Id frame;
    Id category;     /* of its own time. Siblings differ in frame or in category */
    int64_t self_ns; /* over all threads, without its children */
} CallNode;

typedef struct {
    Id user, kernel;
} StackNodes;

typedef struct {
    const FlatProfile *flat;
    GArray *frames, *nodes; /* some nodes may have no time beneath them, until the tree is pruned */

    /* Private. */
    StackNodes *of_stack;
    Id unsampled;
    Numbering frame_numbers, node_numbers;
    GStringChunk *names;
} CallTree;

/* FLAT must outlast the tree. */
CallTree *call_tree_new(const FlatProfile *flat);
void call_tree_free(CallTree *tree);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallTree, call_tree_free)

ROW_ACCESSOR(CallTree, call_tree, CallFrame, frame, frames)
ROW_ACCESSOR(CallTree, call_tree, CallNode, node, nodes)

/* The node that has the user time of STACK, or with NONE the unsampled time. */
static inline Id call_tree_node_of(const CallTree *tree, Id stack)
{
    return stack == NONE ? tree->unsampled : tree->of_stack[stack].user;
}

/* Replaces what FRAMES holds with the ids of the frames from the root down to NODE. */
void call_tree_path(const CallTree *tree, Id node, GArray *frames);

/* Adds the own time of THREAD in each node to TALLY. */
void call_tree_tally_thread(const CallTree *tree, Id thread, Tally *tally);

/* Keeps the KEPT nodes that matter most, to the run or to one of its threads, and renumbers them. They keep
 * their totals, and so do the categories. The other calls become CALL_RARE frames, beneath which up to KEPT
 * more nodes name the functions that the time was spent in. Returns whether any time was moved. */
bool call_tree_prune(CallTree *tree, Id kept);
