/*
 * Loops that wait for another thread, and short loops that look like them and work. Each runs in a
 * region of a function with its name. A waiter prints how long it waited. With an argument, it
 * starts its team and waits for a line of input first.
 */
#include <omp.h>
#include <sched.h>

#include "timed_wait.h"

#define SIZE 4096
#define PAUSE() __builtin_ia32_pause()
#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_ACQUIRE)

static volatile int taken __attribute__((aligned(64)));
static volatile long sink __attribute__((aligned(64)));
static int plain;
static omp_lock_t omp_lock;
static int numbers[SIZE];
static double reals[SIZE];
static int cell_locks[2][SIZE];

static void hold(void)
{
    taken = plain = 1;
    omp_set_lock(&omp_lock);
}

static void release(void)
{
    taken = plain = 0;
    omp_unset_lock(&omp_lock);
}

#define WORKS(name, ...)                                                                      \
    NOINLINE static void name(void)                                                           \
    {                                                                                         \
        _Pragma("omp parallel num_threads(2)") for (double end = truth_now() + PHASE_SECONDS; \
                                                    truth_now() < end;)                       \
        {                                                                                     \
            __VA_ARGS__;                                                                      \
        }                                                                                     \
        truth_add("works." #name, 1);                                                         \
    }

NOINLINE static bool try_lock(volatile int *word)
{
    int expected = 0;

    return __atomic_compare_exchange_n(word, &expected, 1, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

NOINLINE static void back_off(int *delay)
{
    for (int i = 0; i < *delay; i++)
        PAUSE();
    if (*delay < 16)
        *delay *= 2;
    else
        sched_yield();
}

NOINLINE static int find(const int *list, int count, int wanted)
{
    int i = 0;

    while (i < count && list[i] != wanted)
        i++;
    return i;
}

NOINLINE static int common(const double *left, const double *right, int count)
{
    int matches = 0;

    for (int i = 0, j = 0; i < count && j < count;) {
        if (left[i] < right[j])
            i++;
        else if (left[i] > right[j])
            j++;
        else if (left[i] == right[j])
            i++, j++, matches++;
    }
    return matches;
}

NOINLINE static long interpret(const int *code, const int *end)
{
    long value = 0;

    while (code < end) {
        /* clang-format off */
        switch (*code & 15) { /* NOLINT(bugprone-switch-missing-default-case) */
        case 0: value += 3; code++; break;
        case 1: value ^= 5; code++; break;
        case 2: value -= 7; code++; break;
        case 3: value *= 3; code++; break;
        case 4: value >>= 1; code++; break;
        case 5: value |= 9; code++; break;
        }
        /* clang-format on */
    }
    return value;
}

/* clang-format off */
WAITS(volatile_flag, while (taken) {})
WAITS(paused_flag, while (LOAD(taken)) PAUSE())
WAITS(yielding_flag, while (taken) sched_yield())
WAITS(flushed_flag, while (plain) { _Pragma("omp flush") })
WAITS(atomic_read, for (int seen = 1; seen;) { _Pragma("omp atomic read") seen = plain; })
WAITS(counted_flag, for (int spins = 0; taken;) if (++spins % 100 == 0) sched_yield())
WAITS(exchange, while (__sync_lock_test_and_set(&taken, 1)) {})
WAITS(compare_exchange, while (!__sync_bool_compare_and_swap(&taken, 0, 1)) {})
WAITS(test_and_test_and_set, while (__sync_lock_test_and_set(&taken, 1)) while (taken) PAUSE())
WAITS(called_try, while (!try_lock(&taken)) {})
WAITS(backing_off, for (int delay = 1; !try_lock(&taken);) back_off(&delay))
WAITS(tested_lock, while (!omp_test_lock(&omp_lock)) {} omp_unset_lock(&omp_lock))

WORKS(computing, long x = 1; for (int i = 0; i < SIZE && !taken; i++) x = x * 5 + 1; sink = x)
WORKS(pausing, long x = 1; while (!taken && (x = x * 5 + 4) & 0xff0) PAUSE(); sink = x)
WORKS(searching, sink = find(numbers, SIZE, -1))
WORKS(chasing, int at = 1; while (at) at = LOAD(numbers[at]))
WORKS(merging, sink = common(reals, reals + 1, SIZE - 1))
WORKS(interpreting, static int code[SIZE]; sink = interpret(code, code + SIZE))
WORKS(reading_the_clock, while (omp_get_wtime() < 0 || truth_now() < end) PAUSE())
WORKS(adding, for (int i = 0; i < SIZE; i++) {
    long old;
    do old = sink; while (!__sync_bool_compare_and_swap(&sink, old, old + 3));
})
WORKS(adding_reals, for (int i = 0; i < SIZE; i++) { _Pragma("omp atomic") reals[0] += 1; })
WORKS(locking_alone, for (int *own = cell_locks[omp_get_thread_num()], i = 0; i < SIZE; i++) {
    while (__sync_lock_test_and_set(&own[i], 1)) {}
    COMPUTE(8);
    __sync_lock_release(&own[i]);
})
/* clang-format on */

int main(int argc, char **argv __attribute__((unused)))
{
    static void (*const waits[])(void) = {volatile_flag, paused_flag,      yielding_flag,
                                          flushed_flag,  atomic_read,      counted_flag,
                                          exchange,      compare_exchange, test_and_test_and_set,
                                          called_try,    backing_off,      tested_lock,
                                          NULL};
    static void (*const works[])(void) = {computing,     pausing,           searching, chasing,
                                          merging,       interpreting,      adding,    adding_reals,
                                          locking_alone, reading_the_clock, NULL};

    omp_init_lock(&omp_lock);
    for (int i = 0; i < SIZE; i++)
        reals[i] = numbers[i] = (i + 1) % SIZE;
    if (argc > 1) {
#pragma omp parallel num_threads(2)
        KEEP_FRAME();
        truth_await_line();
    }
    for (int i = 0; waits[i]; i++)
        waits[i]();
    taken = 0;
    for (int i = 0; works[i]; i++)
        works[i]();
    truth_print();
}
