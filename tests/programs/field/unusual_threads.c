/* Threads that libc starts without a call to the pthread_create that a preloaded library can replace. */
#include "truth.h"

#include <semaphore.h>
#include <signal.h>
#include <threads.h>

static sem_t notified;

WORK(in_c11_thread)
WORK(in_timer_thread)

static int c11_thread(void *unused)
{
    (void)unused;
    in_c11_thread(0.2);
    return 0;
}

static void timer_thread(union sigval unused)
{
    (void)unused;
    in_timer_thread(0.2);
    sem_post(&notified);
}

int main(void)
{
    thrd_t thread;
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_THREAD, .sigev_notify_function = timer_thread};

    CHECK(thrd_create(&thread, c11_thread, NULL) == thrd_success && thrd_join(thread, NULL) == thrd_success);
    CHECK(sem_init(&notified, 0, 0) == 0 && timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    CHECK(sem_wait(&notified) == 0);
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
