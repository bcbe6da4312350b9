/* What /proc says of a process. Any of these fails once the process is gone. None keeps a descriptor. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct {
    int64_t user_ns, kernel_ns;
} CpuTime;

typedef struct {
    pid_t process, parent;
    uint64_t rss_kb, peak_kb; /* 0 for a zombie */
} ProcStatus;

typedef struct {
    pid_t parent;
    bool has_executed; /* since it was forked */
    bool has_ended;    /* all its threads: the first may be a zombie while others run */
    bool is_stopped;   /* by a signal, or for its tracer */
    uint64_t birth;    /* differs between two processes that had the same id */
    uint64_t image;    /* changes when it executes something */
    uintptr_t arguments_start, arguments_end; /* where it keeps its command line */
    CpuTime own,
        reaped; /* in clock ticks' steps; reaped is that of all the children that it has waited for */
} ProcStat;

bool procfs_status(pid_t task, ProcStatus *status);
bool procfs_stat(pid_t pid, ProcStat *stat);

/* Replaces TEXT with the file NAME of the process, or with nothing. */
void procfs_read(pid_t pid, const char *name, GString *text);

/* The strings of a file such as cmdline, for g_strfreev. */
char **procfs_words(pid_t pid, const char *name);

/* The target of the link NAME, or NULL. */
char *procfs_link(pid_t pid, const char *name);

typedef struct {
    char text[48];
} ProcPath;

ProcPath procfs_path(pid_t pid, const char *name);

/* The next id in a LISTING of /proc or of /proc/PID/task, which may be NULL; 0 after the last. */
pid_t procfs_next_id(GDir *listing);
