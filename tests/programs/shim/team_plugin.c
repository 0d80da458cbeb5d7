/* A library with a runtime of its own, whose constructor runs a team while the loader is locked. */
#include <omp.h>

static int numbers_at_load;

/* A team's thread numbers add up to 3 only if all its calls go to one runtime. */
int add_thread_numbers(void)
{
    omp_lock_t lock;
    int sum = 0;

    omp_init_lock(&lock);
#pragma omp parallel num_threads(3)
    {
#pragma omp critical
        {
            omp_set_lock(&lock);
            sum += omp_get_thread_num();
            omp_unset_lock(&lock);
        }
    }
    omp_destroy_lock(&lock);
    return numbers_at_load + sum;
}

__attribute__((constructor)) static void at_load(void)
{
    numbers_at_load = add_thread_numbers();
}
