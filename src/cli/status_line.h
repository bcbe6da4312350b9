/* One line about the running build, in the bottom row of the terminal. */
#pragma once

#include "record/build/record.h"

typedef struct StatusLine StatusLine;

/* NULL unless standard error is a terminal that can show it. It appears after a second. Call it from the only
 * thread, before the build starts. */
StatusLine *status_line_new(void);

/* For a BuildAudience, whose data is the line. It never blocks. */
void status_line_show(const BuildStatus *status, void *line);

/* Returns once the terminal has its row back. */
void status_line_free(StatusLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatusLine, status_line_free)
