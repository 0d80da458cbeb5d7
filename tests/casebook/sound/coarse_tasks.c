/* A task for each orbit, of a few milliseconds. */
#include <math.h>
#include <stdio.h>

#define SIZE 740

static double final_angle[SIZE];

static double swing(double angle)
{
    double speed = 0;
    for (int step = 0; step < 100000; step++) {
        speed -= 1e-3 * sin(angle);
        angle += 1e-3 * speed;
    }
    return angle;
}

int main(void)
{
#pragma omp parallel
#pragma omp single
    for (int orbit = 0; orbit < SIZE; orbit++) {
#pragma omp task
        final_angle[orbit] = swing(3.0 * orbit / SIZE);
    }
    printf("%g\n", final_angle[SIZE / 2]);
}
