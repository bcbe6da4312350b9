#include "record/abilities.h"

#include <errno.h>
#include <fcntl.h>
#include <gnu/lib-names.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/cache_directory.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/own_program.h"
#include "binary/binary.h"
#include "binary/elf/image.h"
#include "record/perf/events.h"
#include "record/procfs.h"
#include "record/unwind/walk.h"

void ability_exercise(double seconds)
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

char *ability_perf_event(GError **error)
{
    enum { PERIOD_US = 4000 };
    g_autoptr(Events) events = events_new(PERIOD_US, error);
    int samples = 0;

    if (!events || !events_follow(events, gettid(), false, error))
        return NULL;
    ability_exercise(0.03);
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

char *ability_ptrace(GError **error)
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

char *ability_waiting_stacks(GError **error)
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

char *ability_plan_cache(GError **error)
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

char *ability_shared_mappings(GError **error)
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

char *ability_limits(GError **error)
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

char *ability_libc_debug_info(GError **error)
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
