/* With one block of frames each, a thread cannot pass `ordered` until the one before has ended. */
#include <math.h>
#include <stdio.h>

#define SIZE 1700

static double loudness(int frame)
{
    double sum = 0;
    for (int k = 0; k < 30000; k++)
        sum += fabs(sin(1e-4 * k + frame % 3));
    return sum;
}

int main(void)
{
    double smoothed = 0;
#ifdef FIXED
#pragma omp parallel for ordered schedule(static, 1)
#else
#pragma omp parallel for ordered schedule(static) /* FAULT+2 */
#endif
    for (int frame = 0; frame < SIZE; frame++) {
        double level = loudness(frame);
#pragma omp ordered /* FAULT+1 */
        smoothed = 0.9 * smoothed + 0.1 * level;
    }
    printf("%g\n", smoothed);
}
