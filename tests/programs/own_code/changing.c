/* changing SCENE: edits, copies or generates code, or takes a signal, in ways that only show as it runs.
 *
 * It prints only what must be the same with counting and without. */
#include "truth.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { PAGE = 4096, RW = PROT_READ | PROT_WRITE, RX = PROT_READ | PROT_EXEC, RWX = RW | RX };

typedef double Work(const double *factor, long steps, double term);

DISTINCT double work(const double *factor, long steps, double term)
{
    double sum = term;

    while (steps-- > 0)
        sum = sum * *factor + term;
    return sum;
}

/* No look at the file can tell where the result points. */
DISTINCT static unsigned char *hidden(void *code)
{
    static void *volatile kept;

    kept = code;
    return kept;
}

static void tell_work(Work *function)
{
    tell("%a", function(&(double){0.5}, 1000, 2));
}

static void *page_of(const void *address)
{
    return (void *)((uintptr_t)address / PAGE * PAGE);
}

static void *new_page(int protection)
{
    void *page = mmap(NULL, PAGE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    CHECK(page != MAP_FAILED);
    return page;
}

/* ---- Its file ---- */

static void tell_mapping(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    char mode[5], path[PAGE];
    uintptr_t start, end, offset;

    while (fscanf(maps, "%lx-%lx %4s %lx %*s %*s%[^\n]", &start, &end, mode, &offset, path) == 5)
        if (start <= (uintptr_t)work && (uintptr_t)work < end)
            tell("%s %lx %lx %s", mode, offset, end - start, strrchr(path, '/'));
}

/* ---- Edits ---- */

extern unsigned char constant_in_loop[];
static volatile int is_looping;

/* Adds up a constant of its own code, until that is no longer UNTIL_NOT or the STEPS are over. */
DISTINCT double sum_constant(long steps, int until_not)
{
    double sum = 0;

    for (int constant = until_not; steps-- > 0 && constant == until_not; is_looping = 1) {
        __asm__ volatile("constant_in_loop = . + 1; movl $1, %0" : "=a"(constant));
        sum += constant;
    }
    return sum;
}

/* As a library that is loaded with RTLD_DEEPBIND would get it. */
static void *in_libc(const char *name)
{
    return dlsym(dlopen("libc.so.6", RTLD_NOW), name);
}

static int protect_by_syscall(void *start, size_t size, int protection)
{
    return (int)syscall(SYS_mprotect, start, size, protection);
}

static void edit(__typeof__(mprotect) *protect)
{
    unsigned char *constant = hidden(constant_in_loop);

    CHECK(protect(page_of(constant), 1, RWX) == 0);
    *constant = 7;
    CHECK(protect(page_of(constant), 1, RX) == 0);
    tell("%g", sum_constant(10, 7));
}

static void *await_edit(void *unused)
{
    sum_constant(100000000000, 1);
    return unused;
}

static void edit_under_thread(void)
{
    const pthread_t thread = start_thread(await_edit, NULL);

    while (!is_looping)
        usleep(1000);
    edit(mprotect);
    join_thread(thread);
}

static void edit_without_files(void)
{
    CHECK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){3, 3}) == 0);
    edit(mprotect);
}

/* ---- New code ---- */

static void *generate(const void *code, size_t size, int protection)
{
    void *page = memcpy(new_page(protection), code, size);

    CHECK(protection & PROT_EXEC || mprotect(page, PAGE, RX) == 0);
    return page;
}

static void *generate_through_alias(const void *code, size_t size)
{
    const int file = memfd_create("code", 0);

    CHECK(ftruncate(file, PAGE) == 0);

    void *page = mmap(NULL, PAGE, RX, MAP_SHARED, file, 0);

    CHECK(write(file, code, size) == (ssize_t)size);
    return page;
}

static void lend_gs(void (*set_gs)(void *))
{
    enum { WORDS = 8 << 20 };
    long *memory = calloc(WORDS, sizeof *memory), changed = 0;

    set_gs(memory);
    tell_work(work);
    for (long i = 0; i < WORDS; i++)
        changed += memory[i] != 0;
    tell("%ld words changed", changed);
}

static const unsigned char WRGSBASE[] = {0xf3, 0x48, 0x0f, 0xae, 0xdf, 0xc3};

/* arch_prctl(ARCH_SET_GS, the argument) */
static const unsigned char ARCH_PRCTL[] = {0x48, 0x89, 0xfe, 0xbf, 0x01, 0x10, 0,    0,
                                           0xb8, 158,  0,    0,    0,    0x0f, 0x05, 0xc3};

/* Returns a constant that has the bytes of a system call. */
static const unsigned char HARMLESS[] = {0x48, 0xb8, 1, 0x0f, 0x05, 2, 3, 4, 0, 0, 0xc3};

/* ---- Signals ---- */

static sigjmp_buf escape;

static void on_fault(int number, siginfo_t *info, void *context)
{
    void *frames[3];
    Dl_info restorer;

    CHECK(backtrace(frames, 3) == 3 && dladdr(frames[1], &restorer));
    tell("fault at work+%ld, returns to %s+%lx",
         (long)(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (intptr_t)work), restorer.dli_fname,
         (char *)frames[1] - (char *)restorer.dli_fbase);
    if (!info->si_addr)
        siglongjmp(escape, 1);
    CHECK(mprotect(info->si_addr, PAGE, RW) == 0);
}

static void fault_at(const double *factor)
{
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};

    CHECK(sigaction(SIGSEGV, &action, NULL) == 0 && sigaction(SIGSEGV, NULL, &action) == 0);
    CHECK(action.sa_sigaction == on_fault);
    if (!sigsetjmp(escape, 1))
        tell("%a", work(factor, 1000, 2));
}

static void fault_in_child(int shares_memory)
{
    void *frame;
    int status;

    backtrace(&frame, 1); /* loads the unwinder */

    const pid_t child = shares_memory ? vfork() : _Fork();

    if (child == 0) {
        fault_at(new_page(PROT_NONE));
        _exit(0);
    }
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

int main(int argc, char **argv)
{
#define IS(name) (strcmp(argv[1], name) == 0)
    tell_work(work);
    if (IS("mapping"))
        tell_mapping();
    else if (IS("edit") || IS("edit-through-syscall"))
        edit(IS("edit") ? mprotect : protect_by_syscall);
    else if (IS("edit-straight-in-libc"))
        edit(in_libc("mprotect"));
    else if (IS("map-straight-in-libc"))
        CHECK(((__typeof__(mmap) *)in_libc("mmap"))(NULL, PAGE, RWX, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) !=
              MAP_FAILED);
    else if (IS("edit-under-thread"))
        edit_under_thread();
    else if (IS("edit-without-files"))
        edit_without_files();
    else if (IS("drop-pages"))
        CHECK(madvise(page_of(work), PAGE, MADV_DONTNEED) == 0);
    else if (IS("copy") || IS("copy-writable"))
        tell_work(generate(hidden(work), 128, IS("copy") ? RW : RWX));
    else if (IS("gs") || IS("gs-writable"))
        lend_gs(generate(WRGSBASE, sizeof WRGSBASE, IS("gs") ? RW : RWX));
    else if (IS("gs-through-alias"))
        lend_gs(generate_through_alias(WRGSBASE, sizeof WRGSBASE));
    else if (IS("gs-by-system-call"))
        lend_gs(generate(ARCH_PRCTL, sizeof ARCH_PRCTL, RW));
    else if (IS("harmless"))
        tell("%lx", ((long (*)(void))generate(HARMLESS, sizeof HARMLESS, RW))());
    else if (IS("fault") || IS("fault-and-escape"))
        fault_at(IS("fault") ? new_page(PROT_NONE) : NULL);
    else if (IS("fault-after-vfork") || IS("fault-after-_Fork"))
        fault_in_child(IS("fault-after-vfork"));
    else
        CHECK(!"a known scene");
    tell_work(work);
}
