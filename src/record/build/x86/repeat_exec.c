/* A new program's stack begins with argc, argv and the environment, which is all that execve needs but the
 * path. */
#include "record/build/x86/repeat_exec.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/user.h>

enum { WORD = sizeof(long), CODE_SEGMENT_64_BIT = 0x33 };

/* mov $SYS_execve, %eax; syscall; hlt. The first exec has yet to return, and would overwrite a %rax set by
 * us. */
static const uint8_t call_execve[WORD] = {0xb8, 0x3b, 0, 0, 0, 0x0f, 0x05, 0xf4};

static bool poke(pid_t pid, uint64_t address, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += WORD) {
        long word = 0;

        memcpy(&word, (const char *)bytes + done, size - done < WORD ? size - done : WORD);
        if (ptrace(PTRACE_POKEDATA, pid, address + done, word) != 0)
            return false;
    }
    return true;
}

bool repeat_exec(pid_t pid, const char *path)
{
    struct user_regs_struct original;
    size_t path_size = strlen(path) + 1;

    if (ptrace(PTRACE_GETREGS, pid, 0L, &original) != 0 || original.cs != CODE_SEGMENT_64_BIT)
        return false;
    errno = 0;

    long argument_count = ptrace(PTRACE_PEEKDATA, pid, original.rsp, 0L);
    struct user_regs_struct call = original;

    call.rdi = original.rsp - path_size - WORD;
    call.rsi = original.rsp + WORD;
    call.rdx = call.rsi + (argument_count + 1) * WORD;
    if (errno || !poke(pid, call.rdi, path, path_size) || ptrace(PTRACE_SETREGS, pid, 0L, &call) != 0)
        return false;
    if (poke(pid, original.rip, call_execve, WORD))
        return true;
    ptrace(PTRACE_SETREGS, pid, 0L, &original);
    return false;
}
