/* Signal handlers without libc, which refuses to install one for the signal that the agent uses. */
#include "agent/x86/kernel.h"

#include <emmintrin.h>
#include <string.h>

enum { XSAVE_ALIGNMENT = 64 };

volatile bool kernel_is_off_limits;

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
uint64_t kernel_hash_registers(const ucontext_t *context)
{
    uint64_t hash = 0;

    for (int i = REG_R8; i <= REG_RSP; i++)
        if (i != REG_RAX)
            hash = (hash + (uint64_t)context->uc_mcontext.gregs[i]) * 0x9e3779b97f4a7c15;
    return hash;
}

/* mov $13, %e?? and mov $8, %r10d */
static bool sets_up_sigaction(const uint8_t *from, const uint8_t *call)
{
    bool has_number = false, has_mask_size = false;

    for (const uint8_t *at = from; at + 5 <= call; at++) {
        has_number |= (*at & 0xf8) == 0xb8 && memcmp(at + 1, "\x0d\0\0", 4) == 0;
        has_mask_size |= memcmp(at, "\x41\xba\x08\0\0", 6) == 0;
    }
    return has_number && has_mask_size;
}

bool kernel_code_sets_actions(const uint8_t *code, size_t size)
{
    for (size_t i = 0; i + sizeof(__m128i) < size; i += sizeof(__m128i)) {
        const __m128i first = _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(code + i)), _mm_set1_epi8(0x0f));
        const __m128i second =
            _mm_cmpeq_epi8(_mm_loadu_si128((const void *)(code + i + 1)), _mm_set1_epi8(5));

        for (unsigned hits = (unsigned)_mm_movemask_epi8(first & second); hits; hits &= hits - 1) {
            const size_t call = i + (size_t)__builtin_ctz(hits);

            if (sets_up_sigaction(code + (call > KERNEL_CALL_SETUP ? call - KERNEL_CALL_SETUP : 0),
                                  code + call))
                return true;
        }
    }
    return false;
}
