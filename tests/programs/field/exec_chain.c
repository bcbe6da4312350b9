/* exec_chain COUNT NEXT AFTER_NEXT: computes a little and execs, COUNT times, the two programs in turn.
 * Both are builds of this file. The last one tries an exec that fails, and computes on. */
#include "truth.h"

WORK(after_failed_exec)

int main(int argc, char **argv)
{
    char left[16];

    CHECK(argc == 4);
    if (atoi(argv[1]) > 0) {
        spin(100000);
        snprintf(left, sizeof left, "%d", atoi(argv[1]) - 1);
        CHECK(execl(argv[2], argv[2], left, argv[3], argv[2], NULL) == 0);
    }
    CHECK(execl("/nonexistent", "nonexistent", NULL) == -1 && errno == ENOENT);
    after_failed_exec(0.5);
    tell("cpu=%f", seconds_on(CLOCK_PROCESS_CPUTIME_ID));
}
