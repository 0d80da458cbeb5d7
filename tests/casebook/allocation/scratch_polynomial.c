/* De Casteljau's algorithm takes its scratch row from malloc for every point. */
#include <stdio.h>
#include <stdlib.h>

#define SIZE 100000000
#define MOST_CONTROLS 4

static double bezier(const double *controls, int count, double t)
{
#ifdef FIXED
    double row[MOST_CONTROLS] = {0};
#else
    double *row = malloc(count * sizeof(*row)); /* FAULT */
#endif
    for (int i = 0; i < count - 1; i++)
        row[i] = controls[i] + t * (controls[i + 1] - controls[i]);
    for (int left = count - 2; left > 0; left--)
        for (int i = 0; i < left; i++)
            row[i] += t * (row[i + 1] - row[i]);
    double value = row[0];
#ifndef FIXED
    free(row); /* FAULT */
#endif
    return value;
}

int main(void)
{
    static const double controls[MOST_CONTROLS] = {0, 2, -1, 1};
    double area = 0;
#pragma omp parallel for reduction(+ : area)
    for (int i = 0; i < SIZE; i++)
        area += bezier(controls, i % 2 ? 3 : 4, (double)i / SIZE);
    printf("%g\n", area / SIZE);
}
