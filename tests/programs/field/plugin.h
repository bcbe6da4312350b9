/* How to load a library built from plugin.c. */
#pragma once

#include "truth.h"

#include <dlfcn.h>

typedef struct {
    void *handle;
    void (*touch)(void);
    void (*run)(double seconds);
} Plugin;

INLINED Plugin plugin_open(const char *path)
{
    void *handle = dlopen(path, RTLD_NOW);

    CHECK(handle);
    return (Plugin){handle, dlsym(handle, "touch"), dlsym(handle, "run")};
}
