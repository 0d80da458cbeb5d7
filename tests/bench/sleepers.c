/* sleepers COUNT SECONDS: that many threads sleep beside a team that works. */
#include <pthread.h>
#include <unistd.h>

#include "truth.h"

#define STACK_BYTES (64 << 10)

static void *sleep_for_good(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    pthread_attr_t small_stack;
    pthread_t thread;

    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, STACK_BYTES);
    for (int i = 0; i < (int)truth_argument(argc, argv, 1, 1000); i++) {
        if (pthread_create(&thread, &small_stack, sleep_for_good, NULL))
            return 1;
    }
#pragma omp parallel
    BURN(truth_argument(argc, argv, 2, 1));
    return 0;
}
