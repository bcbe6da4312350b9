/* Code is read from its file, since counting patches it in memory. */
#include "record/unwind/calls.h"

enum { LONGEST_CALL = 7, LONGEST_STUB = 11 };
enum { CALL_RELATIVE = 0xe8, GROUP_5 = 0xff, CALL_BY_RIP = 0x15, JUMP_BY_RIP = 0x25, BND = 0xf2 };

static const uint8_t ENDBR64[] = {0xf3, 0x0f, 0x1e, 0xfa};

/* SIZE bytes of code from ADDRESS on, or NULL. */
static const uint8_t *code_at(AddressSpace *space, uint64_t address, size_t size)
{
    const CodePlace place = address_space_find(space, address);
    const EhBytes bytes = place.file ? image_bytes_from(place.file->image, place.address) : (EhBytes){0};

    return bytes.size >= size ? bytes.data : NULL;
}

/* What the instruction that ends at END, and at ADDRESS in the process, refers to. */
static uint64_t relative_target(const uint8_t *end, uint64_t address)
{
    int32_t distance;

    memcpy(&distance, end - sizeof distance, sizeof distance);
    return address + (uint64_t)distance;
}

static bool slot_holds(UnwindMemory *memory, uint64_t slot, uint64_t function)
{
    uint64_t value;

    return unwind_memory_read(memory, slot, &value) && value == function;
}

static bool is_stub_of(AddressSpace *space, UnwindMemory *memory, uint64_t stub, uint64_t function)
{
    const uint8_t *code = code_at(space, stub, LONGEST_STUB);

    if (!code)
        return false;

    size_t at = memcmp(code, ENDBR64, sizeof ENDBR64) == 0 ? sizeof ENDBR64 : 0;

    at += code[at] == BND;
    return code[at] == GROUP_5 && code[at + 1] == JUMP_BY_RIP &&
           slot_holds(memory, relative_target(code + at + 6, stub + at + 6), function);
}

/* Whether the LENGTH bytes at CODE are a call through a register, or through memory that one points to. */
static bool is_indirect_call(const uint8_t *code, int length)
{
    static const int DISPLACEMENTS[] = {0, 1, 4, 0};
    const int mode = code[1] >> 6, operation = code[1] >> 3 & 7;
    const bool has_index = mode != 3 && (code[1] & 7) == 4;

    return code[0] == GROUP_5 && operation == 2 && length == 2 + has_index + DISPLACEMENTS[mode];
}

CallMatch call_before(AddressSpace *space, UnwindMemory *memory, uint64_t address, uint64_t function)
{
    const uint8_t *code = code_at(space, address - LONGEST_CALL, LONGEST_CALL);

    if (!code)
        return CALL_NONE;

    const uint8_t *end = code + LONGEST_CALL;
    const uint64_t target = relative_target(end, address);

    if (end[-5] == CALL_RELATIVE && (target == function || is_stub_of(space, memory, target, function)))
        return CALL_OF_FUNCTION;
    if (end[-6] == GROUP_5 && end[-5] == CALL_BY_RIP)
        return slot_holds(memory, target, function) ? CALL_OF_FUNCTION : CALL_NONE;
    for (int length = 2; length <= LONGEST_CALL; length++)
        if (is_indirect_call(end - length, length))
            return CALL_INDIRECT;
    return CALL_NONE;
}
