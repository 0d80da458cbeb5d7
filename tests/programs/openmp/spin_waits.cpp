/* As spin_waits.c, with std::atomic, whose functions are calls at -O0. */
#include <atomic>
#include <thread>

#include "timed_wait.h"

static std::atomic_flag flag = ATOMIC_FLAG_INIT;
static std::atomic<bool> taken;

static void hold()
{
    flag.test_and_set();
    taken = true;
}

static void release()
{
    flag.clear();
    taken = false;
}

/* clang-format off */
WAITS(atomic_flag, while (flag.test_and_set(std::memory_order_acquire)) {})
WAITS(atomic_load, while (taken) {})
WAITS(atomic_exchange, while (taken.exchange(true)) std::this_thread::yield())
WAITS(atomic_compare, for (bool was = false; !taken.compare_exchange_weak(was, true);) was = false)
/* clang-format on */

int main()
{
    atomic_flag();
    atomic_load();
    atomic_exchange();
    atomic_compare();
    truth_print();
}
