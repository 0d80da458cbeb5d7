/* A num_threads(1) was left behind after debugging. */
#include <math.h>
#include <stdio.h>

#define SIZE 250
#define POINTS 100000

static double phase[POINTS], amplitude[POINTS];

static void rotate(void)
{
#pragma omp parallel for
    for (int i = 0; i < POINTS; i++)
        phase[i] = sin(phase[i] + i * 1e-5);
}

static void damp(void)
{
#ifdef FIXED
#pragma omp parallel for
#else
#pragma omp parallel for num_threads(1) /* FAULT+3 */
#endif
    for (int i = 0; i < POINTS; i++)
        amplitude[i] = tanh(amplitude[i] + phase[i]);
}

int main(void)
{
    for (int step = 0; step < SIZE; step++) {
        rotate();
        damp();
    }
    printf("%g\n", amplitude[POINTS / 2]);
}
