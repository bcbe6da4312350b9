/* await_signal NUMBER: computes, says "ready", and counts how often the signal arrives. */
#include "truth.h"

#include <signal.h>

WORK(computing)

int main(int argc, char **argv)
{
    const struct timespec patience = {.tv_nsec = 300000000};
    sigset_t awaited;
    int count = 1;

    CHECK(argc == 2);
    sigemptyset(&awaited);
    sigaddset(&awaited, atoi(argv[1]));
    sigprocmask(SIG_BLOCK, &awaited, NULL);
    computing(0.05);
    tell("ready");
    CHECK(sigwaitinfo(&awaited, NULL) > 0);
    while (sigtimedwait(&awaited, NULL, &patience) > 0)
        count++;
    tell("count=%d", count);
}
