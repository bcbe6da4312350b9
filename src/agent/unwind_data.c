#include "agent/unwind_data.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "agent/system.h"

/* Section headers are not loaded. */
static bool find_in_file(Module *module)
{
    const Loaded *loaded = &module->loaded;
    const long file = KERNEL(openat, AT_FDCWD, module->record.path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status = {0};

    if (file < 0)
        return false;
    KERNEL(fstat, file, &status);

    const long image = KERNEL(mmap, NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);

    KERNEL(close, file);
    if (image < 0)
        return false;

    const bool found = eh_frame_from_sections(&module->unwind_data, loaded->segments, loaded->segment_count,
                                              loaded->bias, (const void *)image, (size_t)status.st_size);

    KERNEL(munmap, image, status.st_size);
    return found;
}

/* A file that is loaded again keeps its search table, which holds only distances. Without one, as when there
 * is no memory for it, a search is merely slow. */
void unwind_data_find(Module *module)
{
    const Loaded *loaded = &module->loaded;
    EhFrame *table = &module->unwind_data;
    const EhFrame earlier = *table;

    if (eh_frame_from_module(table, loaded->segments, loaded->segment_count, loaded->bias) ||
        !find_in_file(module))
        return;
    table->index = earlier.index;
    table->index_length = earlier.index_length;

    const size_t count = table->index ? 0 : eh_frame_make_index(table, NULL, 0);
    EhIndexRow *rows = count ? system_allocate(count * sizeof *rows) : NULL;

    if (rows)
        eh_frame_make_index(table, rows, count);
}
