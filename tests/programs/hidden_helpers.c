/* A deferred target task makes libomp start its hidden helpers, which then sleep for good. */
#include "account.h"

int main(void)
{
#pragma omp target nowait
    BURN(0.001);
#pragma omp taskwait
    WITH_TEAM
#pragma omp parallel
    {
        team_enter(&team);
        WORK(0.4);
    }
    account_print("all");
    return 0;
}
