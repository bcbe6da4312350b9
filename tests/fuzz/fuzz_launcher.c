/* An environment, and the files in /proc of the process's ancestors. The first byte says where the two part.
 */
#include "format/launcher.h"
#include "fuzz.h"

static const uint8_t *file;
static size_t file_size;

static size_t read_file(const char *path, uint64_t offset, char *buffer, size_t size)
{
    (void)path;
    size = offset < file_size ? MIN(size, file_size - offset) : 0;
    if (size)
        memcpy(buffer, file + offset, size);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;

    const size_t own_size = MIN(data[0], size - 1);
    g_autofree char *own = g_strndup((const char *)data + 1, own_size);
    g_autofree char *entries = g_strconcat(own, "\nPMI_RANK=1\nSLURM_PROCID=0", NULL);
    g_auto(GStrv) environment = g_strsplit(entries, "\n", -1);
    Placement placement;

    file = data + 1 + own_size;
    file_size = size - 1 - own_size;
    launcher_find(environment, 100, read_file, &placement);
    g_assert(placement.variable && memchr(placement.job, '\0', sizeof placement.job));
    return 0;
}
