/* Signal handlers without libc, which refuses to install one for the signal that the agent uses. */
#include "agent/x86/kernel.h"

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
