/* The main thread hands a turn to another, and sleeps until that has used it: briefly, as a rule.
 */
#include <pthread.h>
#include <semaphore.h>

#include "truth.h"

#define ROUNDS 4000
#define ROUNDS_TO_A_NAP 200

static sem_t asked, answered;
static double work_s, sleep_s;

static void *serve(void *unused)
{
    while (sem_wait(&asked) == 0) {
        BURN(work_s);
        if (sleep_s > 0)
            truth_sleep(sleep_s);
        sem_post(&answered);
    }
    return unused;
}

#define DEFINE_WAIT(name, work, sleep) \
    static NOINLINE void name(void)    \
    {                                  \
        work_s = work;                 \
        sleep_s = sleep;               \
        sem_post(&asked);              \
        sem_wait(&answered);           \
        KEEP_FRAME();                  \
    }

DEFINE_WAIT(await_brief, 31e-6, 0)
DEFINE_WAIT(await_long, 97e-6, 0)
DEFINE_WAIT(await_nap, 0, 0.01)

int main(void)
{
    pthread_t server;

    sem_init(&asked, 0, 0);
    sem_init(&answered, 0, 0);
    pthread_create(&server, NULL, serve, NULL);
    for (int round = 1; round <= ROUNDS; round++) {
        TIMED("await_brief") await_brief();
        TIMED("await_long") await_long();
        if (round % ROUNDS_TO_A_NAP == 0)
            TIMED("await_nap") await_nap();
    }
    truth_print();
}
