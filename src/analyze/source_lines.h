/* Copies into a run the source text of its code lines. It needs the run's rows, and no binary. */
#pragma once

#include "profile/run.h"

/* Looks for the files where they were compiled and in the run's SETTING_SOURCE_DIR directories, and warns of
 * those that have changed. EARLIER is another analysis of the same experiment, RUN itself, or NULL: its text
 * stays where no better file is found. As these are the last texts that a run gets, it then masks the
 * secrets in all of them. */
void source_lines_read(Run *run, const Run *earlier);
