/* Usage: lock_many LIVE SHORT_LIVED. Locks each of those once, and then one more lock twice. */
#include <pthread.h>

#include "truth.h"

static pthread_mutex_t last = PTHREAD_MUTEX_INITIALIZER;

int main(int argc, char **argv)
{
    size_t live = (size_t)truth_argument(argc, argv, 1, 0);
    size_t short_lived = (size_t)truth_argument(argc, argv, 2, 0);
    pthread_mutex_t *locks = calloc(live + 1, sizeof(*locks));

    for (size_t i = 0; i < live; i++)
        pthread_mutex_lock(&locks[i]); /* first uses the live ones */
    for (size_t i = 0; i < live; i++)
        pthread_mutex_unlock(&locks[i]);
    for (size_t i = 0; i < short_lived; i++) {
        pthread_mutex_init(&locks[live], NULL);
        pthread_mutex_lock(&locks[live]);
        pthread_mutex_unlock(&locks[live]);
        pthread_mutex_destroy(&locks[live]);
    }
    for (int i = 0; i < 2; i++) {
        pthread_mutex_lock(&last);
        pthread_mutex_unlock(&last);
    }
    free(locks);
    puts("done");
    return 0;
}
