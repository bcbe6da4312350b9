/* The HTML page: the one in an experiment's directory, and hotloop report --format html. */
#pragma once

#include "cli/output.h"
#include "cli/results.h"

/* Replaces the page in the directory of RESULTS, atomically. */
bool report_page_store(const Results *results, GError **error);

/* Writes one page of all the RESULTS to OUTPUT, which it opens and closes. It never writes to a terminal.
 * Unless OUTPUT names a file, the page of one experiment also goes into its directory. */
bool report_page(const GPtrArray *results, Output *output, GError **error);
