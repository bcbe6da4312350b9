#include "binary/dwarf/source_path.h"

#include <glib.h>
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

static char *join(const char *directory, const char *name)
{
    return directory && !g_path_is_absolute(name) ? g_build_filename(directory, name, NULL) : g_strdup(name);
}

char *source_path(const char *working_directory, const char *directory, const char *name)
{
    g_autofree char *partial = join(directory, name);
    g_autofree char *whole = join(working_directory, partial);
    g_autofree char *path = tidy(whole);

    /* After a symbolic link, .. leads elsewhere: clang finds its headers under /bin/../lib/gcc/../../include.
     */
    if (g_path_is_absolute(whole) && strstr(whole, "/../") && !g_file_test(path, G_FILE_TEST_EXISTS))
        return realpath(whole, NULL) ?: g_steal_pointer(&path);
    return g_steal_pointer(&path);
}
