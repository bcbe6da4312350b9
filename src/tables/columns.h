/* Shorthand for defining columns, and the columns that say where a row's time was spent. */
#pragma once

#include "tables/catalog.h"

enum { SHOWN = IN_TEXT | IN_MARKDOWN, ONLY_TEXT = IN_TEXT | NOT_IN_MARKDOWN | NOT_IN_DATA };

/* clang-format off */
#define TEXT_COLUMN(key, title, short_title, flags, help) \
    {key, title, short_title, NULL, help, COLUMN_TEXT, 0, flags}
#define INTEGER_COLUMN(key, title, short_title, flags, help) \
    {key, title, short_title, NULL, help, COLUMN_INTEGER, 0, flags}
#define BOOLEAN_COLUMN(key, title, short_title, flags, help) \
    {key, title, short_title, NULL, help, COLUMN_BOOLEAN, 0, flags}
#define REAL_COLUMN(key, title, short_title, unit, flags, help) \
    {key, title, short_title, unit, help, COLUMN_REAL, 2, flags}

#define PROCESS_COLUMNS(flags) \
    TEXT_COLUMN("host", "Host", "Host", flags, "the name of the node"), \
    INTEGER_COLUMN("rank", "Rank", "Rank", flags, "the rank in MPI_COMM_WORLD"), \
    INTEGER_COLUMN("pid", "PID", "PID", flags, "the id of the process")
#define THREAD_COLUMNS(flags) \
    PROCESS_COLUMNS(flags), \
    INTEGER_COLUMN("tid", "TID", "TID", flags, "the id of the thread"), \
    INTEGER_COLUMN("omp_thread", "OMP Thread", "OMP", flags, "the thread's number in its OpenMP team")
/* clang-format on */

/* These fill PROCESS_COLUMNS and THREAD_COLUMNS in the last row. */
void columns_set_process(Table *table, const RunModel *model, Id process);
void columns_set_thread(Table *table, const RunModel *model, Id thread);
