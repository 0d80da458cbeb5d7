/* Usage: locked_memory MIB BEFORE AFTER. Uses so many locks before and after mlockall(). */
#include <pthread.h>
#include <sys/mman.h>

#include "truth.h"

static void use_locks(size_t count)
{
    pthread_mutex_t *locks = calloc(count + 1, sizeof(*locks));

    for (size_t i = 0; i < count; i++) {
        pthread_mutex_lock(&locks[i]);
        pthread_mutex_unlock(&locks[i]);
    }
}

int main(int argc, char **argv)
{
    size_t size = (size_t)(truth_argument(argc, argv, 1, 1) * (1 << 20));

    if (mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
        return 2;
    use_locks((size_t)truth_argument(argc, argv, 2, 0));
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0)
        return 1;
    use_locks((size_t)truth_argument(argc, argv, 3, 0));
    return 0;
}
