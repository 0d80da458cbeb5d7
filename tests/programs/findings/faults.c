/*
 * One performance fault at a time, and its fix.
 * Arguments: the fault's name, and then "fixed" for the same work without the fault. It runs rounds
 * for a set time, and prints their number, their wall time and that of the fastest.
 */
#include <malloc.h>
#include <omp.h>
#include <sched.h>

#include "truth.h"

#define DURATION 0.4
#define UNIT 0.005
#define PAGE 4096
#define BUFFER_BYTES (16 << 20)
#define TINY_ITERATIONS 250000
#define TINY_REGIONS 2000
#define TINY_STEPS 100
#define COMPUTE_STEPS 8000000

static bool fixed;

NOINLINE static void balanced(void)
{
#pragma omp parallel
    BURN(UNIT);
}

NOINLINE static void prepare(double seconds)
{
    BURN(seconds);
}

NOINLINE static void serial(void)
{
    if (fixed) {
#pragma omp parallel
        prepare(UNIT * 4 / omp_get_num_threads());
    } else {
        prepare(UNIT * 4);
    }
}

NOINLINE static void imbalance(void)
{
    omp_set_schedule(fixed ? omp_sched_dynamic : omp_sched_static, 0);
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 40; i++)
        BURN(i < 20 ? UNIT / 5 : 0);
}

NOINLINE static void granularity(void)
{
    omp_set_schedule(omp_sched_dynamic, fixed ? TINY_ITERATIONS / 100 : 1);
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < TINY_ITERATIONS; i++)
        KEEP_FRAME();
}

NOINLINE static void tiny_regions(void)
{
    int regions = fixed ? 1 : TINY_REGIONS;

    for (int i = 0; i < regions; i++) {
#pragma omp parallel
        COMPUTE(TINY_STEPS * TINY_REGIONS / regions);
    }
}

NOINLINE static void kernel(void)
{
    char *buffer = malloc(BUFFER_BYTES);

#pragma omp parallel for
    for (long i = 0; i < BUFFER_BYTES; i += PAGE)
        ((volatile char *)buffer)[i] = 1;
    free(buffer);
}

NOINLINE static void blocked(void)
{
    if (!fixed)
        truth_sleep(UNIT * 2);
    KEEP_FRAME();
}

NOINLINE static void oversubscription(void)
{
#pragma omp parallel
    COMPUTE(COMPUTE_STEPS);
}

/* Even, with a fixed amount of work, so that a neighbour delays its threads. */
NOINLINE static void healthy(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 200; i++)
        COMPUTE(COMPUTE_STEPS / 80);
}

static void bind_to_one_cpu(void)
{
    cpu_set_t one;

    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
#pragma omp parallel
    sched_setaffinity(0, sizeof(one), &one);
}

static void run_rounds(void (*fault)(void))
{
    double end = truth_now() + (fixed ? DURATION / 2 : DURATION);
    double fastest = DURATION;

    while (truth_now() < end) {
        if (fault != oversubscription)
            balanced();

        double start = truth_now();
        fault();
        double length = truth_now() - start;
        fastest = length < fastest ? length : fastest;
        truth_add("wall", length);
        truth_add("rounds", 1);
    }
    truth_add("fastest", fastest);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } faults[] = {
        {"serial", serial},           {"imbalance", imbalance},
        {"granularity", granularity}, {"tiny_regions", tiny_regions},
        {"kernel", kernel},           {"blocked", blocked},
        {"healthy", healthy},         {"oversubscription", oversubscription},
    };
    void (*fault)(void) = NULL;

    for (size_t i = 0; argc > 1 && i < sizeof(faults) / sizeof(*faults); i++) {
        if (strcmp(faults[i].name, argv[1]) == 0)
            fault = faults[i].run;
    }
    if (!fault)
        return 2;
    fixed = argc > 2;
    mallopt(M_MMAP_THRESHOLD, fixed ? 2 * BUFFER_BYTES : PAGE * 32);
    mallopt(M_TRIM_THRESHOLD, 4 * BUFFER_BYTES);
    if (fault == oversubscription && !fixed)
        bind_to_one_cpu();
    run_rounds(fault);
    truth_print();
    return 0;
}
