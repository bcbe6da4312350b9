/* late_library dlopen|dlmopen LIBRARY: opens a library, perhaps in a namespace of its own, and calls its
 * main. */
#include "truth.h"

#include <dlfcn.h>

int main(int argc, char **argv)
{
    CHECK(argc >= 3);
    void *library = dlmopen(strcmp(argv[1], "dlmopen") == 0 ? LM_ID_NEWLM : LM_ID_BASE, argv[2], RTLD_NOW);
    CHECK(library);
    int (*its_main)(int, char **) = (int (*)(int, char **))dlsym(library, "main");
    CHECK(its_main);
    return its_main(argc - 2, argv + 2);
}
