/* Usage: deep_samples COUNT PATHS
 *
 * Makes the agent take COUNT samples, each under 30 frames, and prints the CPU microseconds that one took.
 * It takes turns among PATHS ways through those frames. With many, consecutive samples share almost nothing:
 * the worst case for the trace. Without the agent it sends the null signal, which costs the system call
 * alone. */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "format/trace.h"

enum { DEPTH = 30, AGENT_SIGNAL = 33 };

static siginfo_t signal_info = {.si_code = SI_QUEUE};
static pid_t pid;

static long descend(int depth, uint32_t path);

/* Its only purpose is to have other return addresses and another frame size than descend. */
static __attribute__((noinline)) long detour(int depth, uint32_t path)
{
    volatile long results[8];

    results[path % 8] = descend(depth - 1, path);
    return results[path % 8];
}

static __attribute__((noinline)) long descend(int depth, uint32_t path)
{
    volatile long result; /* keeps the calls from becoming jumps */

    if (depth == 1)
        result = syscall(SYS_rt_tgsigqueueinfo, pid, pid, signal_info.si_signo, &signal_info);
    else if (depth > 2 && path & 1)
        result = detour(depth - 1, path >> 1);
    else
        result = descend(depth - 1, path >> 1);
    return result;
}

static double cpu_us(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

int main(int argc, char **argv)
{
    int count = argc == 3 ? atoi(argv[1]) : 0, paths = argc == 3 ? atoi(argv[2]) : 0;

    if (count < 1 || paths < 1) {
        fputs("usage: deep_samples COUNT PATHS\n", stderr);
        return EXIT_FAILURE;
    }
    pid = getpid();
    signal_info.si_signo = getenv(TRACE_DIRECTORY_VARIABLE) ? AGENT_SIGNAL : 0;

    double start = cpu_us();

    for (int i = 0; i < count; i++) {
        if (descend(DEPTH, (i % paths + 1) * 2654435761u) != 0) {
            perror("deep_samples: cannot send a signal");
            return EXIT_FAILURE;
        }
    }
    printf("%.4f\n", (cpu_us() - start) / count);
    return EXIT_SUCCESS;
}
