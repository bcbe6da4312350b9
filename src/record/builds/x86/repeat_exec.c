/* The program runs as far as its first system call, which we replace with ours. Its stack begins with argc,
 * argv and the environment, which is all that execve needs but the path.
 *
 * A tracer has only the registers of a program whose file it may not read. So the program stores the path
 * itself, a word at a time: get_robust_list stores the word that set_robust_list was given. The exec resets
 * that list. */
#include "record/builds/repeat_exec.h"

#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>

#include "record/builds/x86/system_call.h"

typedef struct {
    size_t word;
    long set_robust_list, get_robust_list, execve;
} Abi;

static const Abi x86_64 = {8, SYS_set_robust_list, SYS_get_robust_list, SYS_execve},
                 x86_32 = {4, 311, 312, 11};

typedef struct {
    pid_t pid;
    const Abi *abi;
    SystemCall first_call;
} Injection;

static bool replace_call(const Injection *injection, long number, uint64_t a, uint64_t b, uint64_t c)
{
    struct user_regs_struct call = injection->first_call.registers;

    call.orig_rax = number;
    call.rdi = call.rbx = a; /* as each of the two ABIs takes them */
    call.rsi = call.rcx = b;
    call.rdx = c;
    return ptrace(PTRACE_SETREGS, injection->pid, 0L, &call) == 0;
}

/* Makes a call, and comes back to the entry of the first. */
static bool make_call(const Injection *injection, long number, uint64_t a, uint64_t b, uint64_t c)
{
    return replace_call(injection, number, a, b, c) && system_call_step(injection->pid) &&
           system_call_rewind(&injection->first_call) && system_call_step(injection->pid);
}

static bool store(const Injection *injection, uint64_t address, const char *bytes, size_t size)
{
    const Abi *abi = injection->abi;

    for (size_t done = 0; done < size; done += abi->word) {
        uint64_t word = 0;

        memcpy(&word, bytes + done, size - done < abi->word ? size - done : abi->word);
        if (!make_call(injection, abi->set_robust_list, word, 3 * abi->word, 0) ||
            !make_call(injection, abi->get_robust_list, 0, address + done, address - abi->word))
            return false;
    }
    return true;
}

void repeat_exec(pid_t pid, const char *path, size_t argument_count)
{
    struct user_regs_struct start;
    Injection injection = {pid};

    /* The first step only returns from the exec. */
    if (ptrace(PTRACE_GETREGS, pid, 0L, &start) != 0 || !system_call_step(pid) || !system_call_step(pid) ||
        !system_call_read(pid, &injection.first_call))
        return;
    injection.abi = start.cs == CODE_SEGMENT_64_BIT ? &x86_64 : &x86_32;

    const size_t size = strlen(path) + 1, word = injection.abi->word;
    const uint64_t copy = injection.first_call.registers.rsp - RED_ZONE - size - word,
                   arguments = start.rsp + word;

    if (store(&injection, copy, path, size))
        replace_call(&injection, injection.abi->execve, copy, arguments,
                     arguments + (argument_count + 1) * word);
}
