/* Copies into a run the source text of its code lines. It needs the run's rows, and no binary. */
#pragma once

#include <sys/stat.h>

#include "profile/run.h"

/* Looks for the files where they were compiled and in the run's SETTING_SOURCE_DIR directories, and warns of
 * those that have changed. EARLIER is another analysis of the same experiment, RUN itself, or NULL: its text
 * stays where no better file is found. As these are the last texts that a run gets, it then masks the
 * secrets in all of them. */
void source_lines_read(Run *run, const Run *earlier);

/* As SourceFile.built_ns has it. */
static inline int64_t stat_modified_ns(const struct stat *file)
{
    const int64_t second = 1000000000;

    return CLAMP(file->st_mtim.tv_sec, 0, INT64_MAX / second - 1) * second + file->st_mtim.tv_nsec;
}
