/* Computes, then allocates for as long, and says which library's malloc it had. */
#include "truth.h"

#include <dlfcn.h>

WORK(computing)

static void allocate(void)
{
    static void *volatile blocks[200];

    for (int i = 0; i < 200; i++)
        blocks[i] = malloc(300000 + 1000 * i); /* large, so that no fast path serves it */
    for (int i = 0; i < 200; i++)
        free(blocks[i]);
}

int main(void)
{
    Dl_info allocator;

    CHECK(dladdr(dlsym(RTLD_DEFAULT, "malloc"), &allocator));
    tell("allocator=%s", basename(allocator.dli_fname));
    computing(0.25);
    tell("allocating=%f", repeat(allocate, 0.25));
}
