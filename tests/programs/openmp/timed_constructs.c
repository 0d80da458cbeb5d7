/*
 * One region of many constructs. Each thread times each one, as they leave a barrier at different
 * moments, and the work in it. The rest is waiting.
 */
#include <omp.h>

#include "truth.h"

#define UNIT 0.002
#ifndef CHUNK
#define CHUNK 3
#endif

static double lap_starts[2];
static const char *last_laps[2] = {"", ""};

NOINLINE static void work(const char *name, int units)
{
    TIMED(name)
    BURN(units * UNIT);
}

NOINLINE static void lap_of(int thread, const char *name)
{
    double now = truth_now();

    if (strcmp(name, last_laps[thread]) == 0)
        return;
    truth_add(name, now - lap_starts[thread]);
    last_laps[thread] = name;
    lap_starts[thread] = now;
}

NOINLINE static void lap(const char *name)
{
    lap_of(omp_get_thread_num(), name);
}

NOINLINE static void orphan(int count)
{
#pragma omp for /* orphaned */
    for (int i = 0; i < count; i++)
        work("orphaned.work", 1 + 2 * i);
}

/* gcc gives both branches one barrier, and the last loop none. */
NOINLINE static void step(int two, bool is_odd)
{
    lap_starts[0] = lap_starts[1] = truth_now();
#pragma omp parallel num_threads(2) /* region */
    {
        lap("fork");
#pragma omp for schedule(dynamic, CHUNK) /* even */
        for (int i = 0; i < 3 * two; i++)
            work("even.work", 1);
        lap("even");
        /* NOLINTNEXTLINE(bugprone-branch-clone): it does not look into directives */
        if (is_odd) {
#pragma omp for /* odd_steps */
            for (int i = 0; i < two; i++)
                work("odd_steps.work", 1 + 5 * i);
        } else {
#pragma omp for /* other_steps */
            for (int i = 0; i < two + two; i++)
                work("other_steps.work", 2 - i / 2);
        }
        lap(is_odd ? "odd_steps" : "other_steps");
#pragma omp single /* single */
        work("single.work", 2);
        lap("single");
        work("explicit.work", 2 * omp_get_thread_num());
#pragma omp barrier /* explicit */
        lap("explicit");
#pragma omp sections /* sections */
        {
#pragma omp section
            work("sections.work", 1);
#pragma omp section
            work("sections.work", 2);
        }
        lap("sections");
#pragma omp single
#pragma omp taskloop num_tasks(3) /* taskloop */
        for (int i = 0; i < 3; i++) {
            lap("sections"); /* a thread that wakes late runs tasks in the earlier barrier */
            work("taskloop.work", 2);
        }
        lap("taskloop");
        orphan(two);
        lap("orphaned");
#pragma omp for /* last */
        for (int i = 0; i < two; i++)
            work("last.work", 4 - 3 * i);
    }
    lap_of(0, "last");
    lap_of(1, "last");
}

int main(int argc, char **argv)
{
    int steps = (int)truth_argument(argc, argv, 1, 20);

    for (int i = 0; i < steps; i++)
        TIMED("region") step(2, i % 2);
    truth_print();
    return 0;
}
