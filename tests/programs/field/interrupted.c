/* A fast timer interrupts a leaf loop that keeps flags, %rax and red-zone data alive, and the handler runs
 * the same loop. Usage: interrupted HOW-TO-INSTALL SIGNALS. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

#define STEP UINT64_C(0x5851f42d4c957f2d)

enum { LONG_RUN = 20000, SHORT_RUN = 7, MAIN_MARK = 0x1234, HANDLER_MARK = 0x777 };

sighandler_t bsd_signal(int number, sighandler_t handler);

/* One FLOP an iteration, in either of two blocks through which all flags live. MARK stays in %rax. */
uint64_t carrying(uint64_t iterations, uint64_t step, uint64_t mark);
extern const char loop_start[], loop_end[];
__asm__(".text\n"
        ".type carrying, @function\n"
        "carrying: .cfi_startproc\n"
        "    mov %rdx, %rax; mov %rdx, -8(%rsp); mov %rsi, -128(%rsp)\n"
        "    mov $0, %r8d; xor %edx, %edx; xor %r9d, %r9d; pxor %xmm0, %xmm0; pxor %xmm1, %xmm1\n"
        ".Lagain:\n"
        "    add -128(%rsp), %rdx\n"
        "    js .Lnegative\n"
        "    addsd %xmm1, %xmm0\n"
        "    jmp .Ljoin\n"
        ".Lnegative:\n"
        "    mulsd %xmm1, %xmm0\n"
        ".Ljoin:\n"
        "    seto %r8b; lea (%r9,%r8,2), %r9; sets %r8b; lea (%r9,%r8,4), %r9; setz %r8b; adc %r8, %r9\n"
        "    add -8(%rsp), %r9; add %rax, %r9\n"
        "    dec %rdi\n"
        "    jnz .Lagain\n"
        ".Ldone:\n"
        "    mov %r9, %rax\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size carrying, . - carrying\n"
        ".set loop_start, .Lagain; .set loop_end, .Ldone");

static uint64_t expected(uint64_t iterations, uint64_t mark)
{
    uint64_t sum = 0, total = 0;

    for (int64_t ignored; iterations--;) {
        int overflow = __builtin_add_overflow((int64_t)sum, (int64_t)STEP, &ignored);
        int carry = __builtin_add_overflow(sum, STEP, &sum);

        total += 2 * overflow + 4 * (sum >> 63) + (sum == 0) + carry + 2 * mark;
    }
    return total;
}

static const char *how;
static volatile long signals, in_loop, strange_rip, strange_rax, wrong;

static void install(void);

/* For one signal: with SA_RESETHAND, another that came during its delivery would kill. */
static void set_timer(void)
{
    setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 50}, NULL);
}

__attribute__((noipa)) static void linger(void)
{
    for (volatile long i = 0; i < 5000000; i++)
        continue;
}

/* On x86-64 a handler gets the context with or without SA_SIGINFO. */
static void on_timer(int number, siginfo_t *info, void *context)
{
    const greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const char *rip = (const char *)registers[REG_RIP];
    Dl_info module;

    if (rip >= loop_start && rip < loop_end) {
        in_loop++;
        strange_rax += registers[REG_RAX] != MAIN_MARK;
    } else {
        strange_rip += !dladdr(rip, &module);
    }
    wrong += carrying(SHORT_RUN, STEP, HANDLER_MARK) != expected(SHORT_RUN, HANDLER_MARK);
    signals++;
    if (!strcmp(how, "slowly"))
        linger();
    if (!strcmp(how, "SA_RESETHAND"))
        install();
    set_timer();
}

static void install(void)
{
    struct sigaction action = {.sa_sigaction = on_timer};
    sighandler_t plain = action.sa_handler;
    void *raw[4];

    if (!strcmp(how, "signal")) {
        signal(SIGALRM, plain);
    } else if (!strcmp(how, "bsd_signal")) {
        bsd_signal(SIGALRM, plain);
    } else if (!strcmp(how, "sigset")) {
        sigset(SIGALRM, plain);
    } else if (!strcmp(how, "syscall")) {
        signal(SIGALRM, SIG_IGN); /* for libc's restorer */
        syscall(SYS_rt_sigaction, SIGALRM, NULL, raw, 8);
        raw[0] = (void *)on_timer;
        syscall(SYS_rt_sigaction, SIGALRM, raw, NULL, 8);
    } else {
        action.sa_flags = !strcmp(how, "SA_RESETHAND") ? SA_RESETHAND
                          : !strcmp(how, "SA_ONSTACK") ? SA_ONSTACK
                                                       : SA_SIGINFO;
        sigaction(SIGALRM, &action, NULL);
    }
}

int main(int count, char **arguments)
{
    static char stack[1 << 16];
    const uint64_t right = expected(LONG_RUN, MAIN_MARK);
    long runs = 0, wrong_runs = 0, wanted = atol(arguments[2]);

    how = arguments[1];
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
    install();
    set_timer();
    for (; signals < wanted; runs++)
        wrong_runs += carrying(LONG_RUN, STEP, MAIN_MARK) != right;
    signal(SIGALRM, SIG_IGN);
    printf("in_loop=%ld\nstrange_rip=%ld\nstrange_rax=%ld\nwrong=%ld\ncarrying=%ld\n", in_loop, strange_rip,
           strange_rax, wrong + wrong_runs, runs * LONG_RUN + signals * SHORT_RUN);
    return 0;
}
