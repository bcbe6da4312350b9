/* The places searched are those of GDB's manual, "Debugging Information in Separate Files", and the top of
 * each directory, where people put such files by hand. */
#include "binary/elf/debug_file.h"

#include <dlfcn.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <glib.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"

/* ---- From the servers in DEBUGINFOD_URLS ---- */

/* libdebuginfod is loaded on demand: it brings some 30 libraries with it, which would slow every start. */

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

/* Returns the path of the file in the user's cache, for g_free; or NULL. BUILD_ID is in hexadecimal.
 * Without DEBUGINFOD_URLS it does nothing at all. A file that no server has is no error. */
static char *debuginfod_fetch(const char *build_id, GError **error)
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

/* ---- The search ---- */

#define SYSTEM_DIRECTORY "/usr/lib/debug"

char **debug_file_directories(char *const *users)
{
    GPtrArray *directories = g_ptr_array_new();

    for (; users && *users && **users; users++)
        g_ptr_array_add(directories, g_strdup(*users));
    if (!users || !*users)
        g_ptr_array_add(directories, g_strdup(SYSTEM_DIRECTORY));
    g_ptr_array_add(directories, NULL);
    return (char **)g_ptr_array_free(directories, FALSE);
}

bool debug_file_has_dwarf(const Image *image)
{
    GElf_Shdr header;

    return image && (image_section_named(image, ".debug_info", &header) ||
                     image_section_named(image, ".zdebug_info", &header));
}

static void add_under(GPtrArray *paths, char **directories, const char *name)
{
    for (; *directories; directories++)
        g_ptr_array_add(paths, g_build_filename(*directories, name, NULL));
}

static void add_by_build_id(GPtrArray *paths, char **directories, const char *build_id)
{
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", build_id, build_id + 2);

    add_under(paths, directories, name);
}

static void add_by_link(GPtrArray *paths, char **directories, const Image *image, const char *link)
{
    g_autofree char *real_path = image->copy ? NULL : realpath(image->name, NULL);

    if (real_path) {
        g_autofree char *home = g_path_get_dirname(real_path);
        g_autofree char *beside = g_build_filename(home, link, NULL);

        g_ptr_array_add(paths, g_build_filename(home, ".debug", link, NULL));
        g_ptr_array_add(paths, g_strdup(beside));
        add_under(paths, directories, beside);
    }
    add_under(paths, directories, link);
}

/* Opens PATH if it comes from the same link as IMAGE. CRC decides when there is no build-id. */
static Image *open_matching(const Image *image, const char *path, uint32_t crc, GError **error)
{
    g_autoptr(Image) debug = path && g_file_test(path, G_FILE_TEST_EXISTS) ? image_open(path, error) : NULL;

    /* A link may give the file's own name, and the file matches its own build-id. */
    if (!debug || (debug->size == image->size && memcmp(debug->bytes, image->bytes, image->size) == 0))
        return NULL;
    if (image->build_id ? g_strcmp0(image->build_id, debug->build_id) == 0
                        : libdeflate_crc32(0, debug->bytes, debug->size) == crc)
        return g_steal_pointer(&debug);
    fail(error,
         "cannot use the debug file %s: it is of another build than %s\n"
         "give the right one's directory with --debug-dir",
         path, image->name);
    return NULL;
}

Image *debug_file_open(const Image *image, char **directories, GError **problem)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) first = NULL;
    GElf_Word crc = 0;
    const char *link = dwelf_elf_gnu_debuglink(image->elf, &crc);
    Image *debug = NULL;

    if (image->build_id)
        add_by_build_id(paths, directories, image->build_id);
    if (link)
        add_by_link(paths, directories, image, link);
    for (unsigned i = 0; i < paths->len && !debug; i++)
        debug = open_matching(image, paths->pdata[i], crc, first ? NULL : &first);
    if (!debug && image->build_id && !debug_file_has_dwarf(image)) {
        g_autofree char *fetched = debuginfod_fetch(image->build_id, first ? NULL : &first);

        debug = open_matching(image, fetched, crc, first ? NULL : &first);
    }
    if (!debug && first)
        g_propagate_error(problem, g_steal_pointer(&first));
    return debug;
}

/* Such a file has no segments, so it is not an Image. */
static Elf *open_shared(const char *path, const char *build_id)
{
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;

    if (fd < 0)
        return NULL;

    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    elf_cntl(elf, ELF_C_FDREAD);
    close(fd);

    g_autofree char *found = elf ? image_read_build_id(elf) : NULL;
    if (g_strcmp0(found, build_id) == 0)
        return elf;
    elf_end(elf);
    return NULL;
}

Elf *debug_file_open_shared(const Image *image, const char *link, const char *build_id, char **directories)
{
    g_autoptr(GPtrArray) paths = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *name = g_path_get_basename(link);
    Elf *elf = NULL;

    add_by_build_id(paths, directories, build_id);
    if (g_str_has_prefix(link, SYSTEM_DIRECTORY "/")) /* a package may be unpacked elsewhere */
        add_under(paths, directories, link + strlen(SYSTEM_DIRECTORY));
    if (g_path_is_absolute(link))
        g_ptr_array_add(paths, g_strdup(link));
    add_by_link(paths, directories, image, g_path_is_absolute(link) ? name : link);
    for (unsigned i = 0; i < paths->len && !elf; i++)
        elf = open_shared(paths->pdata[i], build_id);
    if (elf)
        return elf;

    g_autofree char *fetched = debuginfod_fetch(build_id, NULL);
    return open_shared(fetched, build_id);
}
