/* Tells return addresses from the other words of a stack. */
#pragma once

#include "record/unwind/address_space.h"
#include "unwind/memory.h"

typedef enum {
    CALL_NONE, /* no call, or one of another function */
    CALL_INDIRECT,
    CALL_OF_FUNCTION, /* directly, or through the global offset table */
} CallMatch;

/* What the instruction before ADDRESS has to do with FUNCTION. Both are addresses in the process. */
CallMatch call_before(AddressSpace *space, UnwindMemory *memory, uint64_t address, uint64_t function);
