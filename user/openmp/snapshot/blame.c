/*
 * Charges each waiter's period to the threads that it is waiting for. A lock's goes to its holder
 * (directed blame); otherwise the teammates that are not waiting share it (undirected blame).
 */
#include "openmp/snapshot/attribution.h"

/* After this many ticks with no holder in sight, a lock is not just changing hands. */
#define MAX_HANDOVER_TICKS 8

struct last_holder {
    uint64_t tick;
    uint32_t thread;
    struct context context;
};

/* Threads that wait alike, and so for the same culprits. */
struct wait {
    struct thread_view *waiter; /* the first */
    uint64_t amount;
};

/* Those of one snapshot. */
struct waits {
    GArray *list;
    GHashTable *positions; /* from a waiter to its wait's position in the list, plus one */
    GPtrArray *suspects;   /* the views that do not wait, and those of other pools */
    GPtrArray *culprits;   /* of one wait */
};

static gboolean wait_alike(const void *left, const void *right)
{
    const struct thread_view *one = left;
    const struct thread_view *other = right;

    return one->state == other->state && one->team == other->team &&
           one->primary == other->primary && one->lock == other->lock &&
           one->holder == other->holder && one->spin == other->spin &&
           !((one->cpu_flags ^ other->cpu_flags) & CONTEXT_STOPPED);
}

static guint hash_waiter(const void *data)
{
    const struct thread_view *waiter = data;

    return g_direct_hash(waiter->team ?: (void *)waiter->primary) + waiter->lock;
}

static struct waits *waits_new(void)
{
    struct waits *waits = g_new(struct waits, 1);

    *waits = (struct waits){g_array_new(FALSE, FALSE, sizeof(struct wait)),
                            g_hash_table_new(hash_waiter, wait_alike), g_ptr_array_new(),
                            g_ptr_array_new()};
    return waits;
}

void waits_free(struct waits *waits)
{
    if (!waits)
        return;
    g_array_unref(waits->list);
    g_hash_table_unref(waits->positions);
    g_ptr_array_unref(waits->suspects);
    g_ptr_array_unref(waits->culprits);
    g_free(waits);
}

static void add_waiter(struct attribution *attribution, struct thread_view *waiter)
{
    struct waits *waits = attribution->waits;
    guint position = waits->list->len;

    if (position &&
        !wait_alike(g_array_index(waits->list, struct wait, position - 1).waiter, waiter))
        position = GPOINTER_TO_UINT(g_hash_table_lookup(waits->positions, waiter));
    if (!position) {
        waiter->next_waiter = NULL;
        g_array_append_vals(waits->list, &(struct wait){waiter, attribution->period_ns}, 1);
        g_hash_table_insert(waits->positions, waiter, GUINT_TO_POINTER(waits->list->len));
        return;
    }

    struct wait *wait = &g_array_index(waits->list, struct wait, position - 1);
    waiter->next_waiter = wait->waiter->next_waiter;
    wait->waiter->next_waiter = waiter;
    wait->amount += attribution->period_ns;
}

static bool is_within(const struct team *inner, const struct team *outer)
{
    while (inner && inner != outer)
        inner = team_parent(inner);
    return inner;
}

typedef bool culprit_test(const struct thread_view *thread, const struct thread_view *waiter);

static bool is_holder(const struct attribution *attribution, const struct thread_view *thread,
                      const struct thread_view *waiter)
{
    const struct table_lock *held;

    if (waiter->holder)
        return thread == waiter->holder || holds_lock(thread, waiter, &held);
    /* Where a shim lists the holders, there is none. Elsewhere a thread's code may tell. */
    return !slot_shows_lock_wait(waiter->slot) && thread->lock != waiter->lock &&
           attribution->locks.locate(attribution->locks.data, thread, waiter, NULL);
}

/* A thread in MPI holds up its team. Whom it waits for is not seen here: see rank_blame.h. */
static bool waits_for_teammates(const struct thread_view *thread)
{
    return state_is_wait(thread->state) && thread->state != STATE_MPI;
}

static bool is_busy(const struct thread_view *thread)
{
    bool helps_no_one =
        thread->memory->is_helper && !thread->team && thread->shape->leaf == LEAF_RUNTIME;

    return !waits_for_teammates(thread) && !helps_no_one;
}

/* Hidden helpers run the deferred target tasks of every team. */
static bool is_busy_helper(const struct thread_view *thread,
                           const struct thread_view *waiter G_GNUC_UNUSED)
{
    return thread->memory->is_helper && is_busy(thread);
}

static bool is_busy_teammate(const struct thread_view *thread, const struct thread_view *waiter)
{
    if (!is_busy(thread))
        return false;
    if (waiter->team)
        return is_within(thread->team, waiter->team);
    if (waiter->state == STATE_IDLE && !waiter->spin)
        return thread->primary == waiter->primary;
    /* With no team to go by, threads that merely sleep, as in a join, are left out. */
    return thread->state != STATE_BLOCKED;
}

/* A caller spins until its pool is done. In a team, the program's own loop waits for a teammate. */
static bool is_of_awaited_pool(const struct thread_view *thread, const struct thread_view *waiter)
{
    return waiter->state == STATE_LOCK && waiter->spin == SPIN_FLAG && is_of_another_pool(thread) &&
           thread->state != STATE_BLOCKED && thread->shape->pool == waiter->shape->spins_in;
}

static bool is_busy_in_pool(const struct thread_view *thread, const struct thread_view *waiter)
{
    return is_of_awaited_pool(thread, waiter) && is_busy(thread);
}

/* It has been given its job, and has had no CPU to see that. */
static bool is_queued_in_pool(const struct thread_view *thread, const struct thread_view *waiter)
{
    return is_of_awaited_pool(thread, waiter) && thread->cpu_flags & CONTEXT_RUNNABLE;
}

static bool find_culprits(struct attribution *attribution, const struct wait *wait,
                          culprit_test *is_culprit)
{
    struct waits *waits = attribution->waits;

    g_ptr_array_set_size(waits->culprits, 0);
    for (guint i = 0; i < waits->suspects->len; i++) {
        if (is_culprit(waits->suspects->pdata[i], wait->waiter))
            g_ptr_array_add(waits->culprits, waits->suspects->pdata[i]);
    }
    return waits->culprits->len > 0;
}

static bool find_holders(struct attribution *attribution, const struct thread_view *waiter)
{
    GPtrArray *holders = attribution->waits->culprits;

    g_ptr_array_set_size(holders, 0);
    if (waiter->holder && waiter->awaited.kind != TABLE_LOCK_RWLOCK) {
        g_ptr_array_add(holders, (void *)waiter->holder);
        return true;
    }
    for (size_t i = 0; i < attribution->count; i++) {
        if (is_holder(attribution, &attribution->views[i], waiter))
            g_ptr_array_add(holders, &attribution->views[i]);
    }
    return holders->len > 0;
}

static struct context blame_context(const struct attribution *attribution,
                                    const struct thread_view *waiter)
{
    struct context context = *profile_context(attribution->profile, waiter->context);

    context.measure = MEASURE_BLAME;
    context.flags &= CONTEXT_INFERRED | CONTEXT_STOPPED;
    return context;
}

static void charge_unattributed(struct attribution *attribution, const struct thread_view *waiter)
{
    struct profile *profile = attribution->profile;
    struct context context = blame_context(attribution, waiter);

    context.stack =
        profile_intern_stack(profile, 0, profile_intern_marker(profile, "[unattributed]"));
    context.flags |= CONTEXT_UNATTRIBUTED;
    charge(attribution, waiter, &context, attribution->period_ns);
}

static void blame_no_one(struct attribution *attribution, const struct wait *wait)
{
    for (const struct thread_view *view = wait->waiter; view; view = view->next_waiter)
        charge_unattributed(attribution, view);
}

static void note_holder(struct attribution *attribution, const struct thread_view *holder,
                        const struct thread_view *waiter, struct context *context)
{
    struct last_holder *last = g_new(struct last_holder, 1);
    const struct table_lock *held;

    holds_lock(holder, waiter, &held);
    context->lock_site = attribution->locks.locate(attribution->locks.data, holder, waiter, held);
    *last = (struct last_holder){attribution->tick, holder->thread, *context};
    g_hash_table_insert(attribution->last_holder_of_lock, GUINT_TO_POINTER(waiter->lock), last);
}

static void share_out(struct attribution *attribution, const struct wait *wait, bool are_holders)
{
    const GPtrArray *culprits = attribution->waits->culprits;
    struct context context = blame_context(attribution, wait->waiter);
    uint8_t waiters_flags = context.flags;

    for (guint i = 0; i < culprits->len; i++) {
        const struct thread_view *culprit = culprits->pdata[i];

        context.stack = culprit->stack;
        context.construct = culprit->construct;
        context.cause_state = culprit->state;
        context.flags = waiters_flags | culprit->cpu_flags;
        if (are_holders)
            note_holder(attribution, culprit, wait->waiter, &context);
        add_charge(attribution, culprit->thread,
                   intern_context(attribution, &context, &culprit->shape->blame),
                   wait->amount / culprits->len + (i < wait->amount % culprits->len));
    }
}

/* A lock is free while its next holder wakes up. That delay is the doing of the last one. */
static bool blame_last_holder(struct attribution *attribution, const struct wait *wait)
{
    const struct last_holder *last =
        g_hash_table_lookup(attribution->last_holder_of_lock, GUINT_TO_POINTER(wait->waiter->lock));
    struct context context = blame_context(attribution, wait->waiter);
    /* The holders of libc's locks are seldom caught in the act. */
    bool may_be_long_ago = attribution->is_out_of_step ||
                           wait->waiter->cpu_flags & CONTEXT_RUNNABLE ||
                           wait->waiter->shape->libc_call;

    /* Out of step, only a holder of the GIL that interprets is ever seen. */
    if (wait->waiter->shape->awaits_gil && attribution->is_out_of_step)
        return false;
    if (!last || (attribution->tick - last->tick > MAX_HANDOVER_TICKS && !may_be_long_ago))
        return false;
    context.stack = last->context.stack;
    context.construct = last->context.construct;
    context.lock_site = last->context.lock_site;
    context.cause_state = last->context.cause_state;
    context.flags |= last->context.flags;
    add_charge(attribution, last->thread, profile_intern_context(attribution->profile, &context),
               wait->amount);
    return true;
}

static bool find_busy_threads(struct attribution *attribution, const struct wait *wait)
{
    const struct thread_view *waiter = wait->waiter;
    bool pool_is_first = !waiter->team || module_is_library(waiter->shape->spins_in);

    if (!waiter->spin)
        return find_culprits(attribution, wait, is_busy_teammate) ||
               find_culprits(attribution, wait, is_busy_helper);
    return (pool_is_first && find_culprits(attribution, wait, is_busy_in_pool)) ||
           find_culprits(attribution, wait, is_busy_teammate) ||
           find_culprits(attribution, wait, is_busy_in_pool) ||
           find_culprits(attribution, wait, is_queued_in_pool);
}

static bool blame_sample(struct attribution *attribution, const struct thread_view *waiter,
                         const struct culprit_sample *culprit)
{
    struct context context = blame_context(attribution, waiter);

    if (!culprit || !culprit->stack)
        return false;
    context.stack = culprit->stack;
    context.construct = culprit->construct;
    context.cause_state = culprit->state;
    context.flags |= culprit->cpu_flags;
    add_charge(attribution, culprit->thread, profile_intern_context(attribution->profile, &context),
               attribution->period_ns);
    return true;
}

static void learn_totals(struct attribution *attribution)
{
    attribution->helper_is_busy = false;
    for (size_t i = 0; i < attribution->count; i++) {
        const struct thread_view *view = &attribution->views[i];

        attribution->helper_is_busy |= view->memory->is_helper && is_busy(view);
        for (struct team *team = view->team; team && is_busy(view); team = team_parent(team)) {
            team->busy_members++;
            team->is_stalled |= view->state == STATE_PREEMPTED;
        }
    }
    for (size_t i = 0; i < attribution->count; i++) {
        const struct thread_view *view = &attribution->views[i];

        if (view->team) {
            attribution->excess = attribution->excess ?: excess_work_new(attribution->profile);
            excess_work_add(attribution->excess, view);
        } else if (view->memory->is_primary && is_busy(view)) {
            attribution->last_serial = culprit_sample_of(view);
        }
    }
}

/* For samples that are out of step. Returns false to leave the wait to the snapshot. */
static bool blame_by_totals(struct attribution *attribution, const struct thread_view *waiter)
{
    if (waiter->state == STATE_IDLE)
        return waiter->awaits_serial_code &&
               blame_sample(attribution, waiter, &attribution->last_serial);
    if (!waiter->team || waiter->state == STATE_LOCK)
        return false;

    bool is_explained = excess_work_explain(attribution->excess, waiter);
    bool is_long = excess_work_has_long_waits(attribution->excess, waiter);

    if (is_long && (waiter->team->busy_members || attribution->helper_is_busy))
        return false;
    /* At the end of a long wait, the teammate's sample can be from after its work. */
    if (!(is_explained || (is_long && excess_work_has_just_ended(attribution->excess, waiter))) ||
        !blame_sample(attribution, waiter, excess_work_blame(attribution->excess, waiter)))
        charge_unattributed(attribution, waiter);
    return true;
}

static void blame(struct attribution *attribution, const struct wait *wait)
{
    bool is_for_lock = wait->waiter->state == STATE_LOCK;

    if (is_for_lock && find_holders(attribution, wait->waiter))
        share_out(attribution, wait, true);
    else if (is_for_lock && blame_last_holder(attribution, wait))
        return;
    else if (find_busy_threads(attribution, wait))
        share_out(attribution, wait, false);
    else
        blame_no_one(attribution, wait);
}

void charge_blame(struct attribution *attribution)
{
    struct waits *waits = attribution->waits = attribution->waits ?: waits_new();

    g_array_set_size(waits->list, 0);
    g_hash_table_remove_all(waits->positions);
    g_ptr_array_set_size(waits->suspects, 0);
    if (attribution->is_out_of_step)
        learn_totals(attribution);
    for (size_t i = 0; i < attribution->count; i++) {
        struct thread_view *view = &attribution->views[i];

        if (!waits_for_teammates(view) || is_of_another_pool(view))
            g_ptr_array_add(waits->suspects, view);
        if (waits_for_teammates(view) &&
            !(attribution->is_out_of_step && blame_by_totals(attribution, view)))
            add_waiter(attribution, view);
    }
    for (guint i = 0; i < waits->list->len; i++)
        blame(attribution, &g_array_index(waits->list, struct wait, i));
}
