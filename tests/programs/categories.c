/* categories SECONDS: divides its CPU time among the categories, then sleeps. Build with -fno-builtin -lm.
 *
 * Every library call is a long one, so that the loops around them count for next to nothing. */
#include "truth.h"

#include <fcntl.h>
#include <math.h>

static char text[1 << 18], copy[1 << 18];
static volatile double result;
static int zeros;

DISTINCT static void compute(void)
{
    spin(300000);
}

DISTINCT static void bessel(void)
{
    for (int i = 0; i < 200; i++)
        result = jn(200, 300.0 + i);
}

DISTINCT static void read_zeros(void)
{
    for (int i = 0; i < 50; i++)
        CHECK(read(zeros, copy, sizeof copy) > 0);
}

DISTINCT static void search_text(void)
{
    for (int i = 0; i < 50; i++)
        result = strlen(text) + (strchr(text, '!') != NULL);
}

DISTINCT static void move_memory(void)
{
    for (int i = 0; i < 25; i++) {
        memset(copy, i, sizeof copy);
        memcpy(copy, text, sizeof copy);
    }
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    double seconds = atof(argv[1]);

    CHECK((zeros = open("/dev/zero", O_RDONLY)) >= 0);
    memset(text, 'a', sizeof text - 1);
    tell("binary=%f", repeat(compute, 0.30 * seconds));
    tell("math=%f", repeat(bessel, 0.25 * seconds));
    tell("io=%f", repeat(read_zeros, 0.20 * seconds));
    tell("string=%f", repeat(search_text, 0.15 * seconds));
    tell("memory=%f", repeat(move_memory, 0.10 * seconds));

    double awake = seconds_on(CLOCK_MONOTONIC);
    usleep(400000);
    tell("asleep=%f", seconds_on(CLOCK_MONOTONIC) - awake);
}
