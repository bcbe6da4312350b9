/* Computes, and then becomes the program in its arguments. */
#include "truth.h"

WORK(before_exec)

int main(int count, char **arguments)
{
    before_exec(0.3);
    CHECK(count > 1 && execv(arguments[1], arguments + 1) == 0);
}
