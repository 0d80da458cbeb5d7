/* A task for each mesh block, where one block is far larger than all the others together. */
#include <math.h>
#include <stdio.h>

#define SIZE 25
#define BLOCKS 8
#define SMALL 50000

static double flux(int first, int count)
{
    double sum = 0;
    for (int i = first; i < first + count; i++) /* FAULT+1 */
        sum += atan(1e-5 * i);
    return sum;
}

int main(void)
{
    double total = 0;
    for (int step = 0; step < SIZE; step++) {
#pragma omp parallel /* FAULT+1 */
#pragma omp single
        for (int block = 0; block < BLOCKS; block++) {
            int cells = block == 0 ? 40 * SMALL : SMALL;
#ifdef FIXED
            int piece = SMALL;
#else
            int piece = cells;
#endif
            for (int first = 0; first < cells; first += piece) {
#pragma omp task /* FAULT+2 */
                {
                    double part = flux(first + step, piece);
#pragma omp atomic
                    total += part;
                }
            }
        }
    }
    printf("%g\n", total);
}
