/* reporting_steps STEPS: after each step, says how much it has done. So whenever it is killed, its last line
 * is a lower bound of what was recorded. A line is: its pid, the steps left, CPU seconds and FLOPs so far. */
#include "truth.h"

enum { ADDITIONS = 20000000 };

DISTINCT void step(void)
{
    double sum = 0;

    for (long i = 0; i < ADDITIONS; i++)
        __asm__ volatile("addsd %0, %0" : "+x"(sum));
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);

    const long steps = atol(argv[1]);

    for (long done = 0; done <= steps; done++) {
        if (done)
            step();
        tell("%d %ld %f %ld", getpid(), steps - done, thread_seconds(), done * ADDITIONS);
    }
}
