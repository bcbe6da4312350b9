/* x86-64 under Linux, as arch/host.h describes. */
#pragma once

#include <elf.h>
#include <stdint.h>

#define HOST_ARCHITECTURE architecture_x86
#define HOST_NAME "x86-64"
#define HOST_LOADER "ld-linux-x86-64.so.2"
#define HOST_REMEDY "build it for x86-64, without -m32"
#define COUNTER_BASE "%gs"
#define SYS_SET_COUNTER_BASE SYS_arch_prctl

enum { HOST_ELF_MACHINE = EM_X86_64, LARGEST_PAGE = 4096, RED_ZONE = 128 };

enum {
    UNWIND_FP = 6,
    UNWIND_SP = 7,
    UNWIND_PC = 16,
    UNWIND_REGISTER_COUNT = 17,
    UNWIND_CALLEE_SAVED_COUNT = 6,
    UNWIND_RETURN_OFFSET = -8, /* where a call leaves its return address, from the caller's stack pointer */
    UNWIND_RETURN_ABOVE_FRAME = 8, /* the same from where the frame pointer points */
};

/* rbx, rbp and r12 to r15. */
static const uint8_t unwind_callee_saved[UNWIND_CALLEE_SAVED_COUNT] = {3, UNWIND_FP, 12, 13, 14, 15};
