#include "base/cache_directory.h"

#include <sys/stat.h>
#include <unistd.h>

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
