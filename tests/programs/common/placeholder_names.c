/*
 * Every name here is long enough for a test to overwrite in the built file, with bytes that no
 * compiler would accept. The first argument names the threads.
 */
#include <omp.h>
#include <sys/prctl.h>

#include "truth.h"

#line 100 "source_file_placeholder_________________________________________________________.c"
omp_lock_t lock_variable_placeholder_________________________________________________________;

NOINLINE void leaf_function_placeholder_________________________________________________________()
{
    BURN(0.01);
}

NOINLINE void region_function_placeholder_______________________________________________________(
    const char *thread_name, omp_lock_t *lock)
{
#pragma omp parallel
    for (int round = 0; round < 10; round++) {
        prctl(PR_SET_NAME, thread_name);
        omp_set_lock(lock);
        leaf_function_placeholder_________________________________________________________();
        omp_unset_lock(lock);
    }
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    omp_lock_t *lock =
        &lock_variable_placeholder_________________________________________________________;

    omp_init_lock(lock);
    region_function_placeholder_______________________________________________________(
        argc > 1 ? argv[1] : "thread", lock);
    return 0;
}
