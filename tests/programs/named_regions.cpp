// Named regions of known CPU time, one of which an exception leaves. An argument chooses another
// scenario; several are the names of empty regions.
#include <csignal>
#include <ctime>
#include <hotloop.h>
#include <stdexcept>
#include <unistd.h>

static double thread_seconds()
{
    timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec + now.tv_nsec / 1e9;
}

static void compute(double seconds)
{
    for (const double end = thread_seconds() + seconds; thread_seconds() < end;)
        for (volatile int i = 0; i < 100000; i = i + 1) {
        }
}

static void diverge()
{
    HotloopRegion region("diverge");

    compute(0.1);
    throw std::runtime_error("diverged");
}

int main(int count, char **names)
{
    if (count == 2) {
        HotloopRegion region(names[1]);

        compute(0.25);
        if (!strcmp(names[1], "exec"))
            execl(names[0], names[0], "kill", nullptr);
        raise(SIGKILL);
    }
    for (int i = 1; i < count; i++)
        HotloopRegion region(names[i]);
    if (count > 1)
        return 0;

    HotloopRegion step("step");

    try {
        diverge();
    } catch (const std::runtime_error &) {
        HotloopRegion region("team");

#pragma omp parallel num_threads(2)
        compute(0.15);
    }
    compute(0.1);
}
