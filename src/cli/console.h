/* hotloop's own words to the user: what a stream can show, complaints, and the progress bar. */
#pragma once

#include <stdint.h>

#include "base/progress.h"
#include "render/terminal.h"

/* What STREAM can show, by its device, the locale, COLUMNS, TERM and NO_COLOR. */
Terminal console_terminal(FILE *stream);

/* Whether STREAM is a terminal whose cursor can be moved. */
bool console_takes_escapes(FILE *stream);

/* Writes "hotloop: " and a message to standard error. Its later lines, the remedy, are set under the first.
 */
void console_complain(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Appears on standard error once a job has taken a second, and only if that is a terminal. */
typedef struct {
    Progress progress;
    int64_t next_us; /* when to draw again */
    bool drawn;
} ProgressBar;

ProgressBar progress_bar_start(void);
void progress_bar_erase(ProgressBar *bar);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgressBar, progress_bar_erase)
