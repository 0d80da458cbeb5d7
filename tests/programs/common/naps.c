/* Alternates a region with a sleep of the primary thread. Argument: the run's length in seconds. */
#include <fcntl.h>
#include <unistd.h>

#include "account.h"

static NOINLINE void nap(void)
{
    truth_sleep(0.06);
    KEEP_FRAME();
}

static NOINLINE void work(void)
{
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(0.04);
    }
    KEEP_FRAME();
}

/* How long this thread has waited for a CPU: the second number in its schedstat. */
static double queued_seconds(int schedstat)
{
    char line[80] = "";

    if (pread(schedstat, line, sizeof(line) - 1, 0) <= 0)
        abort();
    return strtod(strchr(line, ' '), NULL) / 1e9;
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 1, 1);
    int schedstat = open("/proc/thread-self/schedstat", O_RDONLY);
    struct timespec date;

    while (truth_now() < end) {
        TIMED("work") work();
        TIMED("serial")
        {
            double queued = queued_seconds(schedstat);

            TIMED("nap") nap();
            truth_add("queued in nap", queued_seconds(schedstat) - queued);
        }
    }
    clock_gettime(CLOCK_REALTIME, &date);
    truth_add("ended at", (double)date.tv_sec + (double)date.tv_nsec * 1e-9);
    account_print("work");
    truth_print();
    return 0;
}
