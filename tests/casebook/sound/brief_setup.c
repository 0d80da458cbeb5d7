/* Gravity between all pairs, after a serial set-up of about a hundredth of the run. */
#include <math.h>
#include <stdio.h>

#define SIZE 30
#define BODIES 3000

static double x[BODIES], y[BODIES], pull[BODIES];

int main(void)
{
    for (int i = 0; i < BODIES; i++) {
        for (int k = 1; k <= 100; k++) {
            x[i] += sin(i * k) / k;
            y[i] += cos(i + k * k) / k;
        }
    }
    for (int step = 0; step < SIZE; step++) {
#pragma omp parallel for
        for (int i = 0; i < BODIES; i++) {
            double sum = 0;
            for (int j = 0; j < BODIES; j++) {
                double dx = x[j] - x[i], dy = y[j] - y[i];
                double squared = dx * dx + dy * dy + 0.01 * (1 + step);
                sum += dx / (squared * sqrt(squared));
            }
            pull[i] += sum;
        }
    }
    printf("%g\n", pull[0]);
}
