/* Resets every signal with a `syscall` instruction of its own, and computes. */
#include "truth.h"

#include <sys/syscall.h>

WORK(after_reset)

int main(void)
{
    static const long default_action[4];

    for (long number = 1; number <= 64; number++) {
        register long mask_size __asm__("r10") = 8;
        long call = SYS_rt_sigaction;

        __asm__ volatile("syscall"
                         : "+a"(call)
                         : "D"(number), "S"(default_action), "d"(0L), "r"(mask_size)
                         : "rcx", "r11", "memory");
    }
    after_reset(0.1);
}
