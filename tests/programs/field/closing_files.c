/* Closes all descriptors, takes their numbers for files of its own, leaves its directory, and computes. */
#include "wander.h"

#include <fcntl.h>

enum { FILES = 20, FIRST = 3 };

int main(void)
{
    char name[16];

    burn(0.02);
    CHECK(close_range(FIRST, ~0U, 0) == 0);
    for (int i = 0; i < FILES; i++) {
        snprintf(name, sizeof name, "own.%d", i);
        CHECK(open(name, O_RDWR | O_CREAT, 0644) == FIRST + i);
        CHECK(write(FIRST + i, "before ", 7) == 7);
    }
    CHECK(chdir("/") == 0);
    wander(0.3);
    for (int i = 0; i < FILES; i++)
        CHECK(write(FIRST + i, "after", 5) == 5);
}
