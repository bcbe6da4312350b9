/* The truth about a translated context is kept in the context itself, in words that the kernel reserves and
 * never reads. So handlers may nest, never return, or swap contexts as a scheduler of user-level threads
 * does. */
#include "agent/count/x86/signal_context.h"

#include <stddef.h>

#include "agent/count/copies.h"
#include "agent/count/counters.h"

/* Indices into those words. */
enum { SHOWN_RIP, TRUE_RIP, TRUE_RAX, SPILL, STATE, SEAL };

/* Tells a translated context from whatever the stack held there before. */
static uint64_t seal_of(const ucontext_t *context)
{
    return (uintptr_t)context ^ UINT64_C(0x9e3779b97f4a7c15);
}

static uint64_t original_of(uint64_t address, PlaceState *state)
{
    uint64_t original;

    if (copies_original(address, &original, state))
        return original;
    *state = PLACE_SAME;
    return address;
}

/* The start of the addition that ADDRESS is part of. */
static uint64_t start_of_addition(uint64_t address)
{
    uint64_t original;
    PlaceState state;

    while (copies_original(address - 1, &original, &state) && state == PLACE_ADDING)
        address--;
    return address;
}

static bool names_an_instruction(int number, const siginfo_t *info)
{
    return info->si_code > 0 &&
           (number == SIGFPE || number == SIGILL || number == SIGTRAP || number == SIGSYS);
}

void signal_context_translate(int number, siginfo_t *info, ucontext_t *context)
{
    mcontext_t *machine = &context->uc_mcontext;
    unsigned long long *truth = machine->__reserved1;
    const uint64_t *spill = counters_spill();
    PlaceState state;

    /* Kept even outside a copy: this signal may have come before an earlier one's handler got this far. */
    truth[SPILL] = spill ? *spill : 0;
    truth[TRUE_RIP] = (uint64_t)machine->gregs[REG_RIP];
    truth[TRUE_RAX] = (uint64_t)machine->gregs[REG_RAX];
    truth[SHOWN_RIP] = original_of(truth[TRUE_RIP], &state);
    truth[STATE] = state;
    truth[SEAL] = seal_of(context);
    if (truth[SHOWN_RIP] != truth[TRUE_RIP])
        counters_note_interruption(1);
    if (state == PLACE_ADDING)
        truth[TRUE_RIP] = start_of_addition(truth[TRUE_RIP]);

    machine->gregs[REG_RIP] = (greg_t)truth[SHOWN_RIP];
    if (state != PLACE_SAME)
        machine->gregs[REG_RAX] = (greg_t)truth[SPILL];
    if (machine->fpregs) /* the last x87 instruction, which is the culprit of a later trap */
        machine->fpregs->rip = original_of(machine->fpregs->rip, &state);
    if (names_an_instruction(number, info))
        info->si_addr = (void *)original_of((uintptr_t)info->si_addr, &state);
}

void signal_context_leave_abandoned(ucontext_t *context)
{
    greg_t *rip = &context->uc_mcontext.gregs[REG_RIP];
    PlaceState state;

    if (!copies_is_abandoned((uint64_t)*rip))
        return;

    const uint64_t original = original_of((uint64_t)*rip, &state);

    if (state == PLACE_SAME)
        *rip = (greg_t)original;
}

bool signal_context_may_redirect(void)
{
    uint64_t shadow_stack = 0;

    __asm__ volatile(".byte 0xf3, 0x48, 0x0f, 0x1e, 0xc8" : "+a"(shadow_stack)); /* RDSSP, or else a no-op */
    return !shadow_stack;
}

__attribute__((used)) static void restore_context(ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    unsigned long long *truth = context->uc_mcontext.__reserved1;
    uint64_t *spill = counters_spill(), spilled = truth[SPILL];

    if (truth[SEAL] != seal_of(context))
        return;
    truth[SEAL] = 0;
    if ((uint64_t)registers[REG_RIP] != truth[SHOWN_RIP]) {
        registers[REG_RIP] = (greg_t)copies_resume_at((uint64_t)registers[REG_RIP], truth[TRUE_RIP]);
    } else {
        registers[REG_RIP] = (greg_t)truth[TRUE_RIP];
        if (truth[SHOWN_RIP] != truth[TRUE_RIP])
            counters_note_interruption(-1);
        if (truth[STATE] != PLACE_SAME) {
            spilled = (uint64_t)registers[REG_RAX];
            registers[REG_RAX] = (greg_t)truth[TRUE_RAX];
        }
    }
    if (spill)
        *spill = spilled;
    signal_context_leave_abandoned(context);
}

_Static_assert(offsetof(ucontext_t, uc_mcontext.gregs) == 40, "the unwind data below counts from there");

/* Here %rsp points to the context, and the unwind data says where each register is in it. Unwinders look up
 * the byte before a return address, hence the nop. */
__asm__(".pushsection .text\n"
        ".macro saved_at column, index\n" /* DW_CFA_expression: DW_OP_breg7, with an offset of two bytes */
        "    .cfi_escape 0x10, \\column, 3, 0x77, (40 + 8 * \\index) & 0x7f | 0x80, (40 + 8 * \\index) >> 7\n"
        ".endm\n"
        "    .cfi_startproc simple\n"
        "    .cfi_signal_frame\n"
        "    .cfi_escape 0x0f, 4, 0x77, 0xa0, 0x01, 0x06\n" /* the CFA is the saved %rsp, at 160 */
        "    saved_at 8, 0; saved_at 9, 1; saved_at 10, 2; saved_at 11, 3\n"
        "    saved_at 12, 4; saved_at 13, 5; saved_at 14, 6; saved_at 15, 7\n"
        "    saved_at 5, 8; saved_at 4, 9; saved_at 6, 10; saved_at 3, 11\n"
        "    saved_at 1, 12; saved_at 0, 13; saved_at 2, 14; saved_at 7, 15; saved_at 16, 16\n"
        "    nop\n"
        ".globl signal_context_return\n"
        ".hidden signal_context_return\n"
        "signal_context_return:\n"
        "    movq %rsp, %rdi\n"
        "    call restore_context\n"
        "    movq $15, %rax\n" /* rt_sigreturn */
        "    syscall\n"
        "    .cfi_endproc\n"
        ".purgem saved_at\n"
        ".popsection");
