#include "base/side_thread.h"

#include <signal.h>

int side_thread_start(pthread_t *thread, void *(*run)(void *), void *data)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);

    int result = pthread_create(thread, NULL, run, data);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return result;
}
