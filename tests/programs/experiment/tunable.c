/*
 * A stand-in for a program that depends on its settings. Passive waiting and a schedule other than
 * guided each cost it a long sleep, and with one thread it crashes at once.
 */
#include <omp.h>

#include "truth.h"

#define PENALTY 0.06

static bool is_set(const char *name, const char *value)
{
    const char *found = getenv(name);

    return found && strcmp(found, value) == 0;
}

int main(void)
{
    if (omp_get_max_threads() == 1)
        abort();
#pragma omp parallel for schedule(runtime)
    for (int i = 0; i < 2; i++)
        truth_sleep(PENALTY / 3);
    truth_sleep(PENALTY * is_set("OMP_WAIT_POLICY", "passive"));
    truth_sleep(PENALTY * !is_set("OMP_SCHEDULE", "guided"));
    return 0;
}
