/* The unwind data of an ELF file, read to its last row, and the exception tables that it points to. */
#include "binary/flow/landing_pads.h"
#include "fuzz.h"
#include "unwind/cfi.h"

/* As the agent reads a file without .eh_frame_hdr, with DATA standing for the mapped module too. */
static void index_by_sections(const uint8_t *data, size_t size)
{
    const Elf64_Phdr whole = {.p_type = PT_LOAD, .p_flags = PF_R, .p_filesz = size};
    EhFrame table;
    EhEntry entry;

    if (!eh_frame_from_sections(&table, &whole, 1, (uintptr_t)data, data, size))
        return;

    const size_t count = eh_frame_make_index(&table, NULL, 0);
    g_autofree EhIndexRow *rows = g_new(EhIndexRow, count);

    eh_frame_make_index(&table, rows, count);
    eh_frame_find(&table, (uintptr_t)data + size / 2, &entry);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Image) image = image_from_memory(data, size, "input", NULL);
    g_autoptr(GArray) pads = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    EhEntry entry;
    CfiRow row;

    for (size_t position = 0; image && eh_frame_next(&image->unwind, &position, &entry);) {
        cfi_row_at(image->architecture, &image->unwind, &entry, entry.end - 1, &row);
        landing_pads_read(image, entry.start, pads, pads);
    }
    index_by_sections(data, size);
    return 0;
}
