/* hotloop report with --loop or --function. */
#pragma once

#include "cli/output.h"

typedef struct {
    char *loop, *function;  /* the options; NULL if not given */
    const TableType *table; /* NULL for all of them */
} FocusRequest;

/* Sets the request's table from TABLE, a name or NULL. Fails on wrong arguments. */
bool report_focus_check(FocusRequest *request, const char *table, const Output *output, GError **error);

/* The tables that only a loop or a function has. */
Terms focus_table_terms;

/* Opens, writes and closes OUTPUT, unless nothing matches. */
bool report_focus(const FocusRequest *request, const RunModel *model, Output *output, GError **error);
