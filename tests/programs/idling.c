/* idling HOW: computes for 0.4 s beside a kind of idleness that could be mistaken for work or for a fault.
 *
 *   blas      calls OpenBLAS now and then, whose idle workers yield in between
 *   spin      a second thread spins until the first has finished
 *   pool      ends its worker with a signal, as R's mclapply does, and itself by a system call, as Go does
 *   allocate  spends three quarters of the time in malloc */
#include "truth.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/wait.h>

void daxpy_(const int *count, const double *a, const double *x, const int *x_step, double *y,
            const int *y_step) __attribute__((weak));

static atomic_bool finished;

static void call_blas(void)
{
    enum { COUNT = 20000 }; /* enough to wake the workers */
    static double x[COUNT], y[COUNT];

    for (int i = 0; i < 20; i++) {
        burn(0.02);
        daxpy_(&(int){COUNT}, &(double){1}, x, &(int){1}, y, &(int){1});
    }
}

static void *await_finish(void *unused)
{
    while (!finished)
        __builtin_ia32_pause();
    return unused;
}

static void keep_waiting(void)
{
    const pthread_t spinner = start_thread(await_finish, NULL);

    burn(0.4);
    finished = 1;
    join_thread(spinner);
}

static void dismiss_worker(void)
{
    const pid_t worker = fork();

    CHECK(worker >= 0);
    while (worker == 0)
        pause();
    burn(0.4);
    CHECK(kill(worker, SIGTERM) == 0 && waitpid(worker, NULL, 0) == worker);
    __asm__ volatile("syscall" : : "a"(SYS_exit_group), "D"(0));
}

static void churn(void)
{
    for (int i = 0; i < 1000; i++) {
        void *volatile block = malloc(5000);

        free(block);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    if (!strcmp(argv[1], "blas")) {
        call_blas();
    } else if (!strcmp(argv[1], "spin")) {
        keep_waiting();
    } else if (!strcmp(argv[1], "pool")) {
        dismiss_worker();
    } else {
        burn(0.1);
        repeat(churn, 0.3);
    }
}
