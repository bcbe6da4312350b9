#include "record/kept_files.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"

void kept_files_prepare(const char *raw, const char *traces)
{
    g_autofree char *folder = g_build_filename(raw, KEPT_FILES_LOADED, NULL);
    g_autofree char *link = g_build_filename(traces, KEPT_FILES_LOADED, NULL);

    mkdir(folder, 0777);
    if (!g_str_equal(raw, traces) && symlink(folder, link))
        return; /* nothing is kept */
}

void kept_files_leave(const char *traces)
{
    g_autofree char *link = g_build_filename(traces, KEPT_FILES_LOADED, NULL);

    if (g_file_test(link, G_FILE_TEST_IS_SYMLINK))
        unlink(link);
}

void kept_files_add(const char *traces, const TraceModule *module, const Image *image)
{
    static int64_t budget = KEPT_FILE_BUDGET;
    g_autofree char *path = g_build_filename(traces, KEPT_FILES_LOADED, kept_file_name(module).text, NULL);
    struct statfs disk = {0};
    struct stat status;

    /* IMAGE maps the file, so its bytes are there even if it has been removed since. */
    if (stat(module->path, &status))
        status = (struct stat){.st_mode = S_IRUSR, .st_uid = geteuid(), .st_mtime = time(NULL)};
    if (access(path, F_OK) && kept_file_is_at_risk(module, &status, geteuid(), time(NULL), &budget) &&
        statfs(traces, &disk) == 0 && kept_file_fits(image->size, &disk) &&
        g_file_set_contents_full(path, (const char *)image->bytes, (gssize)image->size,
                                 G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_ONLY_EXISTING,
                                 (int)(status.st_mode & 0666) | S_IRUSR | S_IWUSR, NULL))
        utimensat(AT_FDCWD, path, (struct timespec[]){status.st_atim, status.st_mtim}, 0);
}

static bool have_same_bytes(const char *one, const char *other)
{
    g_autoptr(GMappedFile) a = g_mapped_file_new(one, false, NULL);
    g_autoptr(GMappedFile) b = g_mapped_file_new(other, false, NULL);

    return a && b && g_mapped_file_get_length(a) > 0 &&
           g_mapped_file_get_length(a) == g_mapped_file_get_length(b) &&
           !memcmp(g_mapped_file_get_contents(a), g_mapped_file_get_contents(b), g_mapped_file_get_length(a));
}

/* The copy has the original's time of modification. */
static bool is_unchanged(const char *original, const char *copy, const struct stat *copied)
{
    struct stat status;

    if (stat(original, &status) || !S_ISREG(status.st_mode) || status.st_size != copied->st_size)
        return false;

    /* Some file systems keep only seconds. */
    if (status.st_mtime != copied->st_mtime ||
        (copied->st_mtim.tv_nsec && status.st_mtim.tv_nsec != copied->st_mtim.tv_nsec))
        return false;
    return timespec_ns(status.st_ctim) < timespec_ns(copied->st_ctim) || have_same_bytes(original, copy);
}

char *kept_files_find(const char *raw, const KeptName *name, const char *original)
{
    static const char *const folders[] = {KEPT_FILES_CHANGED, KEPT_FILES_LOADED};

    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *copy = g_build_filename(raw, folders[i], name->text, NULL);
        struct stat status;

        if (stat(copy, &status) == 0)
            return i > 0 && is_unchanged(original, copy, &status) ? NULL : g_steal_pointer(&copy);
    }
    return NULL;
}

void kept_files_retain(const char *raw, const KeptName *name)
{
    g_autofree char *folder = g_build_filename(raw, KEPT_FILES_CHANGED, NULL);
    g_autofree char *from = g_build_filename(raw, KEPT_FILES_LOADED, name->text, NULL);
    g_autofree char *to = g_build_filename(folder, name->text, NULL);

    mkdir(folder, 0777);
    rename(from, to);
}

void kept_files_discard(const char *raw)
{
    g_autofree char *folder = g_build_filename(raw, KEPT_FILES_LOADED, NULL);

    files_remove_tree(folder);
}
