#include "store/migrate.h"

#include "profile/place.h"

/* Format 1 had no state for MPI: a thread in a call worked, slept or was preempted. */
void migrate_context(const struct profile *profile, int format, struct context *context)
{
    uint8_t *state = context->measure == MEASURE_BLAME ? &context->cause_state : &context->state;

    if (format == 1 && !state_is_wait(*state) && place_is_in_mpi_call(profile, context->stack))
        *state = STATE_MPI;
}
