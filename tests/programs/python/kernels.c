/* What timed_script.py calls through ctypes, which releases the GIL for each call. */
#include <omp.h>

#include "truth.h"

int PyGILState_Ensure(void);
void PyGILState_Release(int state);

void spread(double seconds)
{
#pragma omp parallel /* the even region */
    BURN(seconds);
}

/* Stripping leaves it no name. */
static NOINLINE void share_badly(double seconds)
{
#pragma omp parallel
    BURN(omp_get_thread_num() ? seconds : 0);
}

void lopsided(double seconds)
{
    share_badly(seconds);
}

void call_back(void (*function)(void))
{
    function();
    KEEP_FRAME();
}

static NOINLINE void use_objects(void)
{
    BURN(0.001);
}

/* As a Cython prange with `with gil` in it. Returns how long its threads waited. */
double take_gil_often(int iterations)
{
    double waited = 0;

#pragma omp parallel for schedule(dynamic) reduction(+ : waited)
    for (int i = 0; i < iterations; i++) {
        double asked = truth_now();
        int state = PyGILState_Ensure();

        waited += truth_now() - asked;
        use_objects();
        PyGILState_Release(state);
    }
    return waited;
}
