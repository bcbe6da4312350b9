#include "binary/source_path.h"

#include <glib.h>
#include <stdbool.h>
#include <stdlib.h>

static char *tidy(const char *path)
{
    g_auto(GStrv) parts = g_strsplit(path, "/", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    for (char **part = parts; *part; part++) {
        if (strcmp(*part, "..") == 0 && kept->len > 0 && strcmp(kept->pdata[kept->len - 1], "..") != 0)
            g_ptr_array_set_size(kept, (int)kept->len - 1);
        else if (**part && strcmp(*part, ".") != 0)
            g_ptr_array_add(kept, *part);
    }
    g_ptr_array_add(kept, NULL);

    g_autofree char *joined = g_strjoinv("/", (char **)kept->pdata);
    return g_strconcat(g_path_is_absolute(path) ? "/" : "", joined, NULL);
}

/* libdw has already put the directory before the files that are in it. */
static bool is_complete(const char *directory, const char *name)
{
    return g_path_is_absolute(name) || !directory || !*directory ||
           (g_str_has_prefix(name, directory) && name[strlen(directory)] == '/');
}

char *source_path(const char *directory, const char *name)
{
    g_autofree char *whole =
        is_complete(directory, name) ? g_strdup(name) : g_build_filename(directory, name, NULL);
    g_autofree char *path = tidy(whole);

    /* After a symbolic link, .. leads elsewhere: clang finds its headers under /bin/../lib/gcc/../../include.
     */
    if (g_path_is_absolute(whole) && strstr(whole, "/../") && !g_file_test(path, G_FILE_TEST_EXISTS))
        return realpath(whole, NULL) ?: g_steal_pointer(&path);
    return g_steal_pointer(&path);
}
