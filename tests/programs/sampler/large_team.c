/* Even work in short regions, for however many threads. */
#include "truth.h"

int main(void)
{
    double sum = 0;

    for (double end = truth_now() + 0.7; truth_now() < end;) {
#pragma omp parallel for schedule(dynamic, 50000) reduction(+ : sum)
        for (int i = 1; i < 10000000; i++)
            sum += 1.0 / i;
    }
    return sum < 0;
}
