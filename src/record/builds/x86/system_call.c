#include "record/builds/x86/system_call.h"

#include <errno.h>
#include <glib.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* Newer than some headers. */
enum { CALL_IO_PGETEVENTS = 333, CALL_IO_URING_SETUP = 425, CALL_OPENAT2 = 437, CALL_EPOLL_PWAIT2 = 441 };

bool system_call_read(pid_t task, SystemCall *call)
{
    call->task = task;
    if (ptrace(PTRACE_GETREGS, task, 0L, &call->registers) != 0)
        return false;
    call->is_entry = (long)call->registers.rax == -ENOSYS;
    return true;
}

/* Runs TASK to the next entry or exit, and waits for that. False if it ends first. */
static bool system_call_step(pid_t task)
{
    siginfo_t stop;

    for (long signal = 0; ptrace(PTRACE_SYSCALL, task, 0L, signal) == 0;
         signal = stop.si_status >> 8 ? 0 : stop.si_status) {
        if (waitid(P_PID, task, &stop, WEXITED | WNOWAIT | __WALL) != 0 || stop.si_code != CLD_TRAPPED ||
            stop.si_status >> 8 == PTRACE_EVENT_EXIT)
            return false;
        if (stop.si_status == SYSTEM_CALL_STOP)
            return true;
    }
    return false;
}

/* At an exit: makes the task go back and enter CALL. */
static bool system_call_rewind(const SystemCall *call)
{
    enum { INSTRUCTION_SIZE = 2 };
    struct user_regs_struct again = call->registers;

    again.rip -= INSTRUCTION_SIZE;
    again.rax = again.orig_rax;
    return ptrace(PTRACE_SETREGS, call->task, 0L, &again) == 0;
}

void system_call_postpone(pid_t task)
{
    SystemCall call;

    if (!system_call_read(task, &call) || !call.is_entry || call.registers.cs != CODE_SEGMENT_64_BIT)
        return;

    struct user_regs_struct harmless = call.registers;

    harmless.orig_rax = SYS_getpid;
    if (ptrace(PTRACE_SETREGS, task, 0L, &harmless) == 0 && system_call_step(task))
        system_call_rewind(&call);
}

/* Stops at the end of what is mapped. */
static bool read_memory(pid_t task, uint64_t address, void *bytes, size_t size)
{
    const struct iovec here = {bytes, size}, there = {GSIZE_TO_POINTER(address), size};

    return process_vm_readv(task, &here, 1, &there, 1, 0) > 0;
}

static bool opens_status(pid_t task, uint64_t address, pid_t *subject)
{
    char path[128] = "";

    read_memory(task, address, path, sizeof path - 1);
    if (!g_str_has_prefix(path, "/proc/"))
        return g_str_equal(path, "status") || g_str_equal(path, "self/status");
    *subject = (pid_t)strtol(path + strlen("/proc/"), NULL, 10);
    return g_str_has_suffix(path, "/status");
}

bool system_call_reveals_tracer(const SystemCall *call, pid_t *subject)
{
    const struct user_regs_struct *registers = &call->registers;

    *subject = 0;
    if (registers->cs != CODE_SEGMENT_64_BIT)
        return true; /* its calls have other numbers */
    switch (registers->orig_rax) {
    case SYS_ptrace:
        *subject = registers->rdi == PTRACE_TRACEME ? 0 : (pid_t)registers->rsi;
        return true;
    case SYS_prctl:
        return (int)registers->rdi == PR_SET_PTRACER || (int)registers->rdi == PR_SET_SECCOMP;
    case SYS_seccomp: /* a filter may count on a tracer, or on none */
        return true;
    case SYS_open:
        return opens_status(call->task, registers->rdi, subject);
    case SYS_openat:
    case CALL_OPENAT2:
        return opens_status(call->task, registers->rsi, subject);

    /* The calls that signal(7) lists as failing with EINTR even without a handler. */
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
    case CALL_EPOLL_PWAIT2:
    case SYS_rt_sigtimedwait:
    case SYS_semop:
    case SYS_semtimedop:
    case SYS_io_getevents:
    case CALL_IO_PGETEVENTS:
    case CALL_IO_URING_SETUP:
    case SYS_setsockopt: /* for a timeout */
        return true;
    default:
        return false;
    }
}

/* Waiting */

bool system_call_is_wait(const SystemCall *call)
{
    return call->registers.cs == CODE_SEGMENT_64_BIT && call->registers.orig_rax == SYS_wait4;
}

/* Both lie below the red zone, where a signal's frame might be written just as well. */
static uint64_t spare_usage(const SystemCall *call)
{
    return call->registers.rsp - RED_ZONE - sizeof(struct rusage);
}

static uint64_t spare_status(const SystemCall *call)
{
    return spare_usage(call) - sizeof(long);
}

void system_call_enter_wait(SystemCall *call)
{
    struct user_regs_struct *registers = &call->registers;

    registers->rsi = registers->rsi ?: spare_status(call);
    registers->r10 = registers->r10 ?: spare_usage(call);
    ptrace(PTRACE_SETREGS, call->task, 0L, registers);
}

pid_t system_call_leave_wait(SystemCall *call, int *status, struct rusage *usage)
{
    struct user_regs_struct *registers = &call->registers;
    const bool has_ended = (long)registers->rax > 0 &&
                           read_memory(call->task, registers->rsi, status, sizeof *status) &&
                           read_memory(call->task, registers->r10, usage, sizeof *usage) &&
                           (WIFEXITED(*status) || WIFSIGNALED(*status));

    if (registers->rsi == spare_status(call))
        registers->rsi = 0;
    if (registers->r10 == spare_usage(call))
        registers->r10 = 0;
    ptrace(PTRACE_SETREGS, call->task, 0L, registers);
    return has_ended ? (pid_t)registers->rax : 0;
}

/* ---- Executing again ----
 *
 * The program runs as far as its first system call, which we replace with ours. Its stack begins with argc,
 * argv and the environment, which is all that execve needs but the path.
 *
 * A tracer has only the registers of a program whose file it may not read. So the program stores the path
 * itself, a word at a time: get_robust_list stores the word that set_robust_list was given. The exec resets
 * that list. */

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
