#include "record/waits/task.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "record/procfs.h"
#include "record/waits/syscalls.h"

enum { LONGEST_LINE = 256 };

static ProcPath task_path(pid_t pid, pid_t tid, const char *name)
{
    ProcPath path;

    snprintf(path.text, sizeof path.text, "/proc/%d/task/%d/%s", pid, tid, name);
    return path;
}

static bool read_line(int descriptor, char line[LONGEST_LINE])
{
    const ssize_t size = pread(descriptor, line, LONGEST_LINE - 1, 0);

    line[MAX(size, 0)] = '\0';
    return size > 0;
}

static bool read_file(pid_t pid, pid_t tid, const char *name, char line[LONGEST_LINE])
{
    const int descriptor = open(task_path(pid, tid, name).text, O_RDONLY | O_CLOEXEC);

    if (descriptor < 0)
        return false;

    const bool was_read = read_line(descriptor, line);

    close(descriptor);
    return was_read;
}

int task_open_schedule(pid_t pid, pid_t tid)
{
    return open(task_path(pid, tid, "schedstat").text, O_RDONLY | O_CLOEXEC);
}

int task_open_whereabouts(pid_t pid, pid_t tid)
{
    return open(task_path(pid, tid, "syscall").text, O_RDONLY | O_CLOEXEC);
}

bool task_read_schedule(int descriptor, Schedule *schedule)
{
    char line[LONGEST_LINE], *next = line;

    if (!read_line(descriptor, line))
        return false;
    schedule->cpu_ns = strtoull(next, &next, 10);
    schedule->queued_ns = strtoull(next, &next, 10);
    schedule->turns = strtoull(next, &next, 10);
    return true;
}

/* By the letter that ps shows, which anyone may read. */
static SeenState state_by_letter(pid_t pid, pid_t tid, SeenState asleep)
{
    char line[LONGEST_LINE];
    const char *name_end = read_file(pid, tid, "stat", line) ? strrchr(line, ')') : NULL;

    switch (name_end && name_end[1] ? name_end[2] : 'X') {
    case 'R':
        return SEEN_RUNNABLE;
    case 'D':
        return SEEN_IN_IO;
    case 'S':
        return asleep;
    case 'X':
    case 'Z':
        return SEEN_GONE;
    default:
        return SEEN_IN_OTHER;
    }
}

/* The file says "running"; or a call's number, its arguments, sp and pc; or outside a call, as in a page
 * fault, -1, sp and pc. */
Whereabouts task_whereabouts(pid_t pid, pid_t tid, int descriptor)
{
    char line[LONGEST_LINE], *next = line;
    uint64_t arguments[SYSCALL_ARGUMENTS];

    if (descriptor >= 0 ? !read_line(descriptor, line) : !read_file(pid, tid, "syscall", line))
        return (Whereabouts){state_by_letter(pid, tid, SEEN_FORBIDDEN)};
    if (g_str_has_prefix(line, "running"))
        return (Whereabouts){SEEN_RUNNABLE};

    const long number = strtol(next, &next, 10);

    for (int i = 0; number >= 0 && i < SYSCALL_ARGUMENTS; i++)
        arguments[i] = strtoull(next, &next, 16);

    const uint64_t sp = strtoull(next, &next, 16), pc = strtoull(next, &next, 16);

    if (number < 0 || !pc)
        return (Whereabouts){state_by_letter(pid, tid, SEEN_IN_OTHER), sp, pc};
    return (Whereabouts){syscall_awaits(number, arguments), sp, pc};
}

void task_list_children(pid_t pid, pid_t tid, GArray *pids)
{
    g_autofree char *text = NULL;

    if (!g_file_get_contents(task_path(pid, tid, "children").text, &text, NULL, NULL))
        return;

    char *next = text;

    for (pid_t child; (child = (pid_t)strtol(next, &next, 10)) > 0;)
        g_array_append_val(pids, child);
}
