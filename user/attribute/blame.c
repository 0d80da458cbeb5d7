/*
 * Charges each waiter's period to the threads that it is waiting for. A lock's holder is known
 * (directed blame); otherwise the teammates that are not waiting share it (undirected blame).
 */
#include "attribute/attribution.h"

/* Threads that wait alike, and so for the same culprits. */
struct wait {
    const struct thread_view *waiter;
    uint64_t amount;
};

static bool wait_alike(const struct thread_view *one, const struct thread_view *other)
{
    return one->state == other->state && one->team == other->team &&
           one->primary == other->primary && one->lock == other->lock &&
           one->holder == other->holder;
}

static void add_waiter(struct attribution *attribution, const struct thread_view *waiter)
{
    for (guint i = attribution->waits->len; i-- > 0;) {
        struct wait *wait = &g_array_index(attribution->waits, struct wait, i);

        if (wait_alike(wait->waiter, waiter)) {
            wait->amount += attribution->period_ns;
            return;
        }
    }
    g_array_append_vals(attribution->waits, &(struct wait){waiter, attribution->period_ns}, 1);
}

static bool is_within(const struct team *inner, const struct team *outer)
{
    while (inner && inner != outer)
        inner = team_parent(inner);
    return inner;
}

static bool is_culprit(const struct thread_view *thread, const struct thread_view *waiter)
{
    const struct table_lock *held;

    if (waiter->holder)
        return thread == waiter->holder ||
               (waiter->awaited.kind == TABLE_LOCK_RWLOCK && holds_lock(thread, waiter, &held));
    if (state_is_wait(thread->state))
        return false;
    if (waiter->team)
        return is_within(thread->team, waiter->team);
    if (waiter->state == STATE_IDLE)
        return thread->primary == waiter->primary;
    /* With no team to go by, threads that merely sleep, as in a join, are left out. */
    return thread->state != STATE_BLOCKED;
}

static uint32_t lock_site(const struct attribution *attribution, const struct thread_view *culprit,
                          const struct thread_view *waiter)
{
    const struct table_lock *held = NULL;

    if (!waiter->holder || !holds_lock(culprit, waiter, &held) || !held)
        return 0;
    return attribution->locks.locate(attribution->locks.data, culprit, held);
}

static struct context blame_context(const struct attribution *attribution,
                                    const struct thread_view *waiter)
{
    struct context context = *profile_context(attribution->profile, waiter->context);

    context.measure = MEASURE_BLAME;
    context.flags &= CONTEXT_INFERRED;
    return context;
}

static void blame_no_one(struct attribution *attribution, const struct wait *wait)
{
    struct profile *profile = attribution->profile;
    struct context context = blame_context(attribution, wait->waiter);

    context.stack =
        profile_intern_stack(profile, 0, profile_intern_marker(profile, "[unattributed]"));
    context.flags |= CONTEXT_UNATTRIBUTED;
    for (size_t i = 0; i < attribution->count; i++) {
        if (wait_alike(&attribution->views[i], wait->waiter))
            charge(attribution, &attribution->views[i], &context, attribution->period_ns);
    }
}

static void share_out(struct attribution *attribution, const struct wait *wait)
{
    GPtrArray *culprits = attribution->culprits;
    struct context context = blame_context(attribution, wait->waiter);
    uint8_t inferred = context.flags;

    g_ptr_array_set_size(culprits, 0);
    for (size_t i = 0; i < attribution->count; i++) {
        if (is_culprit(&attribution->views[i], wait->waiter))
            g_ptr_array_add(culprits, &attribution->views[i]);
    }
    if (culprits->len == 0)
        blame_no_one(attribution, wait);
    for (guint i = 0; i < culprits->len; i++) {
        const struct thread_view *culprit = culprits->pdata[i];

        context.stack = culprit->stack;
        context.lock_site = lock_site(attribution, culprit, wait->waiter);
        context.cause_state = culprit->state;
        context.flags = inferred | culprit->cpu_flags;
        charge(attribution, culprit, &context,
               wait->amount / culprits->len + (i < wait->amount % culprits->len));
    }
}

void charge_blame(struct attribution *attribution)
{
    if (!attribution->waits)
        attribution->waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    g_array_set_size(attribution->waits, 0);
    for (size_t i = 0; i < attribution->count; i++) {
        if (state_is_wait(attribution->views[i].state))
            add_waiter(attribution, &attribution->views[i]);
    }
    for (guint i = 0; i < attribution->waits->len; i++)
        share_out(attribution, &g_array_index(attribution->waits, struct wait, i));
}
