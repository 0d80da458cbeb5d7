/* Option prices on a grid. The program is right, but it is built without -fopenmp. */
#include <math.h>
#include <stdio.h>

#define SIZE 2000
#define STRIKES 10000

int main(void)
{
    double book = 0;
#pragma omp parallel for reduction(+ : book) /* FAULT+6 */
    for (int day = 1; day <= SIZE; day++) {
        double spread = 0.2 * sqrt(day / 365.0);
        for (int i = 0; i < STRIKES; i++) {
            double strike = 0.5 + 1e-4 * i;
            double d = -log(strike) / spread + spread / 2;
            book += erfc(-d * M_SQRT1_2) - strike * erfc((spread - d) * M_SQRT1_2);
        }
    }
    printf("%g\n", book / 2);
}
