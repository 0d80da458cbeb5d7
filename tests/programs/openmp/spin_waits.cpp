/* As spin_waits.c, with std::atomic, whose functions are calls at -O0. */
#include <atomic>
#include <omp.h>
#include <thread>

#include "truth.h"

static std::atomic_flag flag = ATOMIC_FLAG_INIT;
static std::atomic<bool> taken;

NOINLINE static void culprit()
{
    BURN(0.04);
}

#define WAITS(name, ...)                                                 \
    NOINLINE static void name()                                          \
    {                                                                    \
        flag.test_and_set();                                             \
        taken = true;                                                    \
        _Pragma("omp parallel num_threads(2)") if (omp_get_thread_num()) \
        {                                                                \
            double start = truth_now();                                  \
            __VA_ARGS__;                                                 \
            truth_add(#name, truth_now() - start);                       \
        }                                                                \
        else                                                             \
        {                                                                \
            culprit();                                                   \
            flag.clear();                                                \
            taken = false;                                               \
        }                                                                \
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
