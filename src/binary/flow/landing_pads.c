/* The language-specific data area (LSDA), as the personality routines of GCC and LLVM read it: a header, a
 * table of call sites, then actions and types, which say what is caught and do not matter here. */
#include "binary/flow/landing_pads.h"

#include <dwarf.h>

static bool read_call_sites(const EhBytes *lsda, const EhEntry *entry, GArray *pads, GArray *calls)
{
    Cursor cursor = cursor_over(lsda->data, lsda->size);
    uint8_t base_encoding = cursor_u8(&cursor);
    uint64_t pad_base =
        base_encoding == DW_EH_PE_omit ? entry->start : eh_frame_read_pointer(&cursor, base_encoding, lsda);

    if (cursor_u8(&cursor) != DW_EH_PE_omit)
        cursor_uleb(&cursor); /* the offset of the types */

    uint8_t encoding = cursor_u8(&cursor);
    Cursor sites = cursor_part(&cursor, cursor_uleb(&cursor));

    while (cursor_left(&sites) > 0) {
        uint64_t start = entry->start + eh_frame_read_pointer(&sites, encoding, lsda);
        uint64_t length = eh_frame_read_pointer(&sites, encoding, lsda);
        uint64_t pad = eh_frame_read_pointer(&sites, encoding, lsda);

        cursor_uleb(&sites); /* the action */
        if (sites.failed || start < entry->start || start > entry->end || length > entry->end - start)
            return false;
        if (pad)
            g_array_append_val(pads, (uint64_t){pad_base + pad});
        if (pad && calls)
            g_array_append_val(calls, (uint64_t){start + length - 1});
    }
    return !sites.failed;
}

bool landing_pads_read(const Image *image, uint64_t address, GArray *pads, GArray *calls)
{
    EhEntry entry;

    if (!eh_frame_find(&image->unwind, address, &entry) || !entry.lsda)
        return true;

    EhBytes lsda = image_bytes_from(image, entry.lsda);
    return read_call_sites(&lsda, &entry, pads, calls);
}
