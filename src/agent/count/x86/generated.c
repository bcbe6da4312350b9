/* Every offset is tried. The two bytes of a system call also occur in addresses and distances, which change
 * from run to run, so those are told apart by the bytes around them. */
#include "agent/count/x86/generated.h"

#include <string.h>

#include "format/plan.h"

enum { ESCAPE = 0x0f, SYSCALL = 0x05, GROUP_15 = 0xae, REPEAT = 0xf3 };

/* Whether both bytes from AT on lie in the constant of a MOVABS. */
static bool is_in_address(const uint8_t *code, size_t at)
{
    for (size_t back = 2; back <= 8 && back <= at; back++)
        if ((code[at - back] & 0xfe) == 0x48 && (code[at - back + 1] & 0xf8) == 0xb8)
            return true;
    return false;
}

/* The upper bytes of a distance are all zeros or all ones, and neither begins a likely instruction. */
static bool is_in_distance(const uint8_t *code, size_t at, size_t size)
{
    return at + 3 < size && (code[at + 2] == 0 || (code[at + 2] == 0xff && code[at + 3] == 0xff));
}

/* RDGSBASE or WRGSBASE. */
static bool is_gs_base(const uint8_t *code, size_t at)
{
    const size_t prefixes = at > 0 && (code[at - 1] & 0xf0) == 0x40 ? 2 : 1;

    return at >= prefixes && code[at - prefixes] == REPEAT && code[at + 1] == GROUP_15 &&
           (code[at + 2] & 0xe8) == 0xc8;
}

const char *generated_hazard(const uint8_t *code, size_t size)
{
    for (size_t at = 0; at + 2 < size; at++) {
        if (code[at] != ESCAPE)
            continue;
        if (is_gs_base(code, at))
            return PLAN_USES_BASE;
        if (code[at + 1] == SYSCALL && !is_in_address(code, at) && !is_in_distance(code, at, size))
            return "the program generates code that makes system calls";
    }
    return NULL;
}

uint64_t generated_jump_target(const uint8_t *bytes, uint64_t address)
{
    int32_t distance;

    memcpy(&distance, bytes + 1, sizeof distance);
    return address + PLAN_JUMP_SIZE + (uint64_t)distance;
}
