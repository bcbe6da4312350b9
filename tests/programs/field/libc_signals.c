/* libc_signals SECONDS: changes its user id and cancels threads while another thread computes.
 * libc does both with signals of its own, which it keeps from the program. */
#include "truth.h"

#include <stdatomic.h>

static atomic_bool working = 1;

WORK(in_worker)

static void *worker(void *seconds)
{
    in_worker(atof(seconds));
    working = 0;
    return NULL;
}

static void *until_cancelled(void *unused)
{
    for (;;)
        pause();
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    pthread_t thread = start_thread(worker, argv[1]);

    do {
        void *result;
        pthread_t idler = start_thread(until_cancelled, NULL);

        CHECK(setuid(getuid()) == 0);
        CHECK(pthread_cancel(idler) == 0 && pthread_join(idler, &result) == 0 && result == PTHREAD_CANCELED);
        usleep(2000);
    } while (working);
    join_thread(thread);
}
