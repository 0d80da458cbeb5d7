/* Holds a mutex once for 50 ms, says "ready", and then locks it once for each byte of input. */
#include <pthread.h>

#include "truth.h"

static pthread_mutex_t served = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t at_start = PTHREAD_MUTEX_INITIALIZER;

int main(void)
{
    pthread_mutex_lock(&at_start);
    pthread_mutex_lock(&served);
    truth_sleep(0.05);
    pthread_mutex_unlock(&served);
    pthread_mutex_unlock(&at_start);
    truth_ready();
    while (getchar() != EOF) {
        pthread_mutex_lock(&served);
        pthread_mutex_unlock(&served);
    }
    return 0;
}
