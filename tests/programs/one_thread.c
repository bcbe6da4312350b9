/* one_thread SECONDS: computes for so long, in one function. */
#include "truth.h"

WORK(computing)

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    computing(atof(argv[1]));
}
