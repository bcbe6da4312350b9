#include "agent/loader/kept_files.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "agent/store.h"
#include "agent/system.h"
#include "agent/text.h"
#include "format/kept_file.h"

static void name_copy(char path[PATH_MAX], const TraceModule *module, const char *suffix)
{
    const size_t folder = (size_t)(text_after_last(store_path(), '/') - store_path());

    memcpy(path, store_path(), folder);
    text_format(path + folder, PATH_MAX - folder, KEPT_FILES_LOADED "/%s%s", kept_file_name(module).text,
                suffix);
}

static bool has_room(long to, off_t size)
{
    struct statfs disk = {0};

    KERNEL(fstatfs, to, &disk);
    return (uint64_t)size <= system_limit(RLIMIT_FSIZE) && kept_file_fits((uint64_t)size, &disk);
}

/* The first way shares the blocks, or leaves the work to the file server, where it can. */
static bool copy_bytes(long from, long to, off_t size)
{
    long done;

    while (size > 0 && (done = KERNEL(copy_file_range, from, NULL, to, NULL, size, 0)) > 0)
        size -= done;
    while (size > 0 && (done = KERNEL(sendfile, to, from, NULL, size)) > 0)
        size -= done;
    return size == 0;
}

/* Of the processes that load a file at once, the one that creates the unfinished copy fills it. */
static void copy(const char *source, const struct stat *status, const char *unfinished, const char *finished)
{
    const long to = KERNEL(openat, AT_FDCWD, unfinished, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                           (status->st_mode & 0666) | S_IRUSR | S_IWUSR);

    if (to < 0)
        return;

    const long from = KERNEL(openat, AT_FDCWD, source, O_RDONLY | O_CLOEXEC);
    const struct timespec times[] = {status->st_atim, status->st_mtim};
    bool whole = from >= 0 && has_room(to, status->st_size) && copy_bytes(from, to, status->st_size);

    KERNEL(utimensat, to, NULL, times, 0);
    whole &= KERNEL(close, to) == 0;
    if (from >= 0)
        KERNEL(close, from);
    if (!whole || KERNEL(renameat, AT_FDCWD, unfinished, AT_FDCWD, finished) != 0)
        KERNEL(unlinkat, AT_FDCWD, unfinished, 0);
}

void kept_files_add(const TraceModule *module)
{
    static char finished[PATH_MAX], unfinished[PATH_MAX];
    static int64_t budget = KEPT_FILE_BUDGET;
    /* This one is there even if the file is gone already, or never had a name. */
    const char *source =
        module->kind == TRACE_EXECUTABLE && getauxval(AT_BASE) ? "/proc/self/exe" : module->path;
    const time_t now = (time_t)(system_clock_ns(CLOCK_REALTIME) / 1000000000);
    struct stat status = {0};

    if (KERNEL(newfstatat, AT_FDCWD, source, &status, 0) != 0 || !S_ISREG(status.st_mode) ||
        !kept_file_is_at_risk(module, &status, (uid_t)KERNEL(geteuid), now, &budget))
        return;
    name_copy(finished, module, "");
    name_copy(unfinished, module, KEPT_FILE_UNFINISHED);
    if (KERNEL(faccessat, AT_FDCWD, finished, F_OK) != 0)
        copy(source, &status, unfinished, finished);
}
