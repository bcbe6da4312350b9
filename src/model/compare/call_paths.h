/* The call trees of the runs in a comparison, merged into one.
 *
 * Its frames are functions, which match as in the table of functions. Compilers differ in what they inline,
 * so a frame also stands for the function's loops, its inlined calls, and its calls to itself or its clones.
 */
#pragma once

#include "model/compare/comparison.h"

typedef struct {
    Id parent;  /* an earlier path; NONE for the first, which is the whole run */
    Item *item; /* the last frame and its module, with the CPU time of the stacks that have this path */
} CallPath;

/* Each is an array of CallPath, those with the largest share of any run first. */
typedef struct {
    GArray *top_down;
    GArray *callers; /* from the function that the time was spent in, back through its callers */
} CallPaths;

/* MODELS has the model of each member. Each array has up to MOST paths. */
CallPaths *call_paths_new(const Comparison *comparison, const RunModel *const *models, guint most);
void call_paths_free(CallPaths *paths);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CallPaths, call_paths_free)
