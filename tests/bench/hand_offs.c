/*
 * hand_offs futex|pipe CPU CPU SECONDS: two threads, or two processes, take turns. Prints the time
 * of one hand-off, and that time as a multiple of a system call that does not switch. A shared
 * machine changes speed from moment to moment, which moves both alike.
 */
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "futex_turn.h"
#include "median.h"
#include "truth.h"

#define TURNS 50
#define IDLE_CALLS 200
#define MAX_BATCHES 100000

static int cpus[2];
static int pipes[2][2];
static void (*take_turn)(int self);

static void take_turn_by_pipe(int self)
{
    char token = 0;

    if (read(pipes[self][0], &token, 1) != 1 || write(pipes[!self][1], &token, 1) != 1)
        _exit(0);
}

static void move_to_own_cpu(int self)
{
    cpu_set_t cpu;

    CPU_ZERO(&cpu);
    CPU_SET(cpus[self], &cpu);
    sched_setaffinity(0, sizeof(cpu), &cpu);
}

static void *answer(void *unused)
{
    move_to_own_cpu(1);
    for (;;)
        take_turn(1);
    return unused;
}

static bool start_thread(void)
{
    pthread_t thread;

    take_turn = take_turn_by_futex;
    return pthread_create(&thread, NULL, answer, NULL) == 0;
}

static bool start_process(void)
{
    take_turn = take_turn_by_pipe;
    if (pipe(pipes[0]) || pipe(pipes[1]) || write(pipes[0][1], "", 1) != 1)
        return false;

    pid_t child = fork();
    if (child == 0) {
        close(pipes[1][1]);
        answer(NULL);
    }
    return child > 0;
}

static double seconds_per_hand_off(void)
{
    double start = truth_now();

    for (int i = 0; i < TURNS; i++)
        take_turn(0);
    return (truth_now() - start) / (2 * TURNS);
}

static double seconds_per_idle_call(void)
{
    static int unawaited;
    double start = truth_now();

    for (int i = 0; i < IDLE_CALLS; i++)
        syscall(SYS_futex, &unawaited, FUTEX_WAKE_PRIVATE, 1);
    return (truth_now() - start) / IDLE_CALLS;
}

int main(int argc, char **argv)
{
    static double times[MAX_BATCHES];
    static double multiples[MAX_BATCHES];
    size_t count = 0;

    if (argc != 5) {
        fputs("usage: hand_offs futex|pipe CPU CPU SECONDS\n", stderr);
        return 2;
    }
    cpus[0] = (int)strtol(argv[2], NULL, 10);
    cpus[1] = (int)strtol(argv[3], NULL, 10);
    move_to_own_cpu(0);
    if (!(strcmp(argv[1], "pipe") == 0 ? start_process() : start_thread()))
        return 1;

    double end = truth_now() + strtod(argv[4], NULL);
    do {
        times[count] = seconds_per_hand_off();
        multiples[count] = times[count] / seconds_per_idle_call();
    } while (++count < MAX_BATCHES && truth_now() < end);
    truth_add("hand_off_ns", median(times, count) * 1e9);
    truth_add("in_calls", median(multiples, count));
    truth_print();
    return 0;
}
