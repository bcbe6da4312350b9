/* Updates a matrix column by column, against the order of memory, for half a second of CPU time. */
#include <stdio.h>
#include <time.h>

/* The lines of a column would fit in L1, but all fall in one of its sets. */
enum { ROWS = 320, COLUMNS = 1024 };

static double matrix[ROWS][COLUMNS];

__attribute__((noinline)) static void update_column(int column, double step)
{
    for (int row = 0; row < ROWS; row++)
        matrix[row][column] += step;
}

int main(int argc, char **argv)
{
    (void)argv;
    while (clock() < CLOCKS_PER_SEC / 2)
        for (int column = 0; column < COLUMNS; column++)
            update_column(column, argc);
    printf("%g\n", matrix[ROWS - 1][argc]);
    return 0;
}
