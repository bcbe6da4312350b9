/* hotloop doctor: says what this machine allows, by trying it. */
#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cache_directory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/files.h"
#include "base/own_program.h"
#include "binary/binary.h"
#include "binary/elf/image.h"
#include "cli/ceilings.h"
#include "cli/command.h"
#include "record/installation.h"
#include "record/own_files.h"
#include "record/perf/events.h"
#include "record/procfs.h"
#include "record/replay/log.h"
#include "record/unwind/walk.h"

static gboolean exercise, roofline;

static const GOptionEntry entries[] = {
    {"roofline", 0, 0, G_OPTION_ARG_NONE, &roofline,
     "instead, measure this machine's ceilings afresh and print them"},
    {"exercise", 0, G_OPTION_FLAG_HIDDEN, G_OPTION_ARG_NONE, &exercise, "be the program of a trial run"},
    {NULL},
};

/* Says what works, for g_free; or fails with the cause and a remedy. */
typedef char *Trial(GError **error);

enum { EXERCISE_FLOPS = 2000000 };

#define PTRACE_REMEDY \
    "ask for kernel.yama.ptrace_scope of 1 or less; in a container, add --cap-add=SYS_PTRACE"

/* Spends SECONDS of this thread's CPU time, and does exactly EXERCISE_FLOPS floating-point operations. */
static void spend_cpu_time(double seconds)
{
    enum { STEPS_BETWEEN_READINGS = 2000000 };
    const int64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + (int64_t)(seconds * 1e9);
    volatile double value = 1;

    for (int i = 0; i < EXERCISE_FLOPS / 2; i++)
        value = value * 0.75 + 1;
    while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
        for (volatile int i = 0; i < STEPS_BETWEEN_READINGS; i++)
            continue;
}

/* ---- Sampling from outside ---- */

static void count_sample(const RingRecord *entry, void *count)
{
    *(int *)count += entry->kind == RING_SAMPLE;
}

static char *try_perf_event(GError **error)
{
    enum { PERIOD_US = 4000 };
    g_autoptr(Events) events = events_new(PERIOD_US, error);
    int samples = 0;

    if (!events || !events_follow(events, gettid(), false, error))
        return NULL;
    spend_cpu_time(0.03);
    events_read(events, (uint64_t)monotonic_ns(), count_sample, &samples);
    if (!samples) {
        fail(
            error,
            "perf_event opens, but gives no samples\nlink programs dynamically, and start them with hotloop");
        return NULL;
    }
    return g_strdup(events_facts(events).sees_kernel ? "works, in user and kernel mode"
                                                     : "works, but time in the kernel will be (unsampled)");
}

/* ---- Looking into a child ---- */

static char *try_on_sleeper(char *(*trial)(pid_t pid, GError **error), GError **error)
{
    const pid_t pid = fork();

    if (pid == 0) {
        sleep(10); /* so that it ends even if we are killed */
        _exit(0);
    }
    if (pid < 0) {
        fail(error, "cannot start a process: %s\nraise `ulimit -u`", g_strerror(errno));
        return NULL;
    }

    char *result = trial(pid, error);

    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);
    return result;
}

static char *trace(pid_t pid, GError **error)
{
    if (ptrace(PTRACE_SEIZE, pid, NULL, NULL) == 0)
        return g_strdup("works");
    fail(error, "ptrace is forbidden, so `hotloop build` polls and misses short jobs\n" PTRACE_REMEDY);
    return NULL;
}

static char *try_ptrace(GError **error)
{
    return try_on_sleeper(trace, error);
}

static char *look_at_stack(pid_t pid, GError **error)
{
    g_autoptr(GString) call = g_string_new(NULL);
    LiveMemory live;
    uint64_t word = 0;

    /* The child has a copy of our stack. */
    procfs_read(pid, "syscall", call);
    if (call->len && unwind_memory_read(live_memory_start(&live, pid), (uintptr_t)&word, &word))
        return g_strdup("can be read");
    fail(error, "a child's %s cannot be read, so waiting time has no call stacks\n" PTRACE_REMEDY,
         call->len ? "memory" : "/proc/PID/syscall");
    return NULL;
}

static char *try_waiting_stacks(GError **error)
{
    return try_on_sleeper(look_at_stack, error);
}

/* ---- Files ---- */

/* A file of one page that has no name any more, or -1. */
static int open_scratch_file(const char *directory)
{
    g_autofree char *path = g_build_filename(directory, ".hotloop-XXXXXX", NULL);
    const int file = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);

    if (file < 0)
        return -1;
    unlink(path);

    const int cause = posix_fallocate(file, 0, getpagesize());

    if (!cause)
        return file;
    close(file);
    errno = cause;
    return -1;
}

static char *try_plan_cache(GError **error)
{
    g_autofree char *folder = cache_directory("plans");
    const int file = folder ? open_scratch_file(folder) : -1;

    if (file >= 0 && close(file) == 0)
        return g_steal_pointer(&folder);
    fail(error,
         "%s/hotloop cannot be written, or is not yours alone, so every run plans its counting anew\n"
         "set XDG_CACHE_HOME to a directory of your own",
         g_get_user_cache_dir());
    return NULL;
}

static char *try_shared_mappings(GError **error)
{
    const int file = open_scratch_file(".");

    if (file < 0) {
        fail(error, "cannot write here: %s\nrecord elsewhere, with -o", g_strerror(errno));
        return NULL;
    }

    void *page = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);

    close(file);
    if (page != MAP_FAILED && munmap(page, getpagesize()) == 0)
        return g_strdup("takes shared mappings");
    fail(error,
         "its file system refuses shared mappings, so recording is slower, and a kill loses the counts\n"
         "record on a local disk, with --scratch or -o");
    return NULL;
}

static char *try_limits(GError **error)
{
    static const struct {
        int resource;
        char option;
        rlim_t unit, enough;
        const char *loss;
    } limits[] = {
        {RLIMIT_NOFILE, 'n', 1, 256, "samples may be lost"},
        {RLIMIT_SIGPENDING, 'i', 1, 1024, "threads beyond that number get no timer"},
        {RLIMIT_FSIZE, 'f', 1024, 1 << 20, "a long recording stops early"},
        {RLIMIT_MEMLOCK, 'l', 1024, 0, NULL}, /* perf_event's trial tells if it is too low */
    };
    g_autoptr(GString) text = g_string_new("ulimit");

    for (size_t i = 0; i < G_N_ELEMENTS(limits); i++) {
        struct rlimit limit = {0};

        getrlimit(limits[i].resource, &limit);

        const uintmax_t value = limit.rlim_cur / limits[i].unit;

        if (value < limits[i].enough) {
            fail(error, "`ulimit -%c` is %ju, so %s\nraise it to %ju or more", limits[i].option, value,
                 limits[i].loss, (uintmax_t)limits[i].enough);
            return NULL;
        }
        if (limit.rlim_cur == RLIM_INFINITY)
            g_string_append_printf(text, " -%c unlimited", limits[i].option);
        else
            g_string_append_printf(text, " -%c %ju", limits[i].option, value);
    }
    return g_strdup(text->str);
}

/* The one beside the machine's loader, which our file names even when the archive's loader runs it. */
static char *find_machines_libc(void)
{
    g_autoptr(Image) own = image_open(own_program_file(), NULL);
    GElf_Shdr header;
    const bool names_loader = own && image_section_named(own, ".interp", &header);
    g_autofree char *loader =
        names_loader ? realpath((const char *)own->bytes + header.sh_offset, NULL) : NULL;
    g_autofree char *folder = loader ? g_path_get_dirname(loader) : NULL;

    return folder ? g_build_filename(folder, LIBC_SO, NULL) : g_strdup(LIBC_SO);
}

static char *try_libc_debug_info(GError **error)
{
    g_autofree char *libc = find_machines_libc();
    g_autoptr(Binary) binary = binary_open(libc, error);

    if (binary && binary_has_debug_info(binary))
        return g_strdup("has debug information");
    if (binary)
        fail(error, "it has no debug information, so its inner functions have no names\n"
                    "install libc6-dbg or glibc-debuginfo, or set DEBUGINFOD_URLS");
    return NULL;
}

/* ---- Trial runs ---- */

/* What COMMAND prints. If it fails, so does this, with its complaint. */
static char *output_of(const char *const *command, GError **error)
{
    g_autofree char *output = NULL, *complaint = NULL;
    int status;

    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output, &complaint, &status,
                      error))
        return NULL;
    if (status == 0)
        return g_steal_pointer(&output);
    fail(error, "a trial run failed: %s", g_strstrip(complaint));
    return NULL;
}

/* What a trial has to say of the experiment in FOLDER. SELF is hotloop. */
typedef char *Reading(const char *self, const char *folder, GError **error);

/* Profiles the exercise as a user would. */
static char *run_trial(const char *flops, const char *replay, Reading *reading, GError **error)
{
    g_autofree char *self = installation_command(error);
    g_autofree char *folder = self ? g_dir_make_tmp("hotloop-doctor-XXXXXX", error) : NULL;

    if (!folder)
        return NULL;

    const char *const run[] = {self,   "run", "-q", flops,    replay,       "-o",
                               folder, "--",  self, "doctor", "--exercise", NULL};
    g_autofree char *said = output_of(run, error);
    char *result = said ? reading(self, folder, error) : NULL;

    files_remove_tree(folder);
    return result;
}

static char *read_summary(const char *self, const char *folder, GError **error)
{
    return output_of((const char *const[]){self, "report", folder, "--table=summary", "--format=csv", NULL},
                     error);
}

/* 0 if it is empty. */
static double metric_in(const char *summary, const char *metric)
{
    g_autofree char *start = g_strdup_printf("\n%s,", metric);
    const char *row = strstr(summary, start);

    return row ? g_ascii_strtod(row + strlen(start), NULL) : 0;
}

static char *try_sampling(GError **error)
{
    g_autofree char *summary = run_trial("--flops=off", "--replay=off", read_summary, error);

    if (summary && metric_in(summary, "samples") > 1) /* the loader's needs no timer */
        return g_strdup_printf("works, at about %.0f samples in a second of CPU time",
                               metric_in(summary, "sampling_rate_hz"));
    if (summary)
        fail(error, "the agent's timer gave no sample\n`hotloop run -- true` warns of the cause");
    return NULL;
}

static char *try_counting(GError **error)
{
    g_autofree char *summary = run_trial("--flops=count", "--replay=off", read_summary, error);
    const double counted = summary ? metric_in(summary, "flops") : 0;

    /* The start of a program does a few of its own. */
    if (counted >= EXERCISE_FLOPS && counted < 1.01 * EXERCISE_FLOPS)
        return g_strdup("works");
    if (summary)
        fail(error,
             "it found %.0f FLOPs of %d\n`hotloop run -- true` warns of the cause; --flops off only samples",
             counted, EXERCISE_FLOPS);
    return NULL;
}

static bool is_replay_log(const char *name)
{
    return g_str_has_suffix(name, REPLAY_LOG_SUFFIX);
}

static char *read_replays(G_GNUC_UNUSED const char *self, const char *folder, GError **error)
{
    static const char *const causes[] = {
        [REPLAY_UNHINDERED] = "no loop could be timed",
        [REPLAY_OVER_BUDGET] = "no thread was captured in time\ntry again when the machine is less busy",
        [REPLAY_UNREADABLE] = ("a child's memory cannot be read\n" PTRACE_REMEDY),
        [REPLAY_NO_SANDBOX] = "no sandbox starts\nraise `ulimit -u`; in a container, allow seccomp filters",
    };
    g_autofree char *raw = g_build_filename(folder, EXPERIMENT_RAW, NULL), *bytes = NULL;
    g_autoptr(GPtrArray) names = files_list(raw, is_replay_log);
    g_autofree char *path = names && names->len ? g_build_filename(raw, names->pdata[0], NULL) : NULL;
    g_autofree Measurement *measurement = g_new(Measurement, 1);
    const char *cause = "the agent cannot reach hotloop\nmount /proc";
    gsize size = 0;
    Cursor log =
        path && g_file_get_contents(path, &bytes, &size, NULL) ? cursor_over(bytes, size) : (Cursor){0};
    const bool is_log = replay_log_start(&log);

    for (ReplayRecord record; is_log && replay_log_next(&log, &record);) {
        if (record.tag == REPLAY_EFFORT && record.effort.obstacle < G_N_ELEMENTS(causes))
            cause = causes[record.effort.obstacle];
        if (record.tag != REPLAY_CAPTURE)
            continue;
        replay_log_measurement(&record.capture, measurement);
        if (measurement->status == REPLAY_DONE)
            return g_strdup("works");
    }
    fail(error, "reports will not say why a loop is slow: %s", cause);
    return NULL;
}

static char *try_replay(GError **error)
{
    return run_trial("--flops=off", "--replay=full", read_replays, error);
}

/* ---- The list ---- */

typedef struct {
    const char *name;
    Trial *trial;
} Check;

static bool print_check(const Check *check)
{
    enum { VERDICT_WIDTH = 4, NAME_WIDTH = 27 };
    g_autoptr(GError) error = NULL;
    g_autofree char *result = check->trial(&error);
    g_auto(GStrv) lines = g_strsplit(error ? error->message : result, "\n", -1);

    printf("%-*s%-*s%s\n", VERDICT_WIDTH, result ? "ok" : "NO", NAME_WIDTH, check->name, lines[0]);
    for (char **line = lines + 1; *line; line++)
        printf("%*s%s\n", VERDICT_WIDTH + NAME_WIDTH, "", g_strchug(*line));
    fflush(stdout);
    return result;
}

static int doctor_main(char **operands)
{
    /* The limits come before perf_event, which raises one. */
    static const Check sampling = {"sampling", try_sampling},
                       others[] = {
                           {"counting FLOPs", try_counting},
                           {"replaying loops", try_replay},
                           {"cache of plans", try_plan_cache},
                           {"stacks of waiting threads", try_waiting_stacks},
                           {"limits", try_limits},
                           {"static programs, and -p", try_perf_event},
                           {"tracing builds", try_ptrace},
                           {"working directory", try_shared_mappings},
                           {"the C library", try_libc_debug_info},
                       };
    g_autoptr(GError) error = NULL;

    if (operands[0]) {
        fail(&error, "it takes no argument, and was given %s", operands[0]);
        return command_misused(&DOCTOR_COMMAND, error);
    }
    if (roofline)
        return ceilings_print();
    if (exercise) {
        spend_cpu_time(0.2);
        return EXIT_SUCCESS;
    }

    const bool can_sample = print_check(&sampling);

    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        print_check(&others[i]);
    return can_sample ? EXIT_SUCCESS : EXIT_FAILURE;
}

static const char *const examples[] = {
    "hotloop doctor",
    "srun -n 1 hotloop doctor --roofline",
    NULL,
};

const Command DOCTOR_COMMAND = {
    .name = "doctor",
    .usage = "[OPTION]...",
    .summary = "Try what this machine allows, and say what to do about the rest",
    .options = entries,
    .operands = OPERANDS_NONE,
    .details = "Run it where your program will run: on a compute node, in the same container and working "
               "directory.",
    .statuses = "0; 1 if programs cannot be sampled, or the ceilings cannot be measured and kept; 2 for wrong"
                " arguments.",
    .examples = examples,
    .main = doctor_main,
};
