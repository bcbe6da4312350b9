#include "agent/host.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "agent/store.h"
#include "agent/system.h"
#include "agent/text.h"

#define CPU_FOLDER "/sys/devices/system/cpu/"

enum { MOST_CPUS = 8192, LINE_SIZE = 128 };

static size_t read_part(const char *path, uint64_t offset, char *buffer, size_t size)
{
    const long file = KERNEL(openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);

    if (file < 0)
        return 0;

    const long length = KERNEL(pread64, file, buffer, size, offset);

    KERNEL(close, file);
    return length > 0 ? (size_t)length : 0;
}

void host_find_placement(char *const *environment, Placement *placement)
{
    launcher_find(environment, (uint64_t)KERNEL(getpid), read_part, placement);
}

static void name_file(char path[PATH_MAX], const char *directory, const char *suffix)
{
    Text text = text_over(path, PATH_MAX);

    text_add(&text, directory);
    text_add(&text, "/");
    text_add(&text, text_after_last(store_header()->host, '/'));
    text_add(&text, suffix);
}

/* The kernel lists the CPUs of a core in rising order, so the first stands for the core. */
static void add_cpu(long file, uint64_t cpu)
{
    char path[LINE_SIZE], siblings[LINE_SIZE], line[LINE_SIZE];
    Text text = text_over(path, sizeof path);

    text_add(&text, CPU_FOLDER "cpu");
    text_add_number(&text, cpu);
    text_add(&text, "/topology/thread_siblings_list");
    if (!system_read_file(path, siblings, sizeof siblings))
        return;
    text = text_over(line, sizeof line);
    text_add_number(&text, cpu);
    text_add(&text, " ");
    text_add_number(&text, text_number(siblings));
    text_add(&text, "\n");
    KERNEL(write, file, line, strlen(line));
}

void host_describe_cores(const char *directory)
{
    char path[PATH_MAX], online[PATH_MAX];
    uint64_t limit[2] = {0};

    /* Any other folder is a rank's, or scratch, and has a hotloop beside it. */
    if (strcmp(text_after_last(directory, '/'), "raw") != 0)
        return;
    name_file(path, directory, TRACE_TOPOLOGY_SUFFIX);
    if (KERNEL(faccessat, AT_FDCWD, path, F_OK) == 0 ||
        !system_read_file(CPU_FOLDER "online", online, sizeof online))
        return;

    /* A write beyond the limit would raise SIGXFSZ. */
    if (KERNEL(getrlimit, RLIMIT_FSIZE, limit) != 0 || limit[0] < (uint64_t)MOST_CPUS * LINE_SIZE)
        return;
    name_file(path, directory, TRACE_CORES_SUFFIX);

    const uint64_t last = text_number(text_after_last(text_after_last(online, ','), '-'));
    const long file = KERNEL(openat, AT_FDCWD, path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);

    if (file < 0)
        return;
    for (uint64_t cpu = 0; cpu <= last && cpu < MOST_CPUS; cpu++)
        add_cpu(file, cpu);
    KERNEL(close, file);
}
