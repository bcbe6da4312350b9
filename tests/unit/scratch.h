/* A test's own directory, which is removed with the variable: g_autoptr(Scratch) directory = scratch_new().
 */
#pragma once

#include <ftw.h>
#include <glib.h>
#include <stdio.h>

typedef char Scratch;

static inline Scratch *scratch_new(void)
{
    return g_dir_make_tmp("hotloop-test-XXXXXX", NULL);
}

static inline int scratch_remove_entry(const char *path, const struct stat *file G_GNUC_UNUSED,
                                       int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static inline void scratch_free(Scratch *directory)
{
    nftw(directory, scratch_remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    g_free(directory);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scratch, scratch_free)
