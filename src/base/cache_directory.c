#include "base/cache_directory.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "base/clock.h"

bool make_private_folder(const char *folder)
{
    struct stat status;

    return g_mkdir_with_parents(folder, 0700) == 0 && lstat(folder, &status) == 0 &&
           S_ISDIR(status.st_mode) && status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* Under sudo, $HOME may still be the user's, who could never remove what root made there. */
static bool is_in_own_tree(const char *path)
{
    struct stat status;

    if (stat(path, &status) == 0)
        return status.st_uid == geteuid() || (status.st_mode & S_IWOTH) || geteuid() != 0;

    g_autofree char *parent = g_path_get_dirname(path);

    return !g_str_equal(parent, path) && is_in_own_tree(parent);
}

char *cache_directory(const char *name)
{
    g_autofree char *folder = g_build_filename(g_get_user_cache_dir(), "hotloop", name, NULL);

    return g_path_is_absolute(folder) && is_in_own_tree(folder) && make_private_folder(folder)
               ? g_steal_pointer(&folder)
               : NULL;
}

typedef struct {
    char *path;
    int64_t size, modified_ns;
} CachedFile;

static void clear_file(void *file)
{
    g_free(((CachedFile *)file)->path);
}

static int compare_ages(const void *left, const void *right)
{
    const CachedFile *a = left, *b = right;

    return (a->modified_ns > b->modified_ns) - (a->modified_ns < b->modified_ns);
}

/* The oldest first. */
static GArray *list_files(const char *folder, bool (*is_exempt)(const char *path))
{
    g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
    GArray *files = g_array_new(false, false, sizeof(CachedFile));
    struct stat status;

    g_array_set_clear_func(files, clear_file);
    for (const char *name; listing && (name = g_dir_read_name(listing));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);

        if (lstat(path, &status) || !S_ISREG(status.st_mode) || is_exempt(path))
            continue;

        const CachedFile file = {g_steal_pointer(&path), status.st_size, timespec_ns(status.st_mtim)};

        g_array_append_val(files, file);
    }
    g_array_sort(files, compare_ages);
    return files;
}

void cache_trim(const char *folder, int64_t limit, bool (*is_exempt)(const char *path))
{
    g_autoptr(GArray) files = list_files(folder, is_exempt);
    int64_t size = 0;

    ARRAY_FOR_EACH(const CachedFile, file, files)
        size += file->size;
    ARRAY_FOR_EACH(const CachedFile, file, files)
        if (size > limit && (unlink(file->path) == 0 || errno == ENOENT))
            size -= file->size;
}
