/* sudden_end kill|segv|_exit SECONDS: computes, then ends with no chance to tidy up. */
#include "truth.h"

#include <signal.h>
#include <sys/resource.h>

WORK(before_the_end)

int main(int argc, char **argv)
{
    volatile int *volatile nowhere = NULL;

    CHECK(argc == 3 && setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    before_the_end(atof(argv[2]));
    if (strcmp(argv[1], "kill") == 0)
        raise(SIGKILL);
    if (strcmp(argv[1], "segv") == 0)
        *nowhere = 1;
    _exit(7);
}
