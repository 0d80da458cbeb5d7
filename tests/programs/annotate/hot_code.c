/*
 * Functions whose hot lines, loops and paths are known.
 *
 *     hot_code MODE SECONDS
 */
#include <sys/mman.h>

#include "truth.h"

#define LENGTH 1024
/* Hints that are false, so that the compiler moves the hot blocks out of line. */
#define SEEMS_RARE(condition) __builtin_expect(!!(condition), 0)
/* Slow, and recognisable in a listing by its number. */
#define BLOCK(number, value) \
    __asm__ volatile(".rept 12\n\timul $" #number ", %0, %0\n\t.endr\n\tlfence" : "+r"(value))

static volatile long sink;
static volatile int always = 1;
static double xs[LENGTH], ys[LENGTH];

static NOINLINE __attribute__((cold)) void take_note(void)
{
    KEEP_FRAME();
}

static NOINLINE long scattered(long value)
{
    if (!SEEMS_RARE(always))
        return 0;
    BLOCK(0x101, value);
    if (SEEMS_RARE(always))
        BLOCK(0x102, value);
    else
        BLOCK(0x201, value);
    if (!always)
        BLOCK(0x202, value);
    if (always) {
        take_note(); /* gcc moves this block to scattered.cold */
        BLOCK(0x103, value);
    }
    BLOCK(0x104, value);
    return value;
}

static NOINLINE long branchy_loop(long value)
{
    for (int i = 0; i < LENGTH; i++) {
        if (SEEMS_RARE(always))
            BLOCK(0x101, value);
        if (!always)
            BLOCK(0x201, value);
        BLOCK(0x102, value);
    }
    return value;
}

static NOINLINE void axpy(double factor)
{
#pragma omp simd
    for (int i = 0; i < LENGTH; i++)
        ys[i] += factor * xs[i];
}

/* Each step waits for the one before. */
static NOINLINE double recurrence(double value)
{
    for (int i = 0; i < LENGTH; i++)
        value = xs[i] / (value + 3) + 1; /* the division */
    return value;
}

static inline __attribute__((always_inline)) void helper(uint64_t steps)
{
    COMPUTE(steps); /* in the helper */
}

/* Adds the thread's CPU time since the last call to a total. */
static NOINLINE void end_phase(const char *name)
{
    static __thread double start;
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    double end = (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
    truth_add(name, end - start);
    start = end;
}

static NOINLINE void three_places(uint64_t steps)
{
    end_phase("start");
    COMPUTE(steps); /* before the region */
    end_phase("before");
#pragma omp parallel /* the region */
    {
        COMPUTE(3 * steps); /* in the region */
        end_phase("region");
        helper(steps); /* calls the helper */
        end_phase("helper");
    }
}

static NOINLINE void touch_first(char *memory, size_t size)
{
#pragma omp parallel for
    for (size_t i = 0; i < size; i += 4096)
        memory[i] = 1; /* first touch */
}

static NOINLINE void touch_again(char *memory, size_t size)
{
#pragma omp parallel for
    for (size_t i = 0; i < size; i += 64)
        memory[i]++;
}

static void fault_pages(void)
{
    size_t size = 128 << 20;
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(memory, size, MADV_NOHUGEPAGE);
    touch_first(memory, size);
    touch_again(memory, size);
    truth_add("pages", (double)size / 4096);
}

static void repeat(const char *mode, double seconds)
{
    for (double end = truth_now() + seconds; truth_now() < end;) {
        for (int i = 0; i < 100; i++) {
            if (*mode == 's')
                sink = scattered(i);
            else if (*mode == 'b')
                sink = branchy_loop(i);
            else if (*mode == 'a')
                axpy(i);
            else
                sink = (long)recurrence(i);
        }
    }
}

int main(int argc, char **argv)
{
    double seconds = truth_argument(argc, argv, 2, 1);

    for (int i = 0; i < LENGTH; i++)
        xs[i] = i;
    if (strcmp(argv[1], "three_places") == 0)
        three_places((uint64_t)(seconds * 2e8));
    else if (strcmp(argv[1], "faults") == 0)
        fault_pages();
    else
        repeat(argv[1], seconds);
    sink = (long)ys[1];
    truth_print();
    return 0;
}
