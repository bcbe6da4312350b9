#include "format/kept_file.h"

#include "format/text.h"

enum {
    LONGEST_NAME = 80,
    LONGEST_ID = 128,
    FRESH_S = 3600,
    SMALL_FILE = 16 << 20,
    SHARE_OF_FREE_SPACE = 8,
};

static char *append(char *at, const char *text, size_t most)
{
    while (*text && most-- > 0)
        *at++ = *text++;
    return at;
}

static char *append_hex(char *at, uint64_t number)
{
    for (int shift = 60; shift >= 0; shift -= 4)
        *at++ = "0123456789abcdef"[number >> shift & 0xf];
    return at;
}

KeptName kept_file_name(const TraceModule *module)
{
    KeptName name = {""};
    uint64_t hash = 0;

    for (const char *at = module->path; *at; at++)
        hash = hash * 131 + (uint8_t)*at;

    char *end = append(append(name.text, text_after_last(module->path, '/'), LONGEST_NAME), ".", 1);

    end = append(append_hex(end, hash), ".", 1);
    if (*module->build_id)
        append(end, module->build_id, LONGEST_ID);
    else
        append_hex(append_hex(end, module->file_size), module->file_mtime_ns);
    return name;
}

/* By a package manager or an administrator. Such files add up to gigabytes, and seldom change. */
static bool is_installed(const char *path, const struct stat *status, uid_t user)
{
    static const char *const trees[] = {"/usr/lib", "/usr/bin/", "/usr/sbin/", "/lib/",
                                        "/lib64/",  "/bin/",     "/sbin/",     "/nix/store/"};
    static const char *const folders[] = {"/site-packages/", "/dist-packages/", "/opt/spack/", "/opt/conda/",
                                          "conda3/",         "forge3/",         "/envs/"};

    for (size_t i = 0; i < sizeof trees / sizeof *trees; i++)
        if (text_after(path, trees[i]))
            return true;
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (text_find(path, folders[i]))
            return true;
    return status->st_uid != user && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

bool kept_file_is_at_risk(const TraceModule *module, const struct stat *status, uid_t user, time_t now,
                          int64_t *budget)
{
    const bool is_fresh = status->st_mtime > now - FRESH_S;
    const bool installed = is_installed(module->path, status, user);

    if (module->kind != TRACE_EXECUTABLE && module->kind != TRACE_LIBRARY)
        return false;
    if (!installed && (is_fresh || module->kind == TRACE_EXECUTABLE))
        return true;
    if ((installed && !(is_fresh && status->st_size <= SMALL_FILE)) || status->st_size > *budget)
        return false;
    *budget -= status->st_size;
    return true;
}

bool kept_file_fits(uint64_t size, const struct statfs *disk)
{
    return !disk->f_blocks || size <= disk->f_bavail * (uint64_t)disk->f_bsize / SHARE_OF_FREE_SPACE;
}
