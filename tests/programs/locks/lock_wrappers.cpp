/* A mutex behind the wrappers of C++. -DLIBRARY builds its half of the program, -DUSER the rest. */
#include <memory>
#include <mutex>
#include <thread>

#include "truth.h"

void update_long();
void update_briefly();

#ifndef USER
static struct {
    long total;
    std::mutex lock;
} ledger;

NOINLINE static void compute(double seconds)
{
    BURN(seconds);
}

NOINLINE void update_long()
{
    std::unique_lock<std::mutex> held(ledger.lock); // takes it long

    compute(2e-3);
}

NOINLINE void update_briefly()
{
    std::lock_guard<std::mutex> held(ledger.lock); // takes it briefly

    ledger.total++;
}
#endif

#ifndef LIBRARY
/* No call marks the end of one std::mutex and the start of the next. */
NOINLINE static void reuse_address()
{
    alignas(std::mutex) char storage[sizeof(std::mutex)];

    {
        std::lock_guard<std::mutex> held(*new (storage) std::mutex); // the first at this address
    }
    std::lock_guard<std::mutex> held(*new (storage) std::mutex); // the second at this address
}

static void repeat(void (*update)())
{
    for (double end = truth_now() + 0.25; truth_now() < end; truth_sleep(2e-4))
        update();
}

int main()
{
    std::thread other(repeat, update_briefly);

    repeat(update_long);
    other.join();
    reuse_address();
    return 0;
}
#endif
