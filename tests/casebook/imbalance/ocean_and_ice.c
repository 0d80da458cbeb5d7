/* Two models run as sections, and one has five times the cells of the other. */
#include <math.h>
#include <stdio.h>

#define SIZE 150
#define ICE 50000
#define OCEAN 250000

static double ocean[OCEAN], ice[ICE];

static void advance(double *field, int count, double forcing)
{
    for (int i = 0; i < count; i++)
        field[i] = tanh(field[i] + forcing);
}

int main(void)
{
    for (int day = 0; day < SIZE; day++) {
#pragma omp parallel sections /* FAULT+1 */
        {
#ifdef FIXED
#pragma omp section
            advance(ocean, (OCEAN + ICE) / 2, 0.3);
#pragma omp section
            {
                advance(ocean + (OCEAN + ICE) / 2, (OCEAN - ICE) / 2, 0.3);
                advance(ice, ICE, 0.2);
            }
#else
#pragma omp section /* FAULT+1 */
            advance(ocean, OCEAN, 0.3);
#pragma omp section
            advance(ice, ICE, 0.2);
#endif
        }
    }
    printf("%g\n", ocean[0] + ice[0]);
}
