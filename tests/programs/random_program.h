/* What the programs of tests/system/random_program.py have in common, in C and in C++.
 *
 * They print a digest of their results, and on the standard error how many operations they did: that depends
 * on how often a timer interrupted them. */
#include <setjmp.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>

typedef float Four __attribute__((vector_size(16)));
typedef double (*Function)(double);

static long sp, dp, fuel;
static volatile long dp_of_handlers;
static uint64_t state = 1, digest;
static double table[8] = {0.5, -0.25, 1, -1, 0.125, -0.5, 2, -2};
static const Four steps = {1, -1, 0.5, 0.25};
static volatile double *guarded;
static jmp_buf *landing;

#define FUNCTION(name) static __attribute__((noinline)) double name(double x)
#define OPERATE(count, mnemonic, x, y)                            \
    ({                                                            \
        __asm__ volatile(mnemonic " %1, %0" : "+x"(x) : "xm"(y)); \
        count;                                                    \
    })
#define ADD(x, y) OPERATE(dp++, "addsd", x, y)
#define MULTIPLY(x, y) OPERATE(dp++, "mulsd", x, y)
#define ADD_FOUR(v) OPERATE(sp += 4, "addps", v, steps)
#define ADD_X87(x)                                                                           \
    ({                                                                                       \
        __asm__ volatile("fldl %0; faddl %1; fstpl %0" : "+m"(x) : "m"(table[1]) : "st(7)"); \
        dp++;                                                                                \
    })

/* A random number below LIMIT, a power of two. */
static inline int roll(int limit)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (int)(state >> 40) & (limit - 1);
}

static inline void note(double x)
{
    uint64_t bits;

    memcpy(&bits, &x, sizeof bits);
    digest = digest * 31 + bits;
}

FUNCTION(leaf)
{
    MULTIPLY(x, 0.625);
    return x;
}

static volatile Function through_pointer = leaf;

#ifdef __cplusplus
struct Cleanup {
    ~Cleanup()
    {
        note(leaf(3));
    }
};
#define CLEANUP Cleanup cleanup
#define TRY try
#define CATCH catch (int)
#define APART(...) [&]() __attribute__((noinline)){__VA_ARGS__}()
#define throw_out() throw 1
#define jump_out() throw 2L /* past every CATCH; a longjmp may not skip destructors */
#else
#define CLEANUP
#define TRY if (roll(4))
#define CATCH else
#define APART(...)  \
    {               \
        __VA_ARGS__ \
    }
#define throw_out() jump_out()
#define jump_out() longjmp(*landing, 1)
#endif

static __attribute__((noinline)) double with_landing(Function function, double x)
{
    jmp_buf here, *outer = landing;
    volatile double result = 2;

    landing = &here;
    TRY
    {
        if (!setjmp(here))
            result = function(x);
    }
#ifdef __cplusplus
    catch (...)
    {
    }
#endif
    landing = outer;
    return result;
}

static inline void forbid(void)
{
    mprotect((void *)guarded, 1, PROT_NONE);
}

/* Signals are blocked meanwhile. */
static void handle(int signal)
{
    double x = 1;

    OPERATE(dp_of_handlers = dp_of_handlers + 1, "addsd", x, table[0]);
    if (signal == SIGSEGV)
        mprotect((void *)guarded, 1, PROT_READ);
}

static int run(const Function *functions, int count)
{
    static struct sigaction action;
    struct itimerval often = {{0, 200}, {0, 200}}, never = {{0, 0}, {0, 0}};

    guarded = (double *)mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    action.sa_handler = handle;
    sigfillset(&action.sa_mask);
    sigaction(SIGUSR1, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
    sigaction(SIGALRM, &action, NULL);
    setitimer(ITIMER_REAL, &often, NULL);
    for (int i = 0; i < 300 * count; i++) {
        fuel = 20;
        note(with_landing(functions[i % count], table[i % 8]));
    }
    setitimer(ITIMER_REAL, &never, NULL);
    printf("%llx %llx %ld %ld\n", (unsigned long long)digest, (unsigned long long)state, sp, dp);
    fprintf(stderr, "sp=%ld\ndp=%ld\n", sp, dp + dp_of_handlers);
    return 0;
}
