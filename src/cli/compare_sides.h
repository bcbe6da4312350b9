/* The experiments of a comparison: whether they can be compared, and which of them are repeats. */
#pragma once

#include "cli/results.h"
#include "model/compare/comparison.h"

/* Adds the Results of each of DIRECTORIES to ALL. */
bool compare_sides_load(char **directories, const Choices *choices, GPtrArray *all, GError **error);

/* With its warnings. ALL must outlast the comparison. */
Comparison *compare_sides_match(const GPtrArray *all);

/* Fails if there is only one side. */
bool compare_sides_check(const Comparison *comparison, GError **error);
