/*
 * For each kind of lock in turn, one thread holds it long and the other briefly. Prints the time
 * spent waiting for each, and the thread time of its turn.
 */
#include <omp.h>
#include <pthread.h>

#include "truth.h"

#define LONG_HOLD 2.3e-3
#define BRIEF_HOLD 20e-6
#define HEAD_START 0.3e-3

/* What compilers call for an atomic update that no instruction can make. */
void GOMP_atomic_start(void);
void GOMP_atomic_end(void);

static bool is_timing;
static omp_lock_t simple;
static omp_nest_lock_t nested;
static struct {
    int users;
    pthread_mutex_t locks[4];
} pool;
static pthread_rwlock_t shared = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spinning;

/* NOLINTBEGIN(bugprone-macro-parentheses): enter and leave are statements. */
#define HOLDER(function, name, enter, leave, seconds)          \
    NOINLINE static void function(void)                        \
    {                                                          \
        double asked = truth_now();                            \
        enter                                                  \
        {                                                      \
            truth_add(name, is_timing *(truth_now() - asked)); \
            BURN(seconds);                                     \
        }                                                      \
        leave;                                                 \
        KEEP_FRAME();                                          \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define HOLDERS(kind, name, enter, leave)              \
    HOLDER(kind##_long, name, enter, leave, LONG_HOLD) \
    HOLDER(kind##_brief, name, enter, leave, BRIEF_HOLD)

/* clang-format off */
HOLDERS(critical, "critical", _Pragma("omp critical"), )
HOLDERS(named, "update", _Pragma("omp critical(update)"), )
HOLDERS(ordered, "ordered", _Pragma("omp ordered"), )
HOLDERS(atomic, "atomic", GOMP_atomic_start();, GOMP_atomic_end())
HOLDERS(simple, "simple", omp_set_lock(&simple);, omp_unset_lock(&simple))
HOLDERS(nested, "nested", omp_set_nest_lock(&nested); omp_set_nest_lock(&nested);,
        omp_unset_nest_lock(&nested); omp_unset_nest_lock(&nested))
HOLDERS(mutex, "pool.locks[2]", pthread_mutex_lock(&pool.locks[2]);,
        pthread_mutex_unlock(&pool.locks[2]))
HOLDERS(spin, "spinning", pthread_spin_lock(&spinning);, pthread_spin_unlock(&spinning))
HOLDER(rwlock_long, "shared", pthread_rwlock_rdlock(&shared);, pthread_rwlock_unlock(&shared),
       LONG_HOLD)
HOLDER(rwlock_brief, "shared", pthread_rwlock_wrlock(&shared);, pthread_rwlock_unlock(&shared),
       BRIEF_HOLD)
/* clang-format on */

/* Each round ends in a barrier, so that the long holder comes first however a lock picks. */
static void take_turns(void (*hold_long)(void), void (*hold_briefly)(void), int threads, int rounds)
{
#pragma omp parallel num_threads(threads)
    for (int round = 0; round < rounds; round++) {
        if (hold_long == ordered_long) {
#pragma omp for ordered schedule(static, 1)
            for (int i = 0; i < threads; i++)
                (i ? hold_briefly : hold_long)();
        } else {
            BURN(omp_get_thread_num() * HEAD_START);
            (omp_get_thread_num() ? hold_briefly : hold_long)();
#pragma omp barrier
        }
    }
}

int main(int argc, char **argv)
{
    static const struct {
        const char *turn;
        void (*hold_long)(void);
        void (*hold_briefly)(void);
    } kinds[] = {
        {"turn critical", critical_long, critical_brief},
        {"turn update", named_long, named_brief},
        {"turn ordered", ordered_long, ordered_brief},
        {"turn atomic", atomic_long, atomic_brief},
        {"turn simple", simple_long, simple_brief},
        {"turn nested", nested_long, nested_brief},
        {"turn pool.locks[2]", mutex_long, mutex_brief},
        {"turn spinning", spin_long, spin_brief},
        {"turn shared", rwlock_long, rwlock_brief},
    };
    int rounds = (int)truth_argument(argc, argv, 1, 100);

    omp_init_lock(&simple);
    omp_init_nest_lock(&nested);
    pthread_spin_init(&spinning, PTHREAD_PROCESS_PRIVATE);
    for (size_t i = 0; i < sizeof(kinds) / sizeof(*kinds); i++) {
        /* A lock's first use faults pages in, which is no wait but would be timed as one. */
        is_timing = false;
        take_turns(kinds[i].hold_long, kinds[i].hold_briefly, 1, 1);
        is_timing = true;

        double start = truth_now();
        take_turns(kinds[i].hold_long, kinds[i].hold_briefly, 2, rounds);
        truth_add(kinds[i].turn, 2 * (truth_now() - start));
    }
    truth_print();
    return 0;
}
