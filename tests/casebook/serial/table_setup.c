/* One thread tabulates a Bessel function before the team uses the table. */
#include <math.h>
#include <stdio.h>

#define SIZE 1000
#define ENTRIES 20000

static double table[ENTRIES];

static void tabulate(void)
{
#ifdef FIXED
#pragma omp parallel for
#endif
    for (int i = 0; i < ENTRIES; i++) { /* FAULT+4 */
        double sum = 0;
        for (int k = 0; k < SIZE; k++)
            sum += cos(i * 1e-3 * sin(M_PI * (k + 0.5) / SIZE));
        table[i] = sum / SIZE;
    }
}

int main(void)
{
    tabulate();
    double power = 0;
#pragma omp parallel for reduction(+ : power)
    for (int ring = 0; ring < 2 * SIZE; ring++)
        for (int i = 0; i < ENTRIES; i++)
            power += table[i] * exp(-1e-7 * ring * i);
    printf("%g\n", power);
}
