/*
 * ever_new stacks|threads|processes SECONDS [COUNT]: never does the same thing twice, until that
 * time has passed or it has done COUNT of them.
 */
#include <math.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "truth.h"

#define DEPTH 48
#define STEPS 5000

/* Like a sort or a search of a tree, it recurses from two places. */
static NOINLINE void descend(uint64_t turns, int depth) /* NOLINT(misc-no-recursion) */
{
    if (depth == 0) {
        COMPUTE(STEPS);
    } else if (turns & 1) {
        descend(turns >> 1, depth - 1);
        __asm__ volatile("nop");
    } else {
        descend(turns >> 1, depth - 1);
        KEEP_FRAME();
    }
}

static void new_stacks(uint64_t number)
{
#pragma omp parallel for
    for (uint64_t i = 16 * number; i < 16 * (number + 1); i++)
        descend(i * 0x9e3779b97f4a7c15ULL, DEPTH);
}

static NOINLINE void *short_life(void *unused)
{
    TIMED("short_life")
    COMPUTE(STEPS);
    return unused;
}

static void new_thread(uint64_t number __attribute__((unused)))
{
    pthread_t thread;

    if (pthread_create(&thread, NULL, short_life, NULL) || pthread_join(thread, NULL))
        abort();
}

static void new_process(uint64_t number __attribute__((unused)))
{
    pid_t child = fork();

    if (child == 0)
        _exit(short_life(NULL) != NULL);
    if (waitpid(child, NULL, 0) != child)
        abort();
}

int main(int argc, char **argv)
{
    const char *kind = argc > 1 ? argv[1] : "";
    void (*make)(uint64_t) = strcmp(kind, "stacks") == 0    ? new_stacks
                             : strcmp(kind, "threads") == 0 ? new_thread
                                                            : new_process;
    double end = truth_now() + truth_argument(argc, argv, 2, 1);
    double count = truth_argument(argc, argv, 3, INFINITY);
    uint64_t made = 0;

    TIMED("all")
    while ((double)made < count && truth_now() < end)
        make(made++);
    truth_add("made", (double)made);
    truth_print();
    return 0;
}
