/* The tables of a comparison: a row for each item, and columns for each side, whose keys end in its name. */
#pragma once

#include "model/compare/difference.h"
#include "tables/catalog.h"

extern const TableType SUBJECT_TABLES[SUBJECT_COUNT], SCALING_TABLE, COMPARE_METRIC_TABLE,
    COMPARE_WARNINGS_TABLE;
