/* Between two stops, runs every kind of frame once, for a tracer that unwinds each instruction. */
#include <alloca.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define NOINLINE __attribute__((noinline))

static volatile size_t size = 100;
static volatile int sink;

static NOINLINE void fill(char *bytes, size_t count)
{
    memset(bytes, 1, count);
    sink += bytes[0];
}

/* With both an aligned and a variable part, gcc finds this frame through r10 and rbp. */
static NOINLINE void realigned(void)
{
    char aligned[64] __attribute__((aligned(64)));

    fill(aligned, sizeof(aligned));
    fill(alloca(size), size);
    fill(aligned, sizeof(aligned));
}

static NOINLINE void through_frame_pointer(void)
{
    fill(alloca(size), size);
    realigned();
    sink++;
}

static NOINLINE void large_frame(void)
{
    char bytes[100000];

    fill(bytes, size);
}

static void on_signal(int number)
{
    large_frame();
    sink = number;
}

static int compare(const void *left, const void *right)
{
    return *(const int *)left - *(const int *)right;
}

static void *do_nothing(void *argument)
{
    return argument;
}

int main(void)
{
    int numbers[] = {3, 1, 2};
    struct timespec now;
    pthread_t thread;

    signal(SIGUSR1, on_signal);
    raise(SIGSTOP);
    through_frame_pointer();
    raise(SIGUSR1);
    qsort(numbers, 3, sizeof(*numbers), compare);
    clock_gettime(CLOCK_REALTIME_COARSE, &now);
    pthread_create(&thread, NULL, do_nothing, NULL);
    raise(SIGSTOP);
    return 0;
}
