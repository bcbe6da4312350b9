/* The tables of one loop or function, by name. Each is made in a file of its own. */
#pragma once

#include "model/focus/focus.h"
#include "tables/table.h"

typedef enum {
    FOR_PROGRAMS, /* every row, and none but those with data */
    FOR_STUDY,    /* for people: every row, under titles */
    FOR_A_GLANCE, /* the same with what is cold folded away */
} Audience;

typedef struct {
    const char *name;
    const char *help; /* one line */

    /* The caller frees it. */
    Table *(*new_empty)(const RunModel *model);

    /* Each row bears the focus's id, so that one table can hold several. */
    void (*add_rows)(Table *table, const Focus *focus, Audience audience);
} FocusTable;

extern const FocusTable ABOUT_TABLE, SOURCE_TABLE, ASSEMBLY_TABLE, CALLERS_TABLE, THREADS_TABLE;

/* All of them, in the order of a report, and then NULL. */
extern const FocusTable *const FOCUS_TABLES[];
