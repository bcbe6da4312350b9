/* signal_thread sigwait|sigwaitinfo|signalfd: blocks all signals and leaves them to one thread, which prints
 * the first that it receives. That should be the SIGUSR1 which comes after the workers have ended. */
#include "truth.h"

#include <signal.h>
#include <sys/signalfd.h>

static sigset_t all;

WORK(in_first_worker)
WORK(in_second_worker)

static int next_signal(const char *how)
{
    int number;
    struct signalfd_siginfo event;

    if (strcmp(how, "sigwaitinfo") == 0)
        return sigwaitinfo(&all, NULL);
    if (strcmp(how, "sigwait") == 0)
        return sigwait(&all, &number) == 0 ? number : -1;
    CHECK(read(signalfd(-1, &all, 0), &event, sizeof event) == sizeof event);
    return event.ssi_signo;
}

static void *listener(void *how)
{
    burn(0.03); /* long enough for a sampling signal to be pending, were it blocked */
    tell("received=%d", next_signal(how));
    return NULL;
}

static void *first_worker(void *unused)
{
    in_first_worker(0.15);
    return unused;
}

static void *second_worker(void *unused)
{
    CHECK(pthread_sigmask(SIG_SETMASK, &all, NULL) == 0);
    in_second_worker(0.15);
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    sigfillset(&all);
    CHECK(sigprocmask(SIG_BLOCK, &all, NULL) == 0);

    pthread_t listening = start_thread(listener, argv[1]);
    pthread_t first = start_thread(first_worker, NULL), second = start_thread(second_worker, NULL);
    join_thread(first);
    join_thread(second);
    kill(getpid(), SIGUSR1);
    join_thread(listening);
}
