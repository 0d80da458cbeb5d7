/*
 * For test programs, in C or C++, that measure their own behaviour. They print "truth NAME VALUE"
 * lines, and tests compare the profile with those, so a noisy machine moves both.
 */
#pragma once

#include <glob.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

/* A function that keeps its own name and code: never inlined, cloned or merged with a twin. */
#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

/* After a function's last call, this keeps the call from becoming a jump. */
#define KEEP_FRAME() __asm__ volatile("" ::: "memory")

/*
 * Spins until the given wall time has passed. A macro that makes no call, so that every sample has
 * the calling function and this line as its leaf.
 */
#define BURN(seconds)                                                                         \
    for (uint64_t burn_end = __builtin_ia32_rdtsc() + (uint64_t)((seconds)*truth_cycle_rate); \
         __builtin_ia32_rdtsc() < burn_end;)                                                  \
    KEEP_FRAME()

/* A fixed amount of work, about four cycles a step, which takes longer on a shared CPU. */
#define COMPUTE(steps)                                                        \
    for (uint64_t compute_left = (steps), compute_value = 1; compute_left--;) \
    __asm__ volatile("imul %0, %0\n\tinc %0" : "+r"(compute_value))

/* Adds the wall time of the statement that follows to a total. Leave it only by its end. */
#define TIMED(name)                                                                \
    for (double timed_start = truth_now(), *timed_once = &timed_start; timed_once; \
         truth_add(name, truth_now() - timed_start), timed_once = NULL)

#define TRUTH_MAX_TOTALS 64

static double truth_cycle_rate;
static struct {
    const char *name;
    int64_t billionths;
} __attribute__((aligned(64))) truth_totals[TRUTH_MAX_TOTALS];

static inline double truth_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static inline void truth_sleep(double seconds)
{
    struct timespec length = {(time_t)seconds, (long)((seconds - (double)(time_t)seconds) * 1e9)};

    nanosleep(&length, NULL);
}

/* Adds to a named total, from any thread. The name must outlive the program's last print. */
static inline void truth_add(const char *name, double amount)
{
    for (int i = 0; i < TRUTH_MAX_TOTALS; i++) {
        const char *owner = __atomic_load_n(&truth_totals[i].name, __ATOMIC_ACQUIRE);

        if (!owner && __atomic_compare_exchange_n(&truth_totals[i].name, &owner, name, false,
                                                  __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
            owner = name;
        if (owner == name || strcmp(owner, name) == 0) {
            __atomic_fetch_add(&truth_totals[i].billionths, (int64_t)(amount * 1e9),
                               __ATOMIC_RELAXED);
            return;
        }
    }
    abort();
}

static inline void truth_print(void)
{
    for (int i = 0; i < TRUTH_MAX_TOTALS && truth_totals[i].name; i++)
        printf("truth %s %.9f\n", truth_totals[i].name, (double)truth_totals[i].billionths / 1e9);
    fflush(stdout);
}

/* Tells a test that started this program as a job that it may attach now. */
static inline void truth_ready(void)
{
    puts("ready");
    fflush(stdout);
}

/* Then waits for the test to say that it has. */
static inline void truth_await_line(void)
{
    truth_ready();
    getchar();
}

static inline double truth_argument(int argc, char **argv, int index, double fallback)
{
    return index < argc ? strtod(argv[index], NULL) : fallback;
}

/* Reads both clocks at one instant: of several tries, the one that was disturbed least. */
static inline double truth_now_with_cycles(uint64_t *cycles)
{
    uint64_t shortest = UINT64_MAX;
    double best = 0;

    for (int attempt = 0; attempt < 8; attempt++) {
        uint64_t before = __builtin_ia32_rdtsc();
        double now = truth_now();
        uint64_t length = __builtin_ia32_rdtsc() - before;

        if (length < shortest) {
            shortest = length;
            best = now;
            *cycles = before + length / 2;
        }
    }
    return best;
}

__attribute__((constructor)) static void truth_calibrate(void)
{
    uint64_t first = 0;
    uint64_t last = 0;
    double start = truth_now_with_cycles(&first);
    double end = start;

    while (end - start < 200e-6)
        end = truth_now_with_cycles(&last);
    truth_cycle_rate = (double)(last - first) / (end - start);
}

/* Tells a test that asks how long each thread ran, and how long it waited for a CPU. */
__attribute__((destructor)) static void truth_save_schedstats(void)
{
    const char *path = getenv("TRUTH_SCHEDSTATS");
    FILE *saved = path ? fopen(path, "a") : NULL;
    glob_t threads;

    if (!saved)
        return;
    glob("/proc/self/task/*/schedstat", 0, NULL, &threads);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        FILE *thread = fopen(threads.gl_pathv[i], "r");
        char line[80];

        if (!thread)
            continue;
        if (fgets(line, sizeof(line), thread))
            fputs(line, saved);
        fclose(thread);
    }
    globfree(&threads);
    fclose(saved);
}
