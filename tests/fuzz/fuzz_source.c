/* An ELF file's DWARF: compressed sections, line tables, scopes and names. */
#include "binary/dwarf/source.h"
#include "fuzz.h"

enum { BYTES_ASKED = 64 }; /* of each function */

static void read_text(const char *text)
{
    g_free(g_strdup(text));
}

static void check_address(Sources *sources, uint64_t address)
{
    const SourceSite *site = sources_site_at(sources, address);

    g_assert(site == sources_site_at(sources, address));
    for (; site; site = site->inlined_at) {
        g_assert(site->line >= 0 && site->column >= 0);
        read_text(site->function);
        read_text(site->file ? sources_checksum(sources, site->file) : NULL);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(Binary) binary = fuzz_open_binary(data, size);

    if (!binary)
        return 0;

    g_autoptr(Sources) sources = sources_new(binary);
    for (const BinaryFunction *function = NULL; (function = binary_next_function(binary, function));) {
        read_text(sources_function_at(sources, function->address).producer);
        for (uint64_t offset = 0; offset < MIN(function->size, BYTES_ASKED); offset += 3)
            check_address(sources, function->address + offset);
    }
    return 0;
}
