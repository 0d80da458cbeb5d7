/* tick_stalls HZ SECONDS: spins, and prints how long it is held up at a typical tick. */
#include "median.h"
#include "truth.h"

#define MAX_TICKS 100000
#define AROUND_TICK_S 100e-6
#define SHORTEST_STALL_S 1e-6

static double stalled_seconds(double from, double until)
{
    double stalled = 0;

    for (double before = truth_now(); before < until;) {
        double now = truth_now();

        if (now > from && now - before > SHORTEST_STALL_S)
            stalled += now - before;
        before = now;
    }
    return stalled;
}

int main(int argc, char **argv)
{
    static double stalls[MAX_TICKS];
    double period = (double)(long)(1e9 / truth_argument(argc, argv, 1, 499)) / 1e9;
    double end = truth_now() + truth_argument(argc, argv, 2, 1);
    size_t count = 0;

    do {
        double tick = (double)((long)((truth_now() + AROUND_TICK_S) / period) + 1) * period;

        stalls[count] = stalled_seconds(tick - AROUND_TICK_S, tick + AROUND_TICK_S);
    } while (++count < MAX_TICKS && truth_now() < end);
    truth_add("stall_ns", median(stalls, count) * 1e9);
    truth_print();
    return 0;
}
