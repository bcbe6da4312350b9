/* Preloaded into hotloop, this stands for a kernel whose CPU timers fire inside system calls: it exchanges
 * them for timers on the wall clock, which do so on every kernel. With -DALL, those on user time too. */
#include "truth.h"

#include <dlfcn.h>
#include <signal.h>

#ifndef ALL
#define ALL 0
#endif

int timer_create(clockid_t clock, struct sigevent *event, timer_t *timer)
{
    __typeof__(timer_create) *next = dlsym(RTLD_NEXT, "timer_create");

    return next(ALL || clock == CLOCK_THREAD_CPUTIME_ID ? CLOCK_MONOTONIC : clock, event, timer);
}
