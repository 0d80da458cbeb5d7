/* OpenMP loops alternate with products in OpenBLAS, whose own threads spin between calls. */
#include <math.h>
#include <stdio.h>

#define SIZE 200
#define N 256

void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static double weights[N * N], layer[N * N], product[N * N];

int main(void)
{
    const int n = N;
    const double one = 1, zero = 0;
    for (int i = 0; i < N * N; i++)
        weights[i] = sin(i) / N;
    for (int pass = 0; pass < SIZE; pass++) {
#pragma omp parallel for
        for (int i = 0; i < N * N; i++)
            layer[i] = tanh(product[i] + 0.5) + erf(product[i] + 1);
        dgemm_("N", "N", &n, &n, &n, &one, weights, &n, layer, &n, &zero, product, &n);
    }
    printf("%g\n", product[0]);
}
