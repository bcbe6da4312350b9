#include "analyze/builds/tree.h"

#include <limits.h>
#include <string.h>
#include <sys/stat.h>

/* Takes DIRECTORY. */
static void add_directory(GPtrArray *directories, GHashTable *seen, char *directory)
{
    if (!g_path_is_absolute(directory) || strlen(directory) >= PATH_MAX ||
        g_hash_table_contains(seen, directory)) {
        g_free(directory);
        return;
    }
    g_hash_table_add(seen, directory);
    add_directory(directories, seen, g_path_get_dirname(directory));
    g_ptr_array_add(directories, directory);
}

GPtrArray *tree_directories(const Build *build)
{
    GPtrArray *directories = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);

    for (Id id = 0; id < rows_in(build->jobs); id++) {
        const Job *job = build_job(build, id);

        if (job->directory)
            add_directory(directories, seen, g_strdup(job->directory));
        if (job->output)
            add_directory(directories, seen, g_path_get_dirname(job->output));
    }
    return directories;
}

bool tree_contains(const char *directory, const char *path)
{
    size_t length = g_str_equal(directory, "/") ? 0 : strlen(directory);

    return strncmp(directory, path, length) == 0 && (path[length] == '/' || path[length] == '\0');
}

char *tree_read(const char *directory, const char *name)
{
    g_autofree char *path = g_canonicalize_filename(name, directory);
    struct stat file;
    char *text = NULL;

    if (stat(path, &file) == 0 && S_ISREG(file.st_mode) && file.st_size > 0 && file.st_size <= G_MAXINT32)
        g_file_get_contents(path, &text, NULL, NULL);
    return text;
}

char *tree_match(const char *text, const char *pattern)
{
    if (!text)
        return NULL;

    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    return g_regex_match(regex, text, 0, &match) ? g_match_info_fetch(match, 1) : NULL;
}
