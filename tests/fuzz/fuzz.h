/* What fuzz targets share. A target is a file fuzz_NAME.c that defines LLVMFuzzerTestOneInput. */
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include "binary/binary.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Opens the input as an ELF file; NULL if it is refused, or has no more than symbols to offer. */
static inline Binary *fuzz_open_binary(const uint8_t *data, size_t size)
{
    int fd = memfd_create("input", MFD_CLOEXEC);
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    ssize_t written = write(fd, data, size);

    g_assert(written == (ssize_t)size);

    Binary *binary = binary_open(path, NULL);
    close(fd);
    if (binary && binary_is_foreign(binary)) {
        binary_next_function(binary, NULL);
        g_clear_pointer(&binary, binary_free);
    }
    return binary;
}
