/* Touches a known number of fresh pages in two functions, and computes without any in a third. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Many ticks long. A batch of about one tick could fall in step with it, and be seen only in munmap. */
enum { BATCH = 25000 };

/* Each batch is given back, so that little memory is needed. */
static inline __attribute__((always_inline)) void touch(long pages)
{
    const size_t page = (size_t)sysconf(_SC_PAGESIZE);

    for (; pages > 0; pages -= BATCH) {
        volatile char *memory =
            mmap(NULL, BATCH * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        if (memory == MAP_FAILED) {
            perror("mmap");
            exit(1);
        }
        madvise((void *)memory, BATCH * page, MADV_NOHUGEPAGE);
        for (size_t i = 0; i < BATCH; i++)
            memory[i * page] = 1;
        munmap((void *)memory, BATCH * page);
    }
}

__attribute__((noipa)) static void fault_much(long pages)
{
    touch(3 * pages);
}

__attribute__((noipa)) static void fault_little(long pages)
{
    touch(pages);
}

__attribute__((noipa)) static void compute(void)
{
    for (volatile long i = 0; i < 40 * 1000 * 1000; i = i + 1)
        continue;
}

int main(int count, char **arguments)
{
    const long pages = count > 1 ? atol(arguments[1]) : 0;

    fault_much(pages);
    compute();
    fault_little(pages);
    compute();
    return 0;
}
