/* What one thread did when, in bounded memory however long it ran.
 *
 * Time is cut into slices of equal width, and only those in which the thread ran are kept. When they become
 * too many, the width doubles. A slice keeps its CPU time exactly, but only a few stacks. Beyond those, two
 * are joined, and one of them, drawn by weight, stands for both: so every stack keeps its time on average.
 *
 * Categories are not known yet, but they mostly follow from a stack's route: the modules that it passes
 * through. Stacks with the same route are joined first, which leaves the categories nearly exact. */
#pragma once

#include "profile/facts.h"

enum { HISTORY_FEWEST_SLICES = 32, HISTORY_MOST_SLICES = 256, HISTORY_PARTS = 6 };

typedef struct {
    Id stack;       /* NONE if the time was not sampled */
    uint32_t route; /* a hash */
    uint64_t user_us, kernel_us;
} Activity;

typedef struct {
    uint64_t start_us, end_us; /* from the first to the last activity in it */
    guint count;
    Activity parts[HISTORY_PARTS];
} HistorySlice;

/* Starts as all zeros. */
typedef struct {
    HistorySlice *slices; /* by time */
    guint count, capacity;
    guint doublings;
    Activity last;
    uint64_t draws;
} History;

void history_clear(History *history);

/* Spreads ACTIVITY evenly from START_US to END_US. Time never goes back: what would, is moved forward. */
void history_add(History *history, uint64_t start_us, uint64_t end_us, Activity activity);

/* Lets the last activity go on for CPU_US more, but not past END_US. */
void history_continue(History *history, uint64_t end_us, uint64_t cpu_us);

/* Leaves at most SLICES, or HISTORY_FEWEST_SLICES if that is more. */
void history_shorten(History *history, guint slices);
