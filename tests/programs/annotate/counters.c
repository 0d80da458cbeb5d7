/*
 * Threads that count, in ways that do and do not share a cache line.
 *
 *     counters MODE SECONDS [THREADS]
 *
 * Without OpenMP it starts THREADS pthreads.
 */
#include <pthread.h>

#include "truth.h"

#ifdef _OPENMP
#include <omp.h>
#endif

#define MAX_THREADS 128
#define STEPS 10000
#define LINE_ALIGNED __attribute__((aligned(64)))

struct padded {
    volatile long value;
} LINE_ALIGNED;

static volatile long counter LINE_ALIGNED;
static volatile long neighbours[MAX_THREADS] LINE_ALIGNED;
static struct {
    volatile long limit;
    volatile long done;
} progress LINE_ALIGNED;
static struct padded padded[MAX_THREADS];
static volatile long table[8] LINE_ALIGNED;
static __thread volatile long own_counter;
static volatile long *on_heap;

static const char *mode;
static double deadline;

static NOINLINE void count_plainly(volatile long *count)
{
    for (int i = 0; i < STEPS; i++)
        ++*count; /* plain increment */
}

static NOINLINE void count_atomically(volatile long *count)
{
    for (int i = 0; i < STEPS; i++)
        __atomic_fetch_add(count, 1, __ATOMIC_RELAXED); /* atomic increment */
}

static NOINLINE void count_in_global(void)
{
    for (int i = 0; i < STEPS; i++)
        counter++; /* global increment */
}

static NOINLINE void read_often(const volatile long *value)
{
    for (int i = 0; i < STEPS; i++)
        (void)*value;
}

static bool mode_is(const char *name)
{
    return strcmp(mode, name) == 0;
}

static void count_once(long thread)
{
    if (mode_is("plain"))
        count_in_global();
    else if (mode_is("atomic"))
        count_atomically(&counter);
    else if (mode_is("neighbours"))
        count_plainly(&neighbours[thread]);
    else if (mode_is("heap"))
        count_atomically(&on_heap[thread]);
    else if (mode_is("reader") && thread == 0)
        count_atomically(&progress.done);
    else if (mode_is("reader"))
        read_often(&progress.limit);
    else if (mode_is("thread-local"))
        count_plainly(&own_counter);
    else if (mode_is("padded"))
        count_atomically(&padded[thread].value);
    else if (mode_is("read-only"))
        read_often(&table[thread % 8]);
    else
        abort();
}

static void *count(void *thread)
{
    while (truth_now() < deadline)
        count_once((long)thread);
    return NULL;
}

int main(int argc, char **argv)
{
    mode = argv[1];
    on_heap = aligned_alloc(64, MAX_THREADS * sizeof(*on_heap));
    for (int i = 0; i < 8; i++)
        table[i] = i;
    deadline = truth_now() + truth_argument(argc, argv, 2, 1);
#ifdef _OPENMP
#pragma omp parallel
    count((void *)(long)omp_get_thread_num());
#else
    pthread_t threads[MAX_THREADS];
    long thread_count = (long)truth_argument(argc, argv, 3, 2);

    for (long i = 0; i < thread_count; i++)
        pthread_create(&threads[i], NULL, count, (void *)i);
    for (long i = 0; i < thread_count; i++)
        pthread_join(threads[i], NULL);
#endif
    printf("counter %p\nheap %p\n", (void *)&counter, (void *)on_heap);
    return 0;
}
