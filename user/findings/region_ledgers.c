#include "findings/region_ledgers.h"

#include "profile/place.h"
#include "query/conditions.h"

/* One total, on its way into the ledgers. */
struct ledger_input {
    const struct summary *summary;
    const struct context *context;
    double wall_ns;
    bool claimed;
    double stolen_share; /* of its thread's time on a CPU */
};

static struct region_ledger *ledger_of(const struct region_ledgers *ledgers,
                                       const struct summary *summary, uint32_t region)
{
    const struct region_summary *row = summary_region(summary, region);

    return row ? &ledgers->rows[row - (const struct region_summary *)summary->regions->data] : NULL;
}

static bool is_held_up(enum state state)
{
    return state == STATE_BLOCKED || state == STATE_PREEMPTED || state == STATE_LOCK;
}

static void enter_time(struct region_ledger *ledger, const struct ledger_input *entry)
{
    enum state state = entry->context->state;

    if (is_held_up(state))
        ledger->echo_ns += entry->wall_ns * (ledger->team_size - 1);
    if (state == STATE_PREEMPTED)
        ledger->preempted_ns += entry->wall_ns;
    if (state == STATE_RUNTIME && !entry->claimed)
        ledger->runtime_ns += entry->wall_ns;
    if (state == STATE_WORK) {
        ledger->work_ns += entry->wall_ns;
        ledger->stolen_ns += entry->stolen_share * entry->wall_ns;
        ledger->most_stolen = MAX(ledger->most_stolen, entry->stolen_share);
        if (place_is_in_task(entry->summary->profile, entry->context->stack))
            ledger->task_work_ns += entry->wall_ns;
    }
}

static void enter_wait(struct region_ledger *ledger, const struct ledger_input *entry)
{
    const struct context *context = entry->context;
    bool attributed = !(context->flags & CONTEXT_UNATTRIBUTED);

    if (attributed && is_held_up(context->cause_state)) {
        ledger->echo_ns -= entry->wall_ns;
        ledger->preempted_ns += context->cause_state == STATE_PREEMPTED ? entry->wall_ns : 0;
    } else if (entry->claimed) {
        return;
    } else if (!attributed) {
        ledger->stalled_ns += entry->wall_ns;
    } else if (context->cause_state == STATE_RUNTIME) {
        ledger->runtime_ns += entry->wall_ns;
    } else {
        ledger->uneven_ns += entry->wall_ns;
        tally_add(ledger->stragglers, place_culprit(entry->summary->profile, context->stack),
                  (uint64_t)entry->wall_ns);
    }
}

/* Idle time is in no region, but its culprit may be. */
static void enter_idle(struct region_ledgers *ledgers, const struct ledger_input *entry)
{
    const struct context *context = entry->context;
    struct region_ledger *ledger =
        ledger_of(ledgers, entry->summary, place_region(entry->summary->profile, context->stack));

    if (context->flags & CONTEXT_UNATTRIBUTED)
        ledgers->stalled_ns += entry->wall_ns;
    if (!ledger)
        return;

    bool has_room = ledger->team_size >= context->team_size;
    if (context->cause_state == STATE_PREEMPTED && has_room)
        ledger->preempted_ns += entry->wall_ns;
    else if (context->cause_state == STATE_RUNTIME && has_room)
        ledger->stalled_ns += entry->wall_ns;
    else if (context->cause_state == STATE_WORK && !(context->flags & CONTEXT_IN_KERNEL))
        *(has_room ? &ledger->absent_ns : &ledger->left_out_ns) += entry->wall_ns;
}

static void enter_switching(struct region_ledgers *ledgers, const struct ledger_input *entry,
                            uint64_t ns)
{
    static const char *const spinning[] = {"sched_yield", NULL};
    const struct context *context = entry->context;

    if (context->state == STATE_LOCK ||
        !(state_is_wait(context->state) || context->state == STATE_RUNTIME))
        return;

    /* A spinning waiter whose CPU is stolen holds the team up like one that is queued. */
    if (context->flags & CONTEXT_ON_CPU)
        ledgers->runnable_ns += entry->stolen_share * (double)ns / entry->summary->concurrency;

    bool queued = context->flags & CONTEXT_RUNNABLE;
    if (!queued && (!(context->flags & CONTEXT_IN_KERNEL) ||
                    place_calls_any(entry->summary->profile, context->stack, spinning)))
        return;
    *(queued ? &ledgers->runnable_ns : &ledgers->switching_ns) +=
        (double)ns / entry->summary->concurrency;
    ledgers->waking_ns += queued ? 0 : entry->wall_ns;
    ledgers->idle_queued_ns += queued && context->state == STATE_IDLE ? entry->wall_ns : 0;
}

static void enter_total(struct region_ledgers *ledgers, const struct findings *findings,
                        guint index)
{
    const struct total *total = selection_total(findings->summary->selection, index);
    const struct context *context = profile_context(findings->profile, total->context);
    bool is_other_pools = context->state == STATE_IDLE && !context->team_size;

    if (!profile_thread(findings->profile, total->thread)->openmp || context->state == STATE_MPI ||
        context->flags & CONTEXT_OTHER_RANK || is_other_pools)
        return;

    struct region_ledger *ledger = ledger_of(ledgers, findings->summary, context->region);
    struct ledger_input entry = {
        findings->summary, context, (double)findings_wall_ns(findings, total),
        findings->claimed[index],
        thread_stolen_share(profile_thread(findings->profile, total->thread))};
    if (context->measure == MEASURE_TIME) {
        enter_switching(ledgers, &entry, total->amount);
        if (ledger)
            enter_time(ledger, &entry);
    } else if (context->measure == MEASURE_BLAME) {
        if (context->state == STATE_IDLE && !entry.claimed)
            enter_idle(ledgers, &entry);
        else if (ledger && context->state != STATE_LOCK)
            enter_wait(ledger, &entry);
    } else if (context->measure == MEASURE_WALL) {
        if (ledger)
            ledger->wall_ns += entry.wall_ns;
        else if (context->state == STATE_RUNTIME && !entry.claimed)
            ledgers->forking_ns += entry.wall_ns;
        else if (state_is_wait(context->state) && context->team_size > 1)
            ledgers->stalled_ns -= entry.wall_ns; /* a lock keeps the workers idle, not a region */
    }
}

struct region_ledgers *region_ledgers_new(const struct findings *findings)
{
    const struct summary *summary = findings->summary;
    struct region_ledgers *ledgers = g_new0(struct region_ledgers, 1);

    ledgers->count = summary->regions->len;
    ledgers->rows = g_new0(struct region_ledger, ledgers->count + 1);
    for (guint i = 0; i < ledgers->count; i++) {
        ledgers->rows[i].region = &g_array_index(summary->regions, struct region_summary, i);
        ledgers->rows[i].team_size = ledgers->rows[i].region->team_size;
        ledgers->rows[i].stragglers = tally_new();
    }
    for (guint i = 0; i < summary->selection->totals->len; i++)
        enter_total(ledgers, findings, i);
    ledgers->stalled_ns = MAX(ledgers->stalled_ns, 0);
    return ledgers;
}

void region_ledgers_free(struct region_ledgers *ledgers)
{
    if (!ledgers)
        return;
    for (guint i = 0; i < ledgers->count; i++)
        tally_free(ledgers->rows[i].stragglers);
    g_free(ledgers->rows);
    g_free(ledgers);
}
