/* Ways to make and read the tables of small runs and builds. */
#pragma once

#include "model/build_builder.h"
#include "tables/catalog.h"

Table *run_builder_table(const Run *run, const TableType *type);

/* OPTIONS may be NULL. */
Table *build_builder_table(const Build *build, const BuildOptions *options, const TableType *type);

/* The first row with TEXT in the column KEY, or -1. */
int row_with(const Table *table, const char *key, const char *text);

/* A number of any type; NaN if it is not measured. */
double number_at(const Table *table, int row, const char *key);

/* "–" if it is not measured. */
const char *text_at(const Table *table, int row, const char *key);
