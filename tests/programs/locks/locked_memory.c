/*
 * Usage: locked_memory MIB_BEFORE MIB_AFTER LOCKS_BEFORE LOCKS_AFTER. Maps so much memory, and uses
 * so many locks, before and after mlockall(). Prints how far it got.
 */
#include <pthread.h>
#include <sys/mman.h>

#include "truth.h"

static void use_locks(double count)
{
    pthread_mutex_t *locks = calloc((size_t)count + 1, sizeof(*locks));

    for (size_t i = 0; i < (size_t)count; i++) {
        pthread_mutex_lock(&locks[i]);
        pthread_mutex_unlock(&locks[i]);
    }
}

/* Whether it is mapped and, without having been touched, resident. */
static const char *state_of(void *memory)
{
    unsigned char resident = 0;

    if (memory == MAP_FAILED)
        return "refused";
    return mincore(memory, 1, &resident) == 0 && resident & 1 ? "locked" : "unlocked";
}

static void *map(double mib)
{
    return mmap(NULL, (size_t)(mib * (1 << 20)) + 1, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

int main(int argc, char **argv)
{
    void *before = map(truth_argument(argc, argv, 1, 0));

    if (before == MAP_FAILED)
        return 1;
    use_locks(truth_argument(argc, argv, 3, 0));
    if (mlockall(MCL_CURRENT | MCL_FUTURE) != 0) {
        printf("%m\n");
        return 0;
    }
    use_locks(truth_argument(argc, argv, 4, 0));

    void *after = map(truth_argument(argc, argv, 2, 0));
    printf("%s, %s\n", state_of(before), state_of(after));
    return 0;
}
