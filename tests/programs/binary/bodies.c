/*
 * Constructs that make their bodies hard to name. It is only ever compiled.
 * A comment on each pragma gives the body's kind and function.
 */
#include <pthread.h>

#ifdef __clang__
#define NOINLINE __attribute__((noinline))
#else
#define NOINLINE __attribute__((noipa))
#endif

struct pool {
    int size;
    pthread_mutex_t locks[4];
    struct {
        short hits, misses;
    } grid[3][5];
} pool;
volatile int sink;

NOINLINE void step(void)
{
    sink++;
}

static NOINLINE __attribute__((cold)) void complain(void)
{
    sink--;
}

NOINLINE void only_a_tail_call(void)
{
#pragma omp parallel /* parallel in only_a_tail_call */
    step();
}

NOINLINE void nested(int count)
{
#pragma omp parallel num_threads(3) /* parallel in nested */
    {
        for (int i = 0; i < count; i++) {
#pragma omp task /* task in nested */
            {
#pragma omp parallel /* parallel in nested */
                sink += i;
            }
        }
#pragma omp taskloop /* task in nested */
        for (unsigned long i = 0; i < (unsigned long)count; i++)
            sink ^= (int)i;
    }
    sink = 0;
}

static inline __attribute__((always_inline)) void inlined(int count)
{
#pragma omp parallel for schedule(dynamic) /* parallel in inlined */
    for (int i = 0; i < count; i++)
        sink |= i;
}

/* Compilers merge the two forks into one call. */
NOINLINE void either(int which)
{
    if (which) {     /* NOLINT(bugprone-branch-clone): it does not look into the regions */
#pragma omp parallel /* parallel in either */
        sink = 1;
    } else {
#pragma omp parallel /* parallel in either */
        sink = 2;
    }
    step();
}

NOINLINE int reduces(int count)
{
    int sum = 0;

#pragma omp parallel for reduction(+ : sum) if (count > 9) /* parallel in reduces */
    for (int i = 0; i < count; i++) {
        if (sink == i) {
            complain();
            sum -= sink * 77;
        }
        sum += i;
    }
    return sum;
}

NOINLINE void locks(void)
{
    pthread_mutex_lock(&pool.locks[3]);
#pragma omp critical(tally)
    sink++;
    pthread_mutex_unlock(&pool.locks[3]);
}

int main(int argc, char **argv)
{
    (void)argv;
    for (int i = 0; i < argc; i++) {
        inlined(argc); /* the first call */
        only_a_tail_call();
    }
    nested(argc);
    inlined(argc + 1);
    either(argc > 1);
    locks();
    return reduces(argc);
}
