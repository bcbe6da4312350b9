/* More than programs usually ask: extremes SCENE COUNT. Prints the CPU time, and what the process holds. */
#include "truth.h"

#include <dirent.h>
#include <sys/resource.h>
#include <sys/wait.h>

enum { ADDITIONS = 1000, SMALL_STACK = 1 << 16, LARGE_STACK = 1 << 26 };

static volatile double sink = 1;
static pthread_barrier_t barrier;

DISTINCT void adding(void)
{
    double sum = sink, step = sink;

    for (int i = 0; i < ADDITIONS; i++) {
        sum += step;
        __asm__ volatile("" : "+x"(sum));
    }
}

static int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    CHECK(folder);
    for (const struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

static long peak_kb(void)
{
    FILE *status = fopen("/proc/self/status", "r");
    char line[256];
    long peak = 0;

    CHECK(status);
    while (fgets(line, sizeof line, status))
        sscanf(line, "VmHWM: %ld", &peak);
    fclose(status);
    return peak;
}

static pthread_t start_on_stack(size_t size, void *(*body)(void *), void *argument)
{
    pthread_attr_t attributes;
    pthread_t thread;

    CHECK(pthread_attr_init(&attributes) == 0 && pthread_attr_setstacksize(&attributes, size) == 0);
    CHECK(pthread_create(&thread, &attributes, body, argument) == 0);
    return thread;
}

DISTINCT void *in_crowd(void *unused)
{
    pthread_barrier_wait(&barrier);
    adding();
    spin(3000000);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    return unused;
}

static void run_crowd(long count)
{
    pthread_t *threads = calloc(count, sizeof *threads);

    CHECK(threads && pthread_barrier_init(&barrier, NULL, count + 1) == 0);
    for (long i = 0; i < count; i++)
        threads[i] = start_on_stack(SMALL_STACK, in_crowd, NULL);
    pthread_barrier_wait(&barrier);
    pthread_barrier_wait(&barrier);
    tell("descriptors_in_crowd=%d", count_descriptors());
    pthread_barrier_wait(&barrier);
    for (long i = 0; i < count; i++)
        join_thread(threads[i]);
    free(threads);
}

DISTINCT void *briefly(void *unused)
{
    adding();
    spin(50000);
    return unused;
}

static void run_child(void)
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        briefly(NULL);
        _exit(0);
    }
    CHECK(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

WORK(at_the_bottom)
WORK(at_the_top)

DISTINCT void *descend(void *depth)
{
    if (depth)
        descend((char *)depth - 1);
    else
        at_the_bottom(0.5);
    adding();
    return NULL;
}

static double children_seconds(void)
{
    struct rusage usage;

    CHECK(getrusage(RUSAGE_CHILDREN, &usage) == 0);
    return usage.ru_utime.tv_sec + usage.ru_stime.tv_sec +
           (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) * 1e-6;
}

int main(int argc, char **argv)
{
    CHECK(argc == 3);

    const long count = atol(argv[2]);

    if (strcmp(argv[1], "crowd") == 0) {
        run_crowd(count);
    } else if (strcmp(argv[1], "threads") == 0) {
        for (long i = 0; i < count; i++)
            join_thread(start_on_stack(SMALL_STACK, briefly, NULL));
    } else if (strcmp(argv[1], "processes") == 0) {
        for (long i = 0; i < count; i++)
            run_child();
    } else {
        join_thread(start_on_stack(LARGE_STACK, descend, (void *)(count - 1)));
        at_the_top(0.1);
    }
    tell("descriptors=%d", count_descriptors());
    tell("peak_kb=%ld", peak_kb());
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID) + children_seconds());
}
