/* Work that is hard to sample at a chosen rate. The argument chooses which. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "truth.h"

WORK(early)
WORK(late)

DISTINCT static double first(void)
{
    const double start = thread_seconds();

    spin(300000);
    return thread_seconds() - start;
}

DISTINCT static double second(void)
{
    const double start = thread_seconds();

    spin(700000);
    return thread_seconds() - start;
}

/* Wakes every 10 ms, and fails if a sleep is interrupted. */
static void periodic(void)
{
    double in_first = 0, in_second = 0;

    for (long long due = (long long)(seconds_on(CLOCK_MONOTONIC) * 100), end = due + 300; due < end; due++) {
        const struct timespec until = {due / 100, due % 100 * 10000000};

        CHECK(clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == 0);
        in_first += first();
        in_second += second();
    }
    tell("first=%f\nsecond=%f", in_first, in_second);
}

static void read_zeros(void)
{
    static char buffer[1 << 20];
    const int file = open("/dev/zero", O_RDONLY);

    CHECK(read(file, buffer, sizeof buffer) > 0);
    CHECK(poll(NULL, 0, 0) == 0);
    close(file);
}

static int count_descriptors(void)
{
    DIR *list = opendir("/proc/self/fd");
    int count = 0;

    while (readdir(list))
        count++;
    closedir(list);
    return count;
}

static void *idle(void *unused)
{
    return unused;
}

static void descriptors(void)
{
    closefrom(3);
    early(0.1);

    const int before = count_descriptors();
    int status;

    for (int i = 0; i < 100; i++)
        join_thread(start_thread(idle, NULL));
    if (fork() == 0)
        _exit(count_descriptors() != before);
    CHECK(wait(&status) > 0 && status == 0);
    CHECK(count_descriptors() == before);
    CHECK(dup(0) == 3);
}

/* Signals that queued up meanwhile would overflow into SIGIO. */
static void blocked(void)
{
    const unsigned long ours = 1UL << 32;

    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){500, 500}) == 0);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_BLOCK, &ours, NULL, sizeof ours) == 0);
    burn(0.15);
    CHECK(syscall(SYS_rt_sigprocmask, SIG_UNBLOCK, &ours, NULL, sizeof ours) == 0);
    late(0.1);
}

static void multiply_and_wait(void)
{
    double product = 1;

    for (int i = 0; i < 1000000; i++) {
        product *= 1.0000001;
        __asm__ volatile("" : "+x"(product));
    }
    early(0.15);
    getchar();
    late(0.1);
}

/* Runs generated code, and describes it in a map that is as HOW says. */
static void generate(const char *how)
{
    static const unsigned char count_down[] = {0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3};
    void *code = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const int is_link = !strcmp(how, "link");
    char path[64], *target = NULL;

    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());
    tell("map=%s", path);
    unlink(path);
    if (is_link)
        CHECK(asprintf(&target, "%s/map", get_current_dir_name()) > 0 && symlink(target, path) == 0);

    FILE *map = fopen(is_link ? target : path, "wx");

    CHECK(map);
    fprintf(map, "%lx 1000 %s\nnonsense\n%p 6 count down\r\n", (unsigned long)code,
            strcmp(how, "replaced") ? "count down" : "other code", code);
    fflush(map);
    if (!strcmp(how, "old"))
        CHECK(futimens(fileno(map), (struct timespec[]){{1}, {1}}) == 0);
    fclose(map);
    ((void (*)(long))memcpy(code, count_down, sizeof count_down))(200000000);
}

int main(int count, char **arguments)
{
    CHECK(count > 1);

    const char *mode = arguments[1];

    if (!strcmp(mode, "periodic")) {
        periodic();
    } else if (!strcmp(mode, "phases")) {
        early(atof(arguments[2]));
        late(atof(arguments[2]));
    } else if (!strcmp(mode, "kernel")) {
        early(0.2);
        tell("reading=%f", repeat(read_zeros, 0.2));
    } else if (!strcmp(mode, "descriptors")) {
        descriptors();
    } else if (!strcmp(mode, "blocked")) {
        blocked();
    } else if (!strcmp(mode, "wait")) {
        multiply_and_wait();
    } else {
        generate(mode);
    }
    return 0;
}
