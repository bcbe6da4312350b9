/* Finds the source file that debug information names, and judges whether it is the one that was compiled. */
#pragma once

#include <sys/stat.h>

#include "profile/run.h"

typedef struct {
    SourceState state;
    GPtrArray *lines; /* the first is line 1. NULL if it is missing or different */
    char *bytes;
} SourceText;

/* Looks at FILE's own path and then, unless a sound file is there, under DIRECTORIES for the longest end of
 * that path. A file with fewer than LINE_COUNT lines is another. Only regular files of up to 64 MiB count. */
SourceText source_text_find(const SourceFile *file, int64_t line_count, const char *const *directories);
void source_text_clear(SourceText *text);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SourceText, source_text_clear)

/* As SourceFile.built_ns has it. */
static inline int64_t stat_modified_ns(const struct stat *file)
{
    const int64_t second = 1000000000;

    return CLAMP(file->st_mtim.tv_sec, 0, INT64_MAX / second - 1) * second + file->st_mtim.tv_nsec;
}
