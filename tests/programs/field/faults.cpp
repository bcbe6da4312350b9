/* A fault in a loop with arithmetic, and what handlers do about it. The output is the same in every run.
 * Build with -fnon-call-exceptions. */
#include <cfenv>
#include <csetjmp>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <string>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

enum { PAGE = 4096, COUNT = 2 * PAGE / sizeof(double) };

struct Noisy {
    ~Noisy()
    {
        puts("destroyed");
    }
};

static double *values; /* two pages of ones, the second forbidden */
static sigjmp_buf escape;
static volatile bool spinning;

extern "C" {
__attribute__((noipa)) double summing(const double *from)
{
    Noisy noisy;
    double sum = 0;

    for (int i = 0; i < COUNT; i++)
        sum += from[i];
    return sum;
}

__attribute__((noipa)) double dividing(double by)
{
    double sum = 0;

    for (int i = 0; i < 100; i++)
        sum += 1 / (by - i);
    return sum;
}

/* Two FLOPs an iteration, with a load from address 0 between them. */
double stumbling(long iterations, double one);
__asm__(".text\n"
        ".type stumbling, @function\n"
        "stumbling: .cfi_startproc\n"
        "    mov $0, %eax; movapd %xmm0, %xmm1\n"
        "1:  addsd %xmm1, %xmm0; mov 0, %eax; addsd %xmm1, %xmm0\n"
        "    dec %rdi; jnz 1b\n"
        "    ret\n"
        ".cfi_endproc\n"
        ".size stumbling, . - stumbling");
enum { STUMBLE_SIZE = 7 };

__attribute__((noipa)) void spinning_on(volatile double *sum)
{
    for (spinning = true;;)
        *sum = *sum + 1;
}
}

static void print_address(const char *label, const void *address)
{
    Dl_info module;

    if (dladdr(address, &module))
        printf("%s %s+%#tx\n", label, basename(module.dli_fname), (char *)address - (char *)module.dli_fbase);
    else
        printf("%s in no module\n", label);
}

static greg_t &rip_of(void *context)
{
    return ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
}

static void trace_back(int number, siginfo_t *info, void *context)
{
    void *frames[32];
    int depth = backtrace(frames, 32);

    print_address("rip", (void *)rip_of(context));
    if (number == SIGFPE)
        print_address("si_addr", info->si_addr);
    else
        printf("si_addr at value %td\n", (double *)info->si_addr - values);
    for (int i = 0; i < depth; i++)
        if (i != 1) /* the return from the signal */
            print_address("frame", frames[i]);
    siglongjmp(escape, 1);
}

static void handle(int number, void (*handler)(int, siginfo_t *, void *))
{
    struct sigaction action = {};

    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO;
    sigaction(number, &action, nullptr);
}

static void *spin(void *)
{
    static double sum;
    void (*volatile call)(volatile double *) = spinning_on;
    Noisy noisy;

    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, nullptr);
    call(&sum);
    return nullptr;
}

static void cancel_spinner()
{
    pthread_t thread;
    void *result;

    pthread_create(&thread, nullptr, spin, nullptr);
    while (!spinning)
        usleep(1000);
    usleep(1000);
    pthread_cancel(thread);
    pthread_join(thread, &result);
    puts(result == PTHREAD_CANCELED ? "cancelled" : "returned");
}

static void run(const std::string &what)
{
    if (what == "backtrace") {
        handle(SIGSEGV, trace_back);
        printf("%g\n", summing(values));
    } else if (what == "trap") {
        handle(SIGFPE, trace_back);
        feenableexcept(FE_DIVBYZERO);
        printf("%g\n", dividing(50));
    } else if (what == "throw") {
        handle(SIGSEGV, [](int, siginfo_t *, void *) { throw "caught"; });
        printf("%g\n", summing(values));
    } else if (what == "repair") {
        handle(SIGSEGV, [](int, siginfo_t *, void *) { mprotect(values, 2 * PAGE, PROT_READ); });
        printf("%g\n", summing(values));
    } else if (what == "skip") {
        handle(SIGSEGV, [](int, siginfo_t *, void *context) { rip_of(context) += STUMBLE_SIZE; });
        printf("%g\n", stumbling(100, 1));
    } else {
        cancel_spinner();
    }
}

int main(int, char **arguments)
{
    values = (double *)mmap(nullptr, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (int i = 0; i < COUNT; i++)
        values[i] = 1;
    mprotect((char *)values + PAGE, PAGE, PROT_NONE);
    try {
        if (!sigsetjmp(escape, 1))
            run(arguments[1]);
    } catch (const char *message) {
        puts(message);
    }
    return 0;
}
