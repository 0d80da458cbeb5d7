/* Runs one region of 50 ms, and exits with the status that it is given. */
#include <omp.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
#pragma omp parallel
    for (double end = omp_get_wtime() + 0.05; omp_get_wtime() < end;)
        continue;
    return argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
}
