/* Instructions as text. */
#include <Zydis/Zydis.h>

#include "binary/work.h"

char *disassemble(Binary *binary G_GNUC_UNUSED, const Block *block, uint64_t address)
{
    ZydisDisassembledInstruction decoded;

    if (ZYAN_FAILED(ZydisDisassembleATT(ZYDIS_MACHINE_MODE_LONG_64, address,
                                        block->bytes + (address - block->address), block->end - address,
                                        &decoded)))
        return g_strdup("(bad)");
    return g_strdup(decoded.text);
}
