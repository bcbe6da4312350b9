/* long_trace [FILE]: computes, fills the disk with FILE if one is given, and then makes a long trace. */
#include "wander.h"

#include <fcntl.h>

WORK(at_first)

static void fill_disk(const char *path)
{
    static const char block[4096];
    int file = open(path, O_WRONLY | O_CREAT, 0644);

    while (write(file, block, sizeof block) > 0)
        continue;
    CHECK(errno == ENOSPC);
}

int main(int argc, char **argv)
{
    at_first(0.15);
    if (argc == 2)
        fill_disk(argv[1]);
    wander(0.6);
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
