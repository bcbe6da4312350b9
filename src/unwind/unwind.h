/* One step up a stack. Async-signal-safe; it needs about 1.5 kB of stack.
 *
 *     unwind_registers_from_context(&registers, context);
 *     do {
 *         uint64_t address = unwind_address(&registers);
 *         rule = unwind_rule_find(table_of(address), address);     (slow: cache it by address)
 *     } while (++depth < limit && unwind_step(&rule, &registers, &memory) == UNWIND_STEPPED);
 */
#pragma once

#include "unwind/eh_frame.h"
#include "unwind/memory.h"
#include "unwind/registers.h"

typedef enum {
    UNWIND_RULE_NONE,    /* no unwind data, or damaged data */
    UNWIND_RULE_ENTRY,   /* the return address is undefined: a thread began here */
    UNWIND_RULE_OFFSET,  /* the frame is at an offset from a register, as nearly all are */
    UNWIND_RULE_GENERAL, /* anything else: each step reads the table again */
    UNWIND_RULE_SIGNAL,  /* the same, for the trampoline that a signal handler returns to */
} UnwindRuleKind;

/* How to get from one address to its caller: 16 bytes, to be copied freely. All zeros is UNWIND_RULE_NONE. */
typedef struct {
    uint8_t kind; /* an UnwindRuleKind */
    uint8_t cfa_register;
    int32_t cfa_offset;
    union {
        int8_t saved[UNWIND_CALLEE_SAVED_COUNT]; /* in words from the CFA; 0 for a register left alone */
        const EhFrame *table;
    };
} UnwindRule;

typedef enum {
    UNWIND_STEPPED, /* the registers are now the caller's */
    UNWIND_ENDED,   /* this frame is the thread's first: the stack is whole */
    UNWIND_FAILED,  /* no rule, or unreadable memory: the stack is truncated */
} UnwindResult;

/* The address that stands for a frame. A return address may lie in the next function, so it is the byte
 * before: the last of the call. */
static inline uint64_t unwind_address(const UnwindRegisters *registers)
{
    return registers->value[UNWIND_PC] - !registers->interrupted;
}

/* The rule for ADDRESS. It may point to TABLE, which must stay in place while the rule is in use. */
UnwindRule unwind_rule_find(const EhFrame *table, uint64_t address);

/* Applies the rule of unwind_address(REGISTERS). A corrupt stack can be a cycle: limit the depth. Unless it
 * steps, the pc and the stack pointer stay as they were. */
UnwindResult unwind_step(const UnwindRule *rule, UnwindRegisters *registers, UnwindMemory *memory);
