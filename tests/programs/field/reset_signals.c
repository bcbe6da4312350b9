/* reset_signals signal|sigaction|ignore: takes charge of every signal, as a daemon does, then computes. */
#include "truth.h"

#include <signal.h>

WORK(after_reset)

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    struct sigaction wanted = {.sa_handler = strcmp(argv[1], "ignore") == 0 ? SIG_IGN : SIG_DFL}, found;

    for (int number = 1; number <= SIGRTMAX; number++) {
        if (strcmp(argv[1], "signal") == 0 ? signal(number, SIG_DFL) == SIG_ERR
                                           : sigaction(number, &wanted, NULL))
            continue;
        CHECK(sigaction(number, NULL, &found) == 0 && found.sa_handler == wanted.sa_handler);
    }
    after_reset(0.2);
}
