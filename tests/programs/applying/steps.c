/* steps STEP...: loads libraries, computes, forks and confines itself, in the order that the arguments give.
 *
 * It prints only what must be the same with counting and without. */
#include "truth.h"

#include <asm/prctl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

enum { ITERATIONS = 1000, SET_MDWE = 65, MAX_MAPPINGS = 256 };

int arch_prctl(int request, unsigned long address);

static void *library;

DISTINCT double own_work(long iterations)
{
    double sum = 1;

    while (iterations-- > 0)
        sum = sum * 0.999 + 2;
    return sum;
}

/* Never called, and so far from the rest that its page is patched apart from theirs. */
__asm__(".pushsection .text.spare, \"ax\"\n"
        ".fill 1 << 18, 1, 0xcc\n"
        ".globl spare; .type spare, @function\n"
        "spare: .cfi_startproc; mov $1, %eax; addsd %xmm1, %xmm0; ret; .cfi_endproc\n"
        ".size spare, . - spare\n"
        ".popsection");
void spare(void);

static double library_work(long iterations)
{
    return ((double (*)(long))dlsym(library, "work"))(iterations);
}

static void open_library(const char *path)
{
    errno = 0;
    CHECK((library = dlopen(path, RTLD_NOW)));
    tell("errno after dlopen: %d", errno);
}

typedef struct {
    char *start, *end;
} Mapping;

/* The executable mappings that the loader knows nothing of. */
static int find_foreign_code(Mapping mappings[MAX_MAPPINGS])
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char mode[5];
    int count = 0;

    for (Mapping next; fscanf(maps, "%p-%p %4s%*[^\n]", &next.start, &next.end, mode) == 3;)
        if (mode[2] == 'x' && !dladdr(next.start, &(Dl_info){0}) && count < MAX_MAPPINGS)
            mappings[count++] = next;
    fclose(maps);
    return count;
}

/* Closes the library, and takes the addresses that its copies had. */
static void close_and_squat(void)
{
    Mapping mappings[MAX_MAPPINGS];
    int count = find_foreign_code(mappings), taken = 0;

    CHECK(dlclose(library) == 0);
    for (const Mapping *at = mappings; at < mappings + count; at++)
        taken += mmap(at->start, at->end - at->start, PROT_NONE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == at->start;
    fprintf(stderr, "squatted=%d\n", taken);
}

static void tell_descriptors(void)
{
    for (int descriptor = 0; descriptor < 1024; descriptor++)
        if (fcntl(descriptor, F_GETFD) >= 0)
            tell("open: %d", descriptor);
}

static void on_alarm(int number)
{
    (void)number;
}

static void start_interruptions(void)
{
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_alarm}, NULL) == 0);
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 200}, {0, 200}}, NULL) == 0);
}

/* Gives system call NUMBER the verdict ACTION whenever its third argument has all of BITS. */
static void filter(long number, unsigned bits, unsigned action)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[2])),
        BPF_STMT(BPF_ALU | BPF_AND | BPF_K, bits),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, bits, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };

    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER,
                &(struct sock_fprog){sizeof rules / sizeof *rules, rules}) == 0);
}

static void finish_after(pid_t child)
{
    int status;

    CHECK(waitpid(child, &status, 0) == child && status == 0);
    exit(0);
}

static void continue_in_child(void)
{
    pid_t child = fork();

    if (child != 0)
        finish_after(child);
}

/* Runs the remaining steps anew, with a breakpoint set as a debugger sets it. Needs -no-pie. */
static void exec_with_breakpoint(char **arguments)
{
    pid_t child = fork();
    int status;

    if (child == 0)
        CHECK(ptrace(PTRACE_TRACEME, 0, 0, 0) == 0 && execv("/proc/self/exe", arguments) == 0);
    while (waitpid(child, &status, 0) == child && WSTOPSIG(status) != SIGTRAP)
        CHECK(ptrace(PTRACE_CONT, child, 0, WSTOPSIG(status)) == 0);
    CHECK(ptrace(PTRACE_POKETEXT, child, spare, (ptrace(PTRACE_PEEKTEXT, child, spare, 0) & ~0xffL) | 0xcc) ==
          0);
    CHECK(ptrace(PTRACE_DETACH, child, 0, 0) == 0);
    finish_after(child);
}

/* The planner must not see where the result points, or it would leave this file alone. */
DISTINCT static const unsigned char *hidden(const void *code)
{
    static const void *volatile kept;

    kept = code;
    return kept;
}

static void tell_own_code(void)
{
    unsigned long sum = 0;

    for (int i = 0; i < 64; i++)
        sum = sum * 31 + hidden(own_work)[i];
    tell("own_work=%lx\nspare=%x", sum, *hidden(spare));
}

DISTINCT static void use_deep_stack(void)
{
    volatile char frame[1900 << 20];

    frame[0] = 1;
    tell("%d", frame[0]);
}

static void *keep_working(void *unused)
{
    for (const double expected = own_work(ITERATIONS);;)
        CHECK(own_work(ITERATIONS) == expected);
    return unused;
}

int main(int argc, char **argv)
{
    for (char **step = argv + 1; step < argv + argc; step++) {
#define IS(name) (strcmp(*step, name) == 0)
        if (strchr(*step, '/'))
            open_library(*step);
        else if (IS("close"))
            CHECK(dlclose(library) == 0);
        else if (IS("close-and-squat"))
            close_and_squat();
        else if (IS("work"))
            tell("%a", library_work(ITERATIONS));
        else if (IS("long-work"))
            tell("%a", library_work(100000 * ITERATIONS));
        else if (IS("own-work"))
            tell("%a", own_work(ITERATIONS));
        else if (IS("busy-thread"))
            start_thread(keep_working, NULL);
        else if (IS("own-code"))
            tell_own_code();
        else if (IS("descriptors"))
            tell_descriptors();
        else if (IS("copies"))
            fprintf(stderr, "copies=%d\n", find_foreign_code((Mapping[MAX_MAPPINGS]){0}));
        else if (IS("environment"))
            tell("%s", environ[0] ? environ[0] : "no environment");
        else if (IS("interruptions"))
            start_interruptions();
        else if (IS("few-descriptors"))
            CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){6, 6}) == 0);
        else if (IS("set-gs"))
            CHECK(arch_prctl(ARCH_SET_GS, 4096) == 0);
        else if (IS("deep-stack"))
            use_deep_stack();
        else if (IS("mdwe"))
            CHECK(prctl(SET_MDWE, 1, 0, 0, 0) == 0);
        else if (IS("no-new-code"))
            filter(SYS_mprotect, PROT_EXEC, SECCOMP_RET_ERRNO | EPERM);
        else if (IS("no-sockets"))
            filter(SYS_socket, 0, SECCOMP_RET_KILL_PROCESS);
        else if (IS("exec"))
            CHECK(execv("/proc/self/exe", step) == 0);
        else if (IS("exec-bare"))
            CHECK(execve("/proc/self/exe", step, (char *[]){NULL}) == 0);
        else if (IS("exec-with-breakpoint"))
            exec_with_breakpoint(step);
        else if (IS("fork"))
            continue_in_child();
        else
            CHECK(!"a known step");
    }
    return 0;
}
