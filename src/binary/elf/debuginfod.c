/* libdebuginfod is loaded on demand: it brings some 30 libraries with it, which would slow every start. */
#include "binary/elf/debuginfod.h"

#include <dlfcn.h>
#include <unistd.h>

#include "base/error.h"

typedef struct {
    void *(*begin)(void);
    int (*find)(void *client, const char *build_id, int zero_for_text, char **path);
    void (*end)(void *client);
} Library;

static void *load(void *unused G_GNUC_UNUSED)
{
    static Library library;
    void *handle = dlopen("libdebuginfod.so.1", RTLD_LAZY);

    if (!handle)
        return NULL;
    library.begin = dlsym(handle, "debuginfod_begin");
    library.find = dlsym(handle, "debuginfod_find_debuginfo");
    library.end = dlsym(handle, "debuginfod_end");
    return library.begin && library.find && library.end ? &library : NULL;
}

char *debuginfod_fetch(const char *build_id, GError **error)
{
    static GOnce once = G_ONCE_INIT;
    const char *urls = g_getenv("DEBUGINFOD_URLS");
    char *path = NULL;

    if (!urls || !*urls)
        return NULL;

    const Library *library = g_once(&once, load, NULL);
    void *client = library ? library->begin() : NULL;
    if (!client) {
        fail(error, "cannot ask the servers of DEBUGINFOD_URLS: libdebuginfod.so.1 cannot be loaded\n"
                    "install it, or unset that variable");
        return NULL;
    }

    int fd = library->find(client, build_id, 0, &path);
    library->end(client);
    if (fd < 0)
        return NULL;
    close(fd);
    return path;
}
