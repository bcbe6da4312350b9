/* One line about the running command, in the bottom row of the terminal. */
#pragma once

#include <glib.h>

typedef struct StatusLine StatusLine;

/* NULL unless standard error is a terminal that can show it. Call it from the only
 * thread, before the command starts. */
StatusLine *status_line_new(void);

/* TEXT follows "hotloop: "; NULL takes the line away. It never blocks, and a forked child may call it. */
void status_line_show(StatusLine *line, const char *text);

/* Returns once the terminal has its row back. */
void status_line_free(StatusLine *line);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StatusLine, status_line_free)
