/* A trajectory is written with one system call for each particle. */
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#define SIZE 120
#define PARTICLES 4000

static float angle[PARTICLES];

static int save(int file)
{
#ifdef FIXED
    return write(file, angle, sizeof(angle)) < 0;
#else
    for (int i = 0; i < PARTICLES; i++)
        if (write(file, &angle[i], sizeof(angle[i])) < 0) /* FAULT */
            return 1;
    return 0;
#endif
}

int main(void)
{
    FILE *trajectory = tmpfile();
    for (int frame = 0; frame < SIZE; frame++) {
#pragma omp parallel for
        for (int i = 0; i < PARTICLES; i++)
            for (int k = 0; k < 40; k++)
                angle[i] += 0.01f * cosf(angle[i] + 1e-4f * i);
        if (!trajectory || save(fileno(trajectory)))
            return 1;
    }
    printf("%g\n", angle[0]);
}
