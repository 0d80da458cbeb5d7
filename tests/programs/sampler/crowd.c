/* crowd THREADS SECONDS: has that many threads alive at once, all asleep, for that long. */
#include <pthread.h>
#include <unistd.h>

#include "truth.h"

#define STACK_BYTES (64 * 1024UL)

static NOINLINE void *doze(void *unused)
{
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    double start = truth_now();
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    for (int count = 1; count < (int)truth_argument(argc, argv, 1, 2); count++) {
        if (pthread_create(&thread, &attributes, doze, NULL))
            return 1;
    }
    truth_sleep(truth_argument(argc, argv, 2, 1));
    truth_add("all", truth_now() - start);
    truth_print();
    return 0;
}
