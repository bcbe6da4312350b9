/* Five-byte jumps, and just enough decoding to know that one fits. */
#include "agent/patch.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

#include "agent/kernel.h"

enum { JUMP = 0xe9, JUMP_SIZE = 5, RETURN = 0xc3, BREAKPOINT = 0xcc, RELOCATED_SIZE = 32 };

enum { MAX_CHANGES = 64, MAX_WRAPPED = 32, RELATIVE_LOAD_SIZE = 7 };

typedef struct {
    const uint8_t *at;
    uint8_t before[JUMP_SIZE];
} Change;

static Change changes[MAX_CHANGES];
static size_t change_count;

/* Where patch_wrap moves the instructions that its jump covers. */
__attribute__((visibility("hidden"))) extern uint8_t patch_relocated[MAX_WRAPPED][RELOCATED_SIZE];
__asm__(".pushsection .text\n"
        "patch_relocated: .fill 32 * 32, 1, 0xcc\n"
        ".popsection");
static size_t wrapped_count;

/* As a debugger does it. This works where a policy forbids memory that is both writable and executable. */
static bool write_through_proc(uint8_t *at, const uint8_t *bytes, size_t size)
{
    long file = KERNEL(openat, AT_FDCWD, "/proc/self/mem", O_WRONLY | O_CLOEXEC);

    if (file < 0)
        return false;

    long written = KERNEL(pwrite64, file, bytes, size, at);

    KERNEL(close, file);
    return written == (long)size;
}

static bool write_code(uint8_t *at, const uint8_t *bytes, size_t size)
{
    size_t lead = (uintptr_t)at % KERNEL_PAGE_SIZE;

    if (KERNEL(mprotect, at - lead, lead + size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
        return write_through_proc(at, bytes, size);
    memcpy(at, bytes, size);
    KERNEL(mprotect, at - lead, lead + size, PROT_READ | PROT_EXEC);
    return true;
}

bool patch_encode_jump(uint8_t *draft, uint64_t address, uint64_t target)
{
    int64_t distance = (int64_t)(target - (address + JUMP_SIZE));

    draft[0] = JUMP;
    memcpy(draft + 1, &distance, JUMP_SIZE - 1);
    return distance == (int32_t)distance;
}

static bool write_jump(uint8_t *at, const void *target)
{
    uint8_t jump[JUMP_SIZE];

    if (change_count == MAX_CHANGES || !patch_encode_jump(jump, (uintptr_t)at, (uintptr_t)target))
        return false;
    changes[change_count].at = at;
    memcpy(changes[change_count].before, at, JUMP_SIZE);
    if (!write_code(at, jump, sizeof jump))
        return false;
    change_count++;
    return true;
}

bool patch_is_within(const uint8_t *code, size_t size)
{
    for (const Change *change = changes; change < changes + change_count; change++)
        if (change->at + JUMP_SIZE > code && change->at < code + size)
            return true;
    return false;
}

void patch_forget(const uint8_t *code, size_t size)
{
    for (size_t i = change_count; i-- > 0;)
        if ((uintptr_t)changes[i].at - (uintptr_t)code < size)
            changes[i] = changes[--change_count];
}

static void write_changes(uint8_t *draft, const uint8_t *code, size_t size, bool undoing)
{
    for (const Change *change = changes; change < changes + change_count; change++) {
        for (size_t i = 0; i < JUMP_SIZE; i++) {
            size_t offset = (uintptr_t)change->at + i - (uintptr_t)code;

            if (offset < size)
                draft[offset] = undoing ? change->before[i] : change->at[i];
        }
    }
}

void patch_undo_in(uint8_t *draft, const uint8_t *code, size_t size)
{
    write_changes(draft, code, size, true);
}

void patch_redo_in(uint8_t *draft, const uint8_t *code, size_t size)
{
    write_changes(draft, code, size, false);
}

/* Steps over an endbr64, which indirect calls must still land on. */
static uint8_t *first_instruction(void *function)
{
    return (uint8_t *)function + (memcmp(function, "\xf3\x0f\x1e\xfa", 4) == 0 ? 4 : 0);
}

/* The length of an instruction that prologues are made of and that runs the same anywhere; else 0. */
static size_t movable_length(const uint8_t *code)
{
    size_t prefix = (code[0] & 0xf0) == 0x40;
    const uint8_t *opcode = code + prefix;

    if ((opcode[0] & 0xf8) == 0x50) /* push %reg */
        return prefix + 1;
    if (opcode[0] == 0x89 && opcode[1] >= 0xc0) /* mov %reg, %reg */
        return prefix + 2;
    if (opcode[0] == 0x83 && opcode[1] == 0xec) /* sub $byte, %rsp */
        return prefix + 3;
    if (opcode[0] == 0x81 && opcode[1] == 0xec) /* sub $long, %rsp */
        return prefix + 6;
    if (!prefix && (opcode[0] & 0xf8) == 0xb8) /* mov $long, %reg */
        return 5;
    if (opcode[0] == 0xf7 && (opcode[1] & 0xf8) == 0xc0) /* test $long, %reg */
        return prefix + 6;
    if (opcode[0] == 0x83 && opcode[1] >= 0xf8) /* cmp $byte, %reg */
        return prefix + 3;
    if (opcode[0] == 0x89 && (opcode[1] & 0xc7) == 0x44) /* mov %reg, BYTE(%rsp) */
        return prefix + 4;
    return 0;
}

/* lea or mov DISTANCE(%rip), %reg */
static bool is_relative_load(const uint8_t *code)
{
    return (code[0] & 0xf8) == 0x48 && (code[1] == 0x8d || code[1] == 0x8b) && (code[2] & 0xc7) == 0x05;
}

/* Writes into DRAFT what does the work of the instruction at CODE when it stands at PLACE. Returns the length
 * of both, or 0. */
static size_t relocate(uint8_t *draft, const uint8_t *code, const uint8_t *place)
{
    const size_t length = is_relative_load(code) ? RELATIVE_LOAD_SIZE : movable_length(code);
    int32_t distance;

    memcpy(draft, code, length);
    if (!is_relative_load(code))
        return length;
    memcpy(&distance, code + length - sizeof distance, sizeof distance);
    if (__builtin_add_overflow(distance, (intptr_t)code - (intptr_t)place, &distance))
        return 0;
    memcpy(draft + length - sizeof distance, &distance, sizeof distance);
    return length;
}

/* Assemblers pad with long no-ops, which open with prefixes or with 0f 1f; linkers with nop or int3. */
static bool is_padding(const uint8_t *code)
{
    while (*code == 0x66 || *code == 0x2e)
        code++;
    return memcmp(code, "\x0f\x1f", 2) == 0 || memcmp(code, "\x90\x90\x90\x90", 4) == 0 ||
           memcmp(code, "\xcc\xcc\xcc\xcc", 4) == 0;
}

bool patch_replace(Function function, void *replacement)
{
    if (!function.start)
        return false;

    uint8_t *at = first_instruction(function.start);

    return at + JUMP_SIZE <= (uint8_t *)function.start + function.size && *at != BREAKPOINT &&
           write_jump(at, replacement);
}

bool patch_replace_empty(void *function, void *replacement)
{
    uint8_t *at = first_instruction(function);
    const uint8_t *last = at + (*at == 0xf3); /* gcc wrote `rep ret` until version 8 */

    return (uintptr_t)function % 16 == 0 && *last == RETURN && is_padding(last + 1) &&
           write_jump(at, replacement);
}

void *patch_wrap(Function function, void *wrapper)
{
    if (!function.start || wrapped_count == MAX_WRAPPED)
        return NULL;

    uint8_t *start = function.start, *at = first_instruction(start);
    uint8_t draft[RELOCATED_SIZE], *original = patch_relocated[wrapped_count];
    size_t moved = (size_t)(at - start);

    memcpy(draft, start, moved);
    while (start + moved < at + JUMP_SIZE) {
        const size_t length = relocate(draft + moved, start + moved, original + moved);

        if (!length)
            return NULL;
        moved += length;
    }
    if (!patch_encode_jump(draft + moved, (uintptr_t)original + moved, (uintptr_t)start + moved) ||
        !write_code(original, draft, moved + JUMP_SIZE) || !write_jump(at, wrapper))
        return NULL;
    wrapped_count++;
    return original;
}
