/* What a function's instructions say of the source that its loops came from. Internal to this layer.
 *
 * Lines are not equally true. An instruction that the compiler made up, or moved, has the line of a
 * declaration, or just that of the instruction before it; a store or a multiplication is where its statement
 * is. */
#pragma once

#include "binary/anatomy.h"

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

typedef struct {
    GArray *own;                 /* Clue: one for each instruction that is in no nested loop */
    GArray *tests;               /* LoopTest: those in nested loops too */
    int end;                     /* the index after its last nested loop */
    const SourceSite *next_test; /* the first branch that its code falls into with another line; or NULL */
    const SourceSite
        *guard; /* the nearest branch on every way to it. Only in gcc's OpenMP regions; or NULL */
    const SourceSite *outer_guard; /* likewise the nearest from a line before the guard's */
} LoopClues;

typedef struct {
    LoopClues *loops; /* by the forest's indices */
    int loop_count;
    int first_line, last_line; /* of all the function's own text in its file; 0 if there is none */
} Clues;

/* Reads the graph, the forest and the source of ANATOMY. */
Clues *clues_new(const Anatomy *anatomy, Sources *sources);
void clues_free(Clues *clues);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Clues, clues_free)
