/* napping SECONDS: alternates computing with short waits, and counts interruptions and changes of errno. */
#include "truth.h"

#include <poll.h>

int main(int argc, char **argv)
{
    volatile int *error = &errno;
    int interrupted = 0, clobbered = 0;

    CHECK(argc == 2);
    for (int round = 0; thread_seconds() < atof(argv[1]); round++) {
        *error = EDOM;
        spin(500000);
        clobbered += *error != EDOM;
        interrupted += nanosleep(&(struct timespec){.tv_nsec = 20000}, NULL) != 0;
        spin(500000);
        interrupted += poll(NULL, 0, round % 4 == 0) != 0;
    }
    tell("interrupted=%d", interrupted);
    tell("clobbered=%d", clobbered);
}
