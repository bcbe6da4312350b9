#include "cli/search.h"

#include <stdlib.h>

#include "base/error.h"
#include "profile/run.h"

static bool resolve(const char *option, char **directory, GError **error)
{
    g_autofree char *absolute = realpath(*directory, NULL);

    if (!absolute)
        return fail_errno(error, "cannot use --%s '%s'", option, *directory);
    if (!g_file_test(absolute, G_FILE_TEST_IS_DIR))
        return fail(error, "cannot use --%s '%s': it is not a directory\nname the directory that holds it",
                    option, *directory);
    g_free(*directory);
    *directory = g_steal_pointer(&absolute);
    return true;
}

bool search_paths_resolve(SearchPaths *paths, GError **error)
{
    for (char **directory = paths->sources; directory && *directory; directory++)
        if (!resolve(SETTING_SOURCE_DIR, directory, error))
            return false;

    /* An empty word ends the search for debug files. */
    for (char **directory = paths->debug; directory && *directory; directory++)
        if (**directory && !resolve(SETTING_DEBUG_DIR, directory, error))
            return false;
    return true;
}

void search_paths_record(const SearchPaths *paths, Manifest *manifest)
{
    for (char **directory = paths->sources; directory && *directory; directory++)
        manifest_set(manifest, SETTING_SOURCE_DIR, *directory);
    for (char **directory = paths->debug; directory && *directory; directory++)
        manifest_set(manifest, SETTING_DEBUG_DIR, *directory);
}
