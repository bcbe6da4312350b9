/* Calls, through a pointer, assembly that has no unwind data and lies right before a table. */
double twice(double x);

__asm__(".text\n"
        "twice: addsd %xmm0, %xmm0; ret\n"
        "    .fill 64, 1, 0x06\n");

int main(void)
{
    double (*volatile function)(double) = twice;

    return function(1) != 2;
}
