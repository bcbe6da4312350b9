/* What a function's instructions say of the source that its loops came from. Internal to this layer.
 *
 * Lines are not equally true. An instruction that the compiler made up, or moved, has the line of a
 * declaration, or just that of the instruction before it; a store or a multiplication is where its statement
 * is. */
#pragma once

#include "binary/dwarf/source.h"
#include "binary/loops/forest.h"

typedef enum {
    CLUE_SHUFFLE, /* a copy, a spill, a jump: it says nothing */
    CLUE_WEAK,    /* a load, integer arithmetic, a branch */
    CLUE_STRONG,  /* a store, floating-point arithmetic, a call */
} ClueStrength;

typedef struct {
    const SourceSite *site; /* with a file and a line */
    ClueStrength strength;
} Clue;

/* A conditional branch that leaves a loop, or repeats it. */
typedef struct {
    const SourceSite *site;
    bool leaves, leaves_parent;
} LoopTest;

/* The test of a `for`, `while` or `do`. All copies of a source loop have the same one. */
typedef struct {
    const SourceSite *site; /* or NULL */
    bool is_doubtful;       /* a statement of the body has that site too, so the test may have lost its own */
    bool ends_parent;       /* the enclosing loop is the same one, split: the test leaves both */
} LoopHead;

typedef struct {
    LoopHead head;
    GArray *own;                 /* Clue: one for each instruction that is in no nested loop */
    GArray *tests;               /* LoopTest: those in nested loops too */
    int end;                     /* the index after its last nested loop */
    const SourceSite *next_test; /* the first branch that its code falls into with another line; or NULL */
    const SourceSite
        *guard; /* the nearest branch on every way to it. Only in gcc's OpenMP regions; or NULL */
    const SourceSite *outer_guard; /* likewise the nearest from a line before the guard's */
} LoopClues;

typedef struct {
    const FlowGraph *graph;
    const LoopForest *forest;
    Sources *sources;
    const char *file; /* the function's */
    LoopClues *loops; /* by the forest's indices */
    int loop_count;
    int first_line, last_line; /* of all the function's own text in its file; 0 if there is none */
} Clues;

Clues *clues_new(const FlowGraph *graph, const LoopForest *forest, Sources *sources, const char *file);
void clues_free(Clues *clues);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clues, clues_free)

/* A frame is the function's own text or one inlined call, and is named by any site in it. */
bool site_in_same_frame(const SourceSite *a, const SourceSite *b);
bool site_on_same_line(const SourceSite *a, const SourceSite *b); /* of one frame, whatever the columns */
bool site_precedes(const SourceSite *a, const SourceSite *b);

/* SITE, or the call in FRAME that it was inlined through. NULL if it is from elsewhere. */
const SourceSite *site_seen_from(const SourceSite *frame, const SourceSite *site);
