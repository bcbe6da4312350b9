/* two_threads SECONDS: an ordinary program. Two threads compute, the second half as long as the first. */
#include "truth.h"

WORK(in_first_thread)
WORK(in_second_thread)

static void *second_thread(void *seconds)
{
    in_second_thread(atof(seconds) / 2);
    return NULL;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    pthread_t second = start_thread(second_thread, argv[1]);
    in_first_thread(atof(argv[1]));
    join_thread(second);
}
