/* The places searched are those of GDB's manual, "Debugging Information in Separate Files". */
#include "binary/debug_file.h"

#include <elfutils/libdwelf.h>
#include <stdlib.h>

/* The CRC-32 of IEEE 802.3, which .gnu_debuglink holds. */
static uint32_t checksum(const Image *image)
{
    uint32_t table[256], crc = UINT32_MAX;

    for (uint32_t i = 0; i < G_N_ELEMENTS(table); i++) {
        table[i] = i;
        for (int bit = 0; bit < 8; bit++)
            table[i] = table[i] >> 1 ^ (table[i] & 1 ? 0xedb88320 : 0);
    }
    for (size_t i = 0; i < image->size; i++)
        crc = crc >> 8 ^ table[(crc ^ image->bytes[i]) & 0xff];
    return ~crc;
}

/* Opens DIRECTORY/NAME if it comes from the same link as IMAGE. CRC decides when there is no build-id. */
static Image *open_matching(const Image *image, const char *directory, const char *name, uint32_t crc)
{
    g_autofree char *path = g_build_filename(directory, name, NULL);
    g_autoptr(Image) debug = image_open(path, NULL);

    if (!debug)
        return NULL;

    bool matches =
        image->build_id ? g_strcmp0(image->build_id, debug->build_id) == 0 : checksum(debug) == crc;
    return matches ? g_steal_pointer(&debug) : NULL;
}

static Image *open_under(const Image *image, char **roots, const char *name, uint32_t crc)
{
    Image *debug = NULL;

    for (; *roots && !debug; roots++)
        if (**roots)
            debug = open_matching(image, *roots, name, crc);
    return debug;
}

static Image *open_by_build_id(const Image *image, char **roots)
{
    g_autofree char *name = g_strdup_printf(".build-id/%.2s/%s.debug", image->build_id, image->build_id + 2);

    return open_under(image, roots, name, 0);
}

static Image *open_by_link(const Image *image, const char *path, char **roots)
{
    GElf_Word crc;
    const char *name = dwelf_elf_gnu_debuglink(image->elf, &crc);
    g_autofree char *real_path = name ? realpath(path, NULL) : NULL;

    if (!real_path)
        return NULL;

    g_autofree char *directory = g_path_get_dirname(real_path);
    g_autofree char *hidden = g_build_filename(directory, ".debug", NULL);
    g_autofree char *beside = g_build_filename(directory, name, NULL);
    Image *debug = open_matching(image, hidden, name, crc);

    /* A link may give the file's own name, and the file matches its own build-id. */
    if (!debug && strcmp(beside, real_path) != 0)
        debug = open_matching(image, directory, name, crc);
    return debug ? debug : open_under(image, roots, beside, crc);
}

Image *debug_file_open(const Image *image, const char *path)
{
    const char *list = g_getenv("HOTLOOP_DEBUG_DIRS");
    g_auto(GStrv) roots = g_strsplit(list ? list : "/usr/lib/debug", ":", -1);
    Image *debug = image->build_id ? open_by_build_id(image, roots) : NULL;

    return debug || !path ? debug : open_by_link(image, path, roots);
}
