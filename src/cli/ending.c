#include "cli/ending.h"

#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>

int die_of(int number)
{
    sigset_t only;

    prctl(PR_SET_DUMPABLE, 0); /* our core would overwrite the command's */
    signal(number, SIG_DFL);
    sigemptyset(&only);
    sigaddset(&only, number);
    sigprocmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    return 128 + number; /* the first process of a container is immune */
}
