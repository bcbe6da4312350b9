/* A library with thread-local storage. Its function `run` computes in a function named by -DNAME. */
#include "truth.h"

static __thread volatile char scratch[4096];

DISTINCT double NAME(double seconds)
{
    return burn(seconds);
}

void touch(void)
{
    scratch[0]++;
}

void run(double seconds)
{
#define QUOTE(name) #name
#define TEXT(name) QUOTE(name)
    tell(TEXT(NAME) "=%f", NAME(seconds));
}
