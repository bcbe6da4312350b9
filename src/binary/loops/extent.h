/* Where in the source a loop is written. Internal to this layer. */
#pragma once

#include "binary/loops/clues.h"

/* The test of a `for`, `while` or `do`. All copies of a source loop have the same one. */
typedef struct {
    const SourceSite *site; /* or NULL */
    bool is_doubtful;       /* a statement of the body has that site too, so the test may have lost its own */
    bool ends_parent;       /* the enclosing loop is the same one, split: the test leaves both */
} LoopHead;

/* Whether both are on one line of one inlined call, whatever their columns. */
bool extent_on_same_line(const SourceSite *a, const SourceSite *b);

/* By the forest's indices. The caller frees the result. */
LoopHead *extent_find_heads(const LoopForest *forest, const Clues *clues);

/* Fills in the site, the lines and `mixed_files` of each loop, whose `source_loop` is set. */
void extent_find_lines(Anatomy *anatomy, const Clues *clues, const LoopHead *heads);
