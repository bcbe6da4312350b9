/* Loop nests in C. A comment "<name" marks a loop's first line, and "name>" the last one that has code. */
#include "spend.h"

enum { N = 200 };

double a[N * N], b[N * N], c[N * N];
int next[N];

DISTINCT void triad(int n, double *restrict x, const double *restrict y, double scale)
{
    for (int i = 0; i < n; i++)     // <triad
        x[i] = x[i] + scale * y[i]; // triad>
}

DISTINCT void may_alias(int n, double *x, const double *y, const double *z)
{
    for (int i = 0; i < n; i++) { // <alias
        double product = y[i] * z[i];
        x[i] += product; // alias>
    }
}

DISTINCT void multiply(int n, double *restrict x, const double *restrict y, const double *restrict z)
{
    int i, j, k;
    double sum;

    for (i = 0; i < n; i++) {     // <rows
        for (j = 0; j < n; j++) { // <columns
            sum = 0;
            for (k = 0; k < n; k++)                 // <dot
                sum += y[i * n + k] * z[k * n + j]; // dot>
            x[i * n + j] = sum;                     // columns> rows>
        }
    }
}

DISTINCT double relax(int sweeps, int n, double *restrict x, double *restrict y)
{
    double change = 0;
    const double third = 1.0 / (n > 0 ? 3 : 4);

    for (int sweep = 0; sweep < sweeps; sweep++) {       // <sweeps
        for (int i = 1; i < n - 1; i++)                  // <smooth
            y[i] = third * (x[i - 1] + x[i] + x[i + 1]); // smooth>

        for (int i = 1; i < n - 1; i++) { // <update
            change += y[i] - x[i];
            x[i] = y[i]; // update> sweeps>
        }
    }
    return change * third;
}

DISTINCT int chase(int at, const int *links)
{
    int steps = 0;

    while (links[at] > 0) { // <chase
        at = links[at];
        steps += at & 3; // chase>
    }
    return steps;
}

DISTINCT double newton(double square)
{
    double root = square, step;

    do {
        step = (root * root - square) / (2 * root); // <newton
        root -= step;
    } while (step > 1e-9); // newton>
    return root;
}

DISTINCT int search(int n, const double *x, double wanted)
{
    int misses = 0;

    for (int i = 0; i < n; i++) { // <search
        if (x[i] < 0)
            continue;
        if (x[i] == wanted)
            break;
        misses += i; // search>
    }
    return misses * 3;
}

DISTINCT unsigned scramble(unsigned state, int n)
{
    for (int i = 0; i < n; i++) { // <scramble
        state ^= state << 13;
        state ^= state >> 17;
        state ^= state << 5; // scramble>
    }
    return state + 1;
}

DISTINCT void one_line(int n, double *restrict x, double *restrict y)
{
    // clang-format off
    for (int i = 0; i < n; i++) x[i] *= 3; for (int i = 0; i < n; i++) y[i] += x[n - i]; // <left left> <right right>
    // clang-format on
}

INLINED void scale(int n, double *x, double factor)
{
    for (int i = 0; i < n; i++) // <scale
        x[i] *= factor;         // scale>
}

DISTINCT void twice(int n, int m, double *x, double *y)
{
    scale(n, x, 0.5); // @first
    scale(m, y, 1.5); // @second
}

DISTINCT void unswitched(int n, int add, double *restrict x, const double *restrict y)
{
    for (int i = 0; i < n; i++) { // <unswitched
        if (add)
            x[i] += y[i];
        else
            x[i] /= y[i]; // unswitched>
    }
}

DISTINCT void sparse(int n, const int *starts, const int *columns, const double *values, const double *x,
                     double *y)
{
    for (int row = 0; row < n; row++) { // <sparse
        double sum = y[row];
        for (int k = starts[row]; k < starts[row + 1]; k++) // <entries
            sum += values[k] * x[columns[k]];               // entries>
        y[row] = sum;                                       // sparse>
    }
}

DISTINCT void stencil(int n, int m, double *x, const double *y)
{
    for (int i = 1; i < n - 1; i++)       // <lines
        for (int j = 1; j < m - 1; j++) { // <points
            double across = y[i * m + j - 1] + y[i * m + j + 1];
            double along = y[(i - 1) * m + j] + y[(i + 1) * m + j];
            x[i * m + j] = 0.25 * (across + along); // points> lines>
        }
}

DISTINCT int skip_blanks(const char *text)
{
    int words = 0;

    while (*text) { // <blanks
        if (*text == ' ') {
            text++;
            continue;
        }
        words += puts(text);
        text += 2; // blanks>
    }
    return words;
}

int main(int argc, char **argv)
{
    double seconds = argc > 1 ? atof(argv[1]) : 0;

    for (int round = 0; round < ROUNDS; round++) {
        SPEND("multiply", 0.5 * seconds, multiply(N, a, b, c));
        SPEND("triad", 0.3 * seconds, triad(N * N, a, b, 2));
        SPEND("scramble", 0.2 * seconds, next[0] = scramble(next[0], 100000));
    }
}
