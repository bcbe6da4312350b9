/* Blocks every signal, says "ready", and prints each that arrives, with its value, until SIGRTMAX does. */
#include "truth.h"

#include <signal.h>

int main(void)
{
    siginfo_t signal = {0};
    sigset_t all;

    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, NULL);
    tell("ready");
    while (signal.si_signo != SIGRTMAX)
        if (sigwaitinfo(&all, &signal) > 0)
            tell("%d %d", signal.si_signo, signal.si_code == SI_QUEUE ? signal.si_value.sival_int : 0);
}
