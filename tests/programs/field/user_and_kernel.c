/* Spends time in the kernel, in user mode, and in the kernel again. */
#include "truth.h"

#include <fcntl.h>

WORK(in_user_mode)

static void read_zeros(void)
{
    static char piece[1 << 20];
    static int zeros;

    zeros = zeros ?: open("/dev/zero", O_RDONLY);
    CHECK(read(zeros, piece, sizeof piece) == sizeof piece);
}

int main(void)
{
    double seconds = repeat(read_zeros, 0.2);

    in_user_mode(0.2);
    tell("in_kernel=%f", seconds + repeat(read_zeros, 0.2));
}
