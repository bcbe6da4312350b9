/* limited lock | limited threads COUNT MEGABYTES: lives close to a limit on its memory or its mappings. */
#include "truth.h"

#include <sys/mman.h>

WORK(within_limits)

static void *sleep_for_ever(void *unused)
{
    pause();
    return unused;
}

static void start_idle_threads(int count)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 64 * 1024);
    for (int i = 0; i < count; i++)
        CHECK(pthread_create(&thread, &attributes, sleep_for_ever, NULL) == 0);
}

int main(int count, char **arguments)
{
    CHECK(count > 1);
    if (strcmp(arguments[1], "lock") == 0) {
        CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == 0);
        start_idle_threads(8);
    } else {
        start_idle_threads(atoi(arguments[2]));
        CHECK(mmap(NULL, (size_t)atoi(arguments[3]) << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    }
    within_limits(0.1);
}
