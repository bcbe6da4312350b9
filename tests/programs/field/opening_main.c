/* opening_main LIBRARY ARGUMENTS...: runs the function main of a library. */
#include "truth.h"

#include <dlfcn.h>

int main(int count, char **arguments)
{
    void *library = dlopen(arguments[1], RTLD_NOW);

    CHECK(library);
    return ((int (*)(int, char **))dlsym(library, "main"))(count - 1, arguments + 1);
}
