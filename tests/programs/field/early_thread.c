/* A library whose constructor runs a thread, before main. */
#include "truth.h"

WORK(in_constructor_thread)

static void *body(void *unused)
{
    in_constructor_thread(0.2);
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    join_thread(start_thread(body, NULL));
}
