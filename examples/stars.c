/*
 * Counts the pairs of stars that lie close together, with two common faults:
 *
 *   1. scatter_stars() runs on one thread while the others have nothing to do.
 *   2. The first rows of the loop in count_close_pairs() are far longer than the last, and the
 *      default schedule gives them all to one thread. `schedule(dynamic, 16)` cures that.
 *
 * docs/tutorial.md finds both with ompbpf, fixes them, and compares the runs.
 */
#include <math.h>
#include <stdio.h>

#define STARS 4000
#define FRAMES 60
#define WARM_UP_STEPS 400
#define CLOSE 0.05

static struct star {
    double x, y, z;
} stars[STARS];

static double coordinate(double seed)
{
    for (int step = 0; step < WARM_UP_STEPS; step++)
        seed = 4 * seed * (1 - seed);
    return asin(sqrt(seed));
}

static void scatter_stars(int frame)
{
    for (int i = 0; i < STARS; i++) {
        double seed = (i + (frame + 0.5) / FRAMES) / STARS;

        stars[i] = (struct star){coordinate(seed), coordinate(seed / 3), coordinate(seed / 7)};
    }
}

static double distance(const struct star *a, const struct star *b)
{
    double x = a->x - b->x;
    double y = a->y - b->y;
    double z = a->z - b->z;

    return sqrt(x * x + y * y + z * z);
}

static long count_close_pairs(void)
{
    long pairs = 0;

#pragma omp parallel for reduction(+ : pairs)
    for (int i = 0; i < STARS; i++) {
        for (int j = i + 1; j < STARS; j++)
            pairs += distance(&stars[i], &stars[j]) < CLOSE;
    }
    return pairs;
}

int main(void)
{
    long pairs = 0;

    for (int frame = 0; frame < FRAMES; frame++) {
        scatter_stars(frame);
        pairs += count_close_pairs();
    }
    printf("%ld close pairs\n", pairs);
    return 0;
}
