/* Two loops with work that their edges and operands do not show: a catch, and a string instruction. */
volatile double sum;

__attribute__((noipa)) void fail_if_odd(long number)
{
    if (number % 2)
        throw number;
}

extern "C" __attribute__((noipa)) void catching(long count)
{
    for (long i = 0; i < count; i++) {
        try {
            fail_if_odd(i);
            sum = sum + 1;
        } catch (long) {
            sum = sum * 0.5;
        }
    }
}

extern "C" __attribute__((noipa)) void clearing(long count)
{
    static char bytes[4096];

    for (long i = 0; i < count; i++) {
        char *to = bytes;
        long size = sizeof bytes;

        __asm__ volatile("rep stosb" : "+D"(to), "+c"(size) : "a"(0) : "memory");
        sum = sum + 1;
    }
}

int main()
{
    catching(20000);
    clearing(1000000);
}
