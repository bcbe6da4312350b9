/* Signal handlers without libc, which refuses to install one for the signal that the agent uses. */
#include "agent/kernel.h"

#include <linux/prctl.h>
#include <linux/seccomp.h>
#include <string.h>

enum { XSAVE_ALIGNMENT = 64 };

/* Debuggers and unwinders know a signal frame by exactly these bytes. They look up the byte before, too. */
__attribute__((visibility("hidden"))) void kernel_return_from_signal(void);
__asm__(".pushsection .text\n"
        "    nop\n"
        "kernel_return_from_signal:\n"
        "    movq $15, %rax\n" /* rt_sigreturn */
        "    syscall\n"
        ".popsection");

void kernel_handle_signal(int number, KernelHandler *handler)
{
    KernelSignalAction action = {
        .handler = handler,
        .flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK | KERNEL_HAS_RESTORER,
        .restorer = kernel_return_from_signal,
        .mask = ~(KernelSignalSet)0,
    };

    KERNEL(rt_sigaction, number, &action, NULL, sizeof action.mask);
}

void kernel_move_signal_frame(int number, siginfo_t *info, ucontext_t *context, const char *end, uint64_t top,
                              KernelHandler *handler)
{
    char *frame = (char *)context - sizeof(void *); /* it begins with the handler's return address */
    const intptr_t shift = (intptr_t)(top - (uintptr_t)end) & -XSAVE_ALIGNMENT;
    mcontext_t *machine = &context->uc_mcontext;

    if (machine->fpregs)
        machine->fpregs = (void *)((char *)machine->fpregs + shift);

    /* The stack pointer moves first, for old kernels grow a stack no further than that. */
    register long r8 __asm__("r8") = number, r9 __asm__("r9") = (long)info + shift;
    char *to = frame + shift;
    size_t size = (size_t)(end - frame);

    __asm__ volatile("mov %%rdi, %%rsp\n"
                     "rep movsb\n"
                     "mov %%r8, %%rdi\n"
                     "mov %%r9, %%rsi\n"
                     "jmp *%%rax"
                     : "+D"(to), "+S"(frame), "+c"(size)
                     : "r"(r8), "r"(r9), "d"((char *)context + shift), "a"(handler)
                     : "memory");
    __builtin_unreachable();
}

/* Not %rip and %rax, which a handler sees differently in counted code. */
/* The instruction leaves its return address in rcx. */
bool kernel_was_in_call(const ucontext_t *context)
{
    return context->uc_mcontext.gregs[REG_RCX] == context->uc_mcontext.gregs[REG_RIP];
}

uint64_t kernel_hash_registers(const ucontext_t *context)
{
    uint64_t hash = 0;

    for (int i = REG_R8; i <= REG_RSP; i++)
        if (i != REG_RAX)
            hash = (hash + (uint64_t)context->uc_mcontext.gregs[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

enum { MOVE_CONSTANT = 0xb8, MOVE_SIZE = 5, EAX = 0, EDI = 7, ANY_REGISTER = 8 };

/* Whether a `mov $VALUE, %REGISTER` lies between FROM and CALL. */
static bool loads(const uint8_t *from, const uint8_t *call, int target, uint32_t value)
{
    for (const uint8_t *at = from; at + MOVE_SIZE <= call; at++)
        if ((target == ANY_REGISTER ? (*at & ~7) == MOVE_CONSTANT : *at == MOVE_CONSTANT + target) &&
            memcmp(at + 1, &value, sizeof value) == 0)
            return true;
    return false;
}

/* A loop over the signals may keep the number of rt_sigaction in any register. Its last argument is always 8.
 */
static KernelCalls kind_of_call(const uint8_t *from, const uint8_t *call)
{
    if ((loads(from, call, EAX, SYS_seccomp) && loads(from, call, EDI, SECCOMP_SET_MODE_FILTER)) ||
        (loads(from, call, EAX, SYS_prctl) && loads(from, call, EDI, PR_SET_SECCOMP)))
        return KERNEL_SETS_FILTER;
    for (const uint8_t *at = from; at + MOVE_SIZE < call; at++)
        if (memcmp(at, "\x41\xba\x08\0\0", 6) == 0) /* mov $8, %r10d */
            return loads(from, call, ANY_REGISTER, SYS_rt_sigaction) ? KERNEL_SETS_ACTIONS : 0;
    return 0;
}

typedef char Bytes __attribute__((vector_size(16), aligned(1), may_alias));

KernelCalls kernel_calls_in(const uint8_t *code, size_t size)
{
    KernelCalls calls = 0;

    for (size_t i = 0; i + sizeof(Bytes) < size; i += sizeof(Bytes)) {
        const Bytes is_call = (*(const Bytes *)(code + i) == 0x0f) & (*(const Bytes *)(code + i + 1) == 0x05);

        for (unsigned hits = (unsigned)__builtin_ia32_pmovmskb128(is_call); hits; hits &= hits - 1) {
            const size_t call = i + (size_t)__builtin_ctz(hits);

            calls |=
                kind_of_call(code + (call > KERNEL_CALL_SETUP ? call - KERNEL_CALL_SETUP : 0), code + call);
        }
    }
    return calls;
}
