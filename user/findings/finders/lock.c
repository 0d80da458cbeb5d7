/* Locks that threads queue for. The change is neither to wait for them nor to take them. */
#include "base/format.h"
#include "findings/activity/lock_groups.h"
#include "findings/finders/finders.h"
#include "findings/finders/schedules.h"
#include "profile/place.h"
#include "query/locks/lock_columns.h"

/* Below this, passing the lock from CPU to CPU costs more than what is done under it. */
#define SHORT_HOLD_NS 1000

/* Thread time, of one lock. */
struct holding {
    uint64_t calls_ns; /* taking and releasing it, without waiting */
    /* Parts of the waiting, by what the holder did. */
    uint64_t asleep_ns;
    uint64_t busy_ns; /* with anything but taking and releasing it */
};

static struct holding holding_of(const struct finder *finder, const struct lock_summary *row)
{
    const struct selection *selection = finder->summary->selection;
    const struct lock_groups *groups = finder->ledger->locks;
    struct holding holding = {0};

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(finder->profile, total->context);
        bool was_free = context->flags & CONTEXT_INFERRED && row->evidence == HOLDERS_RECORDED;

        if (context->measure == MEASURE_TIME && context->state <= STATE_RUNTIME &&
            place_calls_lock(finder->profile, context->stack) &&
            lock_group_awaited_at(groups, context->stack) == lock_group_of(groups, row->id))
            holding.calls_ns += total->amount;
        if (context->measure != MEASURE_BLAME || was_free ||
            lock_group_of(groups, context->lock) != lock_group_of(groups, row->id))
            continue;
        holding.asleep_ns += context->cause_state == STATE_BLOCKED ? total->amount : 0;
        holding.busy_ns += place_calls_lock(finder->profile, context->stack) ? 0 : total->amount;
    }
    return holding;
}

/* The time that the lock was held for useful work, which no team can share. */
static double held_ns(const struct finder *finder, const struct proposal *proposal)
{
    double ns = 0;

    for (guint i = 0; i < proposal->change->len; i++)
        ns += proposal_entry(proposal, finder, i)->indivisible_ns;
    return ns;
}

static bool is_held_briefly(const struct lock_summary *row, struct holding holding)
{
    int64_t mean_hold_ns = lock_value(row, LOCK_COLUMN_MEAN_HOLD, SIDE_BOTH);

    if (mean_hold_ns != UNKNOWN)
        return mean_hold_ns < SHORT_HOLD_NS;
    return holding.calls_ns > lock_wait_ns(row) / 4 || holding.busy_ns < lock_wait_ns(row) / 3;
}

static char *advise_on_ordered(const struct finder *finder, struct proposal *proposal,
                               const struct lock_summary *row)
{
    const struct ledger_key *key = &proposal_main_entry(proposal, finder)->key;
    struct schedule_in_use schedule = schedule_of(finder, key->construct);
    bool is_mostly_held = row->evidence != HOLDERS_RUNNING && !lock_is_inferred(row) &&
                          held_ns(finder, proposal) > proposal->stake_ns / 2;

    if (!schedule.kind || schedule.chunk == 1 || is_mostly_held)
        return g_strdup("Move work out of the ordered section, or collect the results and emit "
                        "them after the loop.");

    g_autofree char *advice = schedule_advise(&schedule, proposal, "static,1");
    proposal->place = key->construct;
    return g_strdup_printf(
        "The loop has %s, so a thread waits until the block before its own is done. %s.",
        schedule.text, advice);
}

static const char *advice_for(const struct lock_summary *row, struct holding holding)
{
    if (row->lock.kind == LOCK_GIL)
        return "Only one thread at a time can use Python's objects. Keep them and `with gil` out "
               "of "
               "parallel loops, move the work into code that releases the GIL, or use processes.";
    if (row->lock.kind == LOCK_LIBC)
        return "All threads share it. Call this less often, or give each thread its own: a "
               "generator (rand_r), a stream, or buffers that it keeps.";
    if (row->lock.kind == LOCK_SPIN_LOOP)
        return "Shorten what they wait for, or give them other work meanwhile.";
    if (row->lock.kind == LOCK_ATOMIC)
        return "No instruction can update this type, so all such updates share one lock. Use a "
               "reduction.";
    if (holding.asleep_ns > lock_wait_ns(row) / 2)
        return "The holder sleeps or does I/O: release the lock first.";
    if (is_held_briefly(row, holding))
        return "It is held briefly but taken often: use a reduction, or let each "
               "thread gather its updates.";
    if (row->lock.kind == LOCK_CRITICAL)
        return "Do less inside it, use a reduction, or give unrelated sections different names.";
    return "Do less while holding it, or split it so that threads mostly take different locks.";
}

static char *describe_holder(const struct profile *profile, const struct lock_summary *row)
{
    if (!row->holders->len)
        return g_strdup("");

    const struct share *holder = &g_array_index(row->holders, struct share, 0);
    const char *running = place_function(profile, g_array_index(row->running, struct share, 0).id);
    g_autofree char *place = place_text(profile, holder->id);
    if (row->evidence == HOLDERS_RUNNING)
        return g_strdup_printf(
            lock_is_inferred(row) ? "; its holder is not known, but the other threads mostly ran %s"
                                  : ", whose holder mostly ran %s",
            running);
    return g_strdup_printf(", %.0f%% of it for a holder that %s it in %s and mostly ran %s",
                           100 * (double)holder->amount / (double)MAX(lock_wait_ns(row), 1),
                           row->evidence == HOLDERS_RECORDED ? "took" : "likely took", place,
                           running);
}

static uint32_t place_of_lock(const struct lock_summary *row)
{
    bool has_site =
        row->holders->len && (row->lock.kind != LOCK_SPIN_LOOP || row->evidence != HOLDERS_RUNNING);

    return g_array_index(has_site ? row->holders : row->waiters, struct share, 0).id;
}

static void submit_awaited(struct finder *finder, struct proposal *proposal,
                           const struct lock_summary *row)
{
    g_autofree char *title = lock_title(finder->profile, &row->lock);
    g_autofree char *holder = describe_holder(finder->profile, row);
    struct holding holding = holding_of(finder, row);

    proposal->place = place_of_lock(row);
    /* Under a brief hold, the time goes to fetching the guarded data, and that looks like work. */
    if (row->lock.kind == LOCK_LIBC ||
        (row->lock.kind != LOCK_ORDERED && row->lock.kind != LOCK_SPIN_LOOP &&
         is_held_briefly(row, holding)))
        proposal->bound = BOUND_AT_LEAST;

    g_autofree char *advice = row->lock.kind == LOCK_ORDERED
                                  ? advise_on_ordered(finder, proposal, row)
                                  : g_strdup(advice_for(row, holding));
    proposal_submit(proposal, finder, "Threads wait %s for %s%s. %s",
                    format_duration(lock_wait_ns(row)).text, title, holder, advice);
}

static const struct lock_summary *awaited_row(const struct finder *finder,
                                              const struct locks_summary *locks, uint32_t group)
{
    for (guint i = 0; group && i < locks->locks->len; i++) {
        const struct lock_summary *row = lock_row(locks->locks, i);

        if (row->waiters && lock_group_of(finder->ledger->locks, row->id) == group)
            return row;
    }
    return NULL;
}

static void submit_unawaited(struct finder *finder, const struct proposal *proposal)
{
    const struct ledger_entry *entry = proposal_main_entry(proposal, finder);

    if (entry->indivisible_ns > 0)
        proposal_submit(proposal, finder,
                        "No thread was seen to wait for this critical section, but it was held for "
                        "%s, and no team "
                        "can be faster than that. Do less inside it, or use a reduction.",
                        format_duration((uint64_t)held_ns(finder, proposal)).text);
    else if (place_tests_lock(finder->profile, entry->key.stack))
        proposal_submit(
            proposal, finder,
            "Threads poll a lock here with omp_test_lock. Hold the lock for less time, or "
            "do other work between the tests. With omp_set_lock, `ompbpf locks` would "
            "show who holds it.");
    else
        proposal_submit(proposal, finder,
                        "This time goes to taking and releasing locks, though threads seldom wait "
                        "for them. Take them "
                        "less often: let each thread gather its updates, or use a reduction.");
}

/* Where no thread waited, the lock is not known, and a function's calls are taken to be for one. */
static uint32_t lock_or_function(const struct finder *finder, const struct ledger_key *key)
{
    return key->subject
               ?: profile_lock_count(finder->profile) +
                      profile_function_of(finder->profile, entry_line(finder, key));
}

static bool is_selected(const struct finder *finder, const struct deadlock_step *step)
{
    return summary_process_of(finder->summary, step->thread)->threads > 0;
}

static void find_deadlock(struct finder *finder)
{
    /* The run would never have ended. */
    g_autoptr(Proposal) proposal = propose_all(finder, CAUSE_DEADLOCK, BOUND_AT_LEAST, entry_line);
    const GArray *steps = profile_deadlock_steps(finder->profile);
    bool is_narrowed =
        finder->summary->selection->some_time || finder->summary->selection->some_regions;

    for (guint i = 0; i < steps->len; i++) {
        const struct deadlock_step *step = &g_array_index(steps, struct deadlock_step, i);

        if (!step->lock || !is_selected(finder, step) || is_narrowed)
            continue;
        proposal->is_urgent = true;
        tally_add(proposal->places, place_of_stack(finder->profile, step->stack),
                  (uint64_t)finder->wall_ns);
    }
    proposal_submit(
        proposal, finder,
        "Threads wait here for locks that will never be released, so they cannot go on. Take the "
        "locks in "
        "one order everywhere, and release each before a barrier or before taking it again.");
}

void find_locks(struct finder *finder)
{
    g_autoptr(GPtrArray) proposals =
        propose_each(finder, CAUSE_LOCK, CAUSE_LOCK, lock_or_function, entry_line);
    g_autoptr(LocksSummary) locks = NULL;

    for (guint i = 0; i < proposals->len; i++) {
        struct proposal *proposal = proposals->pdata[i];

        if (proposal->stake_ns < finder->threshold_ns)
            break;
        locks = locks ?: locks_summarize(finder->summary->selection, LOCKS_GROUPED);

        const struct lock_summary *row =
            awaited_row(finder, locks, proposal_entry(proposal, finder, 0)->key.subject);
        if (row)
            submit_awaited(finder, proposal, row);
        else
            submit_unawaited(finder, proposal);
    }
    find_deadlock(finder);
}
