/* OpenMP loops, whose tests gcc gives no line. The marks are those of nests.c. */
void sparse(int n, const int *starts, const double *values, double *y)
{
#pragma omp parallel for schedule(dynamic, 128)
    for (int row = 0; row < n; row++) { // <rows
        double sum = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++) // <entries
            sum += values[k] * values[k + 1];               // entries>
        y[row] = sum;                                       // rows>
    }
}

void combine(int n, const double *x, double *y)
{
#pragma omp parallel for
    for (int i = 0; i < n; i++) // <combine
        y[i] += 2 * x[i];       // combine>
}
