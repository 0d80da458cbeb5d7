/*
 * Under the perf sampler, a worker's sample can be from another region than its opener's. But over
 * time it is in each region for as long as its opener is. So a wait that does not show its region
 * goes to one in which the worker has had less time so far.
 */
#include "openmp/snapshot/attribution.h"

/* Presence is a running mean over about this many ticks, with this value for "always". */
#define PRESENCE_TICKS 8
#define ALWAYS_PRESENT 256

static struct region_balance *balance_for(struct thread_memory *memory, uint32_t region)
{
    struct region_balance *least = memory->balances;

    for (uint32_t i = 0; i < memory->balance_count; i++) {
        if (memory->balances[i].region == region)
            return &memory->balances[i];
        if (ABS(memory->balances[i].ticks) < ABS(least->ticks))
            least = &memory->balances[i];
    }
    if (memory->balance_count < G_N_ELEMENTS(memory->balances))
        least = &memory->balances[memory->balance_count++];
    *least = (struct region_balance){.region = region};
    return least;
}

bool keeps_balances(const struct attribution *attribution, const struct thread_view *worker,
                    const struct thread_view *opener)
{
    return attribution->is_out_of_step && !opener->memory->is_worker && !worker->memory->level &&
           !opener->shape->hides_fork &&
           (!opener->shape->opened_count ||
            (opener->shape->opened_count == 1 && opener->opened->region != UNNAMED_REGION));
}

static uint32_t open_region(const struct thread_view *opener)
{
    return opener->shape->opened_count ? opener->opened->region : 0;
}

void balance_owe(struct thread_view *worker, const struct thread_view *opener)
{
    struct region_balance *open = balance_for(worker->memory, open_region(opener));

    open->ticks++;
    open->presence -= open->presence / PRESENCE_TICKS;
    open->is_solo = opener->shape->opened_count && !can_join(worker, opener->opened);
}

const struct region_balance *balance_most_owed(const struct thread_view *worker,
                                               const struct thread_view *opener)
{
    struct thread_memory *memory = worker->memory;
    bool is_in_team = worker->shape->worker == WORKER_JOINING;
    const struct region_balance *most = NULL;

    if (worker->shape->worker == WORKER_DOCKED && balance_for(memory, 0)->ticks > 0)
        return balance_for(memory, 0);
    for (uint32_t i = 0; i < memory->balance_count; i++) {
        const struct region_balance *balance = &memory->balances[i];

        if (is_in_team && (!balance->region || balance->is_solo))
            continue;
        if (balance->region == open_region(opener) && balance->ticks > 0)
            return balance;
        if (!most || balance->ticks > most->ticks)
            most = balance;
    }
    return most;
}

/* Where a task's code lies, or else 0. */
static uint32_t function_of_task(const struct profile *profile, const struct shape *shape)
{
    for (uint32_t i = 0; i < shape->frame_count; i++) {
        if (profile_frame(profile, shape->frames[i])->kind == FRAME_TASK)
            return profile_frame(profile, shape->frames[i])->function;
    }
    return 0;
}

uint32_t balance_region_of_code(const struct profile *profile, const struct thread_view *worker,
                                const struct thread_view *opener)
{
    const struct thread_memory *memory = worker->memory;
    uint32_t function = function_of_task(profile, worker->shape);
    uint32_t open = open_region(opener);

    if (!function)
        return worker->shape->jumping_region ?: open;
    if (open && profile_frame(profile, open)->function == function)
        return open;
    for (uint32_t i = 0; i < memory->balance_count; i++) {
        if (profile_frame(profile, memory->balances[i].region)->function == function)
            return memory->balances[i].region;
    }
    return open;
}

void balance_pay(struct thread_view *worker, struct thread_view *opener, uint32_t region)
{
    struct region_balance *paid = balance_for(worker->memory, region);

    paid->ticks--;
    if (worker->joined)
        paid->presence = MIN(paid->presence + ALWAYS_PRESENT / PRESENCE_TICKS, 2 * ALWAYS_PRESENT);
    worker->awaits_serial_code = !region;
    if (opener->shape->opened_count && worker->joined != opener->opened &&
        balance_for(worker->memory, open_region(opener))->presence > ALWAYS_PRESENT / 4)
        opener->opened->members_elsewhere++;
}
