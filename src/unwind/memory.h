/* The unwinder's only way to read a stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

typedef struct UnwindMemory UnwindMemory;
struct UnwindMemory {
    /* Addresses of this process that are known to be readable, HIGH excluded. They cost no call. */
    uint64_t low, high;
    /* Reads 8 bytes anywhere else, or returns false. It may move LOW and HIGH. NULL refuses everything. */
    bool (*read)(UnwindMemory *memory, uint64_t address, uint64_t *value);
    void *context; /* for READ */
};

static inline bool unwind_memory_read(UnwindMemory *memory, uint64_t address, uint64_t *value)
{
    if (address >= memory->low && address < memory->high && memory->high - address >= sizeof *value) {
        /* NOLINTNEXTLINE(clang-analyzer-core.NonNullParamChecker): a readable range never holds 0 */
        memcpy(value, (const void *)(uintptr_t)address, sizeof *value);
        return true;
    }
    return memory->read && memory->read(memory, address, value);
}
