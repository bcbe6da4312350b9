/* A traced process stands still while these run, so each makes as few system calls as it can. */
#include "record/procfs.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"

enum { CHUNK = 8192 };

ProcPath procfs_path(pid_t pid, const char *name)
{
    ProcPath path;

    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

void procfs_read(pid_t pid, const char *name, GString *text)
{
    int file = open(procfs_path(pid, name).text, O_RDONLY | O_CLOEXEC);

    g_string_truncate(text, 0);
    if (file < 0)
        return;

    /* /proc gives less than was asked for only at the end. */
    for (ssize_t size = CHUNK; size == CHUNK;) {
        size_t before = text->len;

        g_string_set_size(text, before + CHUNK);
        size = read(file, text->str + before, CHUNK);
        g_string_truncate(text, before + MAX(size, 0));
    }
    close(file);
}

char **procfs_words(pid_t pid, const char *name)
{
    g_autoptr(GString) text = g_string_new(NULL);

    procfs_read(pid, name, text);
    return text_unpack_words(text);
}

char *procfs_link(pid_t pid, const char *name)
{
    char target[PATH_MAX];
    ssize_t size = readlink(procfs_path(pid, name).text, target, sizeof target);

    return size > 0 ? g_strndup(target, size) : NULL;
}

static uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);

    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}

bool procfs_status(pid_t task, ProcStatus *status)
{
    g_autoptr(GString) text = g_string_sized_new(CHUNK);

    procfs_read(task, "status", text);
    *status = (ProcStatus){
        .process = (pid_t)number_after(text->str, "\nTgid:"),
        .parent = (pid_t)number_after(text->str, "\nPPid:"),
        .rss_kb = number_after(text->str, "\nVmRSS:"),
        .peak_kb = number_after(text->str, "\nVmHWM:"),
    };
    return status->process != 0;
}

static CpuTime from_ticks(const uint64_t *ticks)
{
    int64_t tick_ns = 1000000000 / sysconf(_SC_CLK_TCK);

    return (CpuTime){(int64_t)ticks[0] * tick_ns, (int64_t)ticks[1] * tick_ns};
}

bool procfs_stat(pid_t pid, ProcStat *stat)
{
    enum {
        PARENT = 4,
        FLAGS = 9,
        UTIME = 14,
        CUTIME = 16,
        THREADS = 20,
        START_TIME = 22,
        END_CODE = 27,
        START_STACK = 28,
        ARG_START = 48,
        ARG_END = 49,
    };
    enum { FORKED_BUT_NOT_EXECUTED = 0x40 };
    g_autoptr(GString) text = g_string_sized_new(CHUNK);
    uint64_t fields[ARG_END + 1]; /* numbered as in proc(5) */

    procfs_read(pid, "stat", text);

    char *next = strrchr(text->str, ')'); /* the name may hold anything */

    if (!next || strlen(next) < strlen(") S"))
        return false;

    const bool is_zombie = strchr("ZX", next[strlen(") ")]);
    const bool is_stopped = strchr("Tt", next[strlen(") ")]);

    next += strlen(") S");
    for (int i = PARENT; i <= ARG_END; i++)
        fields[i] = strtoull(next, &next, 10);
    *stat = (ProcStat){
        .parent = (pid_t)fields[PARENT],
        .has_executed = !(fields[FLAGS] & FORKED_BUT_NOT_EXECUTED),
        .has_ended = is_zombie && fields[THREADS] <= 1,
        .is_stopped = is_stopped,
        .birth = fields[START_TIME],
        .image = fields[END_CODE] + fields[START_STACK] + 1,
        .arguments_start = fields[ARG_START],
        .arguments_end = fields[ARG_END],
        .own = from_ticks(fields + UTIME),
        .reaped = from_ticks(fields + CUTIME),
    };
    return true;
}

pid_t procfs_next_id(GDir *listing)
{
    for (const char *name; listing && (name = g_dir_read_name(listing));)
        if (g_ascii_isdigit(*name))
            return (pid_t)strtol(name, NULL, 10);
    return 0;
}
