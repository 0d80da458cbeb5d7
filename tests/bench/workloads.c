/* workloads NAME SECONDS: repeats one kind of step, and prints the nanoseconds that each took. */
#include <omp.h>

#include "futex_turn.h"
#include "truth.h"

#define STEPS 200
#define THREE_MICROSECONDS 2200
#define DEPTH 60

static void barriers(void)
{
#pragma omp parallel
    for (int i = 0; i < STEPS; i++) {
        COMPUTE(THREE_MICROSECONDS);
#pragma omp barrier
    }
}

static void regions(void)
{
    for (int i = 0; i < STEPS; i++) {
#pragma omp parallel
        COMPUTE(THREE_MICROSECONDS / 3);
    }
}

static void tasks(void)
{
#pragma omp parallel
#pragma omp single
    for (int i = 0; i < STEPS; i++) {
#pragma omp task
        COMPUTE(THREE_MICROSECONDS);
    }
}

static void locks(void)
{
#pragma omp parallel
    for (int i = 0; i < STEPS; i++) {
        COMPUTE(THREE_MICROSECONDS / 3);
#pragma omp critical
        COMPUTE(THREE_MICROSECONDS / 3);
    }
}

static NOINLINE void descend(int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth > 0)
        descend(depth - 1);
    else
        COMPUTE(10UL * THREE_MICROSECONDS);
    KEEP_FRAME();
}

static void deep_stacks(void)
{
#pragma omp parallel
    for (int i = 0; i < STEPS; i++)
        descend(DEPTH);
}

/* Two threads take turns, and each sleeps through the other's. A step is one hand-off. */
static void ping_pong(void)
{
#pragma omp parallel num_threads(2)
    for (int i = 0, self = omp_get_thread_num(); i < STEPS / 2; i++)
        take_turn_by_futex(self);
}

static const struct {
    const char *name;
    void (*take_steps)(void);
} workloads[] = {
    {"barriers", barriers}, {"regions", regions},  {"tasks", tasks},
    {"locks", locks},       {"deep", deep_stacks}, {"ping-pong", ping_pong},
};

static double seconds_per_step(void (*take_steps)(void), double seconds)
{
    double start = truth_now();
    double steps = 0;

    do {
        take_steps();
        steps += STEPS;
    } while (truth_now() - start < seconds);
    return (truth_now() - start) / steps;
}

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 3 && i < sizeof(workloads) / sizeof(*workloads); i++) {
        if (strcmp(argv[1], workloads[i].name) != 0)
            continue;
        double seconds = strtod(argv[2], NULL);

        /* Unmeasured, while a profiler first looks up the code. */
        seconds_per_step(workloads[i].take_steps, seconds / 2);
        truth_add("step_ns", seconds_per_step(workloads[i].take_steps, seconds) * 1e9);
        truth_print();
        return 0;
    }
    fputs("usage: workloads NAME SECONDS\n", stderr);
    return 2;
}
