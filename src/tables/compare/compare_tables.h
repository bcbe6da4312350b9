/* The tables of a comparison: a row for each item, and columns for each side, whose keys end in its name. */
#pragma once

#include "model/compare/difference.h"
#include "tables/table.h"

/* The caller frees each table. */
Table *compare_table(const Comparison *comparison, Subject subject);

/* Speedup and efficiency of the run, and then of each function. Only of runs. */
Table *scaling_table(const Comparison *comparison);

/* As in the column `verdict`; NULL if it is unknown. */
const char *verdict_of(const Difference *difference, Subject subject);

/* As in --table. */
const char *subject_name(Subject subject);

/* What the rows are, in one line. */
const char *subject_help(Subject subject);
#define SCALING_HELP "the speedup of the run, and then of each function"

/* The table `warnings`. The caller frees it. */
Table *doubts_table(const Comparison *comparison);
#define DOUBTS_HELP "what makes the comparison doubtful"
