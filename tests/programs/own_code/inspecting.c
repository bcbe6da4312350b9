/* Looks at its own code in the one way that a macro chooses, so that the file holds evidence of no other.
 *
 * It prints only what must be the same with counting and without. */
#include "truth.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <math.h>
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

extern const unsigned char __executable_start[], etext[], __start_kernels[], __stop_kernels[];

DISTINCT double work(const double *factor, long steps)
{
    double sum = 1;

    while (steps-- > 0)
        sum = sum * *factor + 2;
    return sum;
}

__attribute__((unused)) DISTINCT static unsigned long hash(const unsigned char *bytes, size_t size)
{
    unsigned long sum = 0;

    for (size_t i = 0; i < size; i++)
        sum = sum * 31 + bytes[i];
    return sum;
}

#if defined HASHES_FUNCTION
static void inspect(void)
{
    tell("%lx", hash((const void *)work, 48));
}

#elif defined HASHES_FILE
static void inspect(void)
{
    tell("%lx", hash(__executable_start, etext - __executable_start));
}

#elif defined HASHES_LIBRARY
static void inspect(void)
{
    tell("%lx", hash((const void *)hypot, 256));
}

#elif defined HASHES_SEGMENTS
static int hash_segments(struct dl_phdr_info *file, size_t size, void *unused)
{
    for (const ElfW(Phdr) *segment = file->dlpi_phdr; segment < file->dlpi_phdr + file->dlpi_phnum; segment++)
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            tell("%lx", hash((const void *)(file->dlpi_addr + segment->p_vaddr), segment->p_filesz));
    return 1;
}

static void inspect(void)
{
    dl_iterate_phdr(hash_segments, NULL);
}

#elif defined COMPARES_VARIABLE
double (*chosen)(const double *, long) = work;

static void inspect(void)
{
    static volatile size_t size = 48;
    unsigned char saved[48];

    memcpy(saved, (const void *)chosen, size);
    tell("%lx", hash(saved, size));
}

#elif defined HASHES_TABLE
const struct {
    const char *name;
    const void *code;
} checked[] = {{"hash", hash}, {"work", work}};

static void inspect(void)
{
    static volatile int row = 1;

    tell("%lx", hash(checked[row].code, 48));
}

#elif defined HASHES_LOOKED_UP
static void inspect(void)
{
    static volatile double side = 3;

    tell("%a", hypot(side, 4));
    tell("%lx", hash(dlsym(RTLD_DEFAULT, "hypot"), 256));
}

#elif defined HASHES_SECTION
__attribute__((section("kernels"))) DISTINCT double kernel(double x, long steps)
{
    while (steps-- > 0)
        x = x * x;
    return x;
}

static const unsigned char *volatile bounds[2];

static void inspect(void)
{
    bounds[0] = __start_kernels;
    bounds[1] = __stop_kernels;
    tell("%a %lx", kernel(1, 10), hash(bounds[0], bounds[1] - bounds[0]));
}

#elif defined READS_THROUGH_PROC
static void inspect(void)
{
    unsigned char code[48];

    CHECK(pread(open("/proc/self/mem", O_RDWR), code, sizeof code, (intptr_t)work) == sizeof code);
    tell("%lx", hash(code, sizeof code));
}

#elif defined RAW_HANDLER || defined COMPUTED_CALL
static void on_fault(int number, siginfo_t *info, void *context)
{
    tell("fault at work+%ld", (long)(((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (intptr_t)work));
    _exit(0);
}

static void inspect(void)
{
    enum { HAS_RESTORER = 0x04000000 };
    const long action[] = {(long)on_fault, SA_SIGINFO | HAS_RESTORER, (long)abort, 0};
#ifdef COMPUTED_CALL
    static volatile long hidden = SYS_rt_sigaction;
    long number = hidden;
#else
    long number = SYS_rt_sigaction;
#endif
    register long mask_size __asm__("r10") = 8;

    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(SIGSEGV), "S"(action), "d"(0), "r"(mask_size)
                     : "rcx", "r11", "memory");
    work(NULL, 9);
}

#else /* What looks similar, and is harmless. */
static int compare(const void *left, const void *right)
{
    return (*(const double *)left - *(const double *)right) * 2;
}

struct {
    int (*compare)(const void *, const void *);
    const char *name;
} orders[] = {{compare, "up"}, {compare, "again"}};

static void inspect(void)
{
    static volatile int row = 1;
    const unsigned char *volatile here = __builtin_return_address(0);
    double values[] = {3, 1, 2};
    long number = SYS_getppid;

    __asm__ volatile("syscall" : "+a"(number) : : "rcx", "r11");
    tell("%d", **(char ***)dlsym(RTLD_DEFAULT, "environ") != NULL);
    ((__typeof__(qsort) *)dlsym(RTLD_DEFAULT, "qsort"))(values, 2, sizeof *values, compare);
    tell("%lx", hash((const void *)orders[row].name, 2) + orders[row].compare(values, values + 1));
    qsort(values, 3, sizeof *values, compare);
    tell("%a %d", values[0], here >= __executable_start && here < etext);
}
#endif

int main(void)
{
    tell("%a", work(&(double){0.5}, 1000));
    inspect();
}
