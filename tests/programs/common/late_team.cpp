// Works on one thread before it has any team. With an argument, that thread is not the main one.
#include <thread>

#include "truth.h"

static NOINLINE void prepare(int) // the first overload
{
    BURN(0.3);
}

static NOINLINE void prepare(double) // the second overload
{
    BURN(0.1);
}

static NOINLINE void job()
{
    TIMED("prepare")
    {
        prepare(0);
        prepare(0.0);
    }
    TIMED("team")
#pragma omp parallel num_threads(2)
    BURN(0.2);
}

int main(int argc, char **)
{
    if (argc > 1)
        std::thread(job).join();
    else
        job();
    truth_print();
}
