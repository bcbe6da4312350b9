/* The tables `summary` and `warnings`, which have the same columns for every kind of experiment. */
#pragma once

#include "profile/facts.h"
#include "tables/table.h"

Table *summary_new(void);

/* A figure without a UNIT is a count; NaN was not measured. */
void summary_add(Table *table, const char *metric, double value, const char *unit, const char *meaning);

/* It begins with what went wrong in recording and analysis. */
Table *warnings_new(const Facts *facts);

/* REMEDY may be NULL. */
void warnings_add(Table *table, const char *code, const char *message, const char *remedy);
