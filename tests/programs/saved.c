/* saved SECONDS: one small nest that takes all the time, and a huge function that takes a tenth as much. */
#include "truth.h"

static volatile double cells[64];

DISTINCT void sweep(void)
{
    for (int round = 0; round < 1000; round++)
        for (int i = 0; i < 64; i++)
            cells[i] += round; /* the hot line */
}

DISTINCT void huge(double seconds)
{
    if (seconds < 0) /* the assembler repeats this far faster than a compiler would */
        __asm__ volatile(".rept 30000; incq %0; .endr" : "+m"(cells[0]));
    burn(seconds);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    repeat(sweep, atof(argv[1]));
    huge(atof(argv[1]) / 10);
}
