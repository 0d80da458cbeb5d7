/* Locks that threads queue for. The gain is that of neither waiting for them nor taking them. */
#include "base/format.h"
#include "findings/finders/finders.h"
#include "profile/place.h"
#include "query/locks/lock_columns.h"

/* Below this, passing the lock from CPU to CPU costs more than what is done under it. */
#define SHORT_HOLD_NS 1000

struct cost {
    const struct lock_summary *row;
    uint64_t waiting_wall_ns;
    uint64_t calls_wall_ns; /* inside lock and unlock, without waiting */
    /* Parts of the waiting. */
    uint64_t holder_asleep_ns;
    uint64_t holder_busy_ns; /* with anything but those calls */
    bool deadlocked;
};

/* Whether a frame below the user's code matches one of the patterns, which end in NULL. */
static bool is_in_call(const struct profile *profile, uint32_t stack, const char *const *patterns)
{
    uint32_t user = place_user_stack(profile, stack);

    for (; user && stack != user; stack = profile_stack(profile, stack)->parent) {
        const char *name = place_function(profile, profile_stack(profile, stack)->frame);

        for (const char *const *pattern = patterns; *pattern; pattern++) {
            if (g_pattern_match_simple(*pattern, name))
                return true;
        }
    }
    return false;
}

static bool is_in_lock_call(const struct profile *profile, uint32_t stack)
{
    static const char *const patterns[] = {"*pthread_*lock*", "*omp_*_lock*",      "__kmpc_*_lock",
                                           "GOMP_critical_*", "__kmpc_*critical*", "GOMP_atomic_*",
                                           "GOMP_ordered_*",  "__kmpc_*ordered",   NULL};

    return is_in_call(profile, stack, patterns);
}

static struct cost *cost_of(const struct findings *findings, GHashTable *costs, uint32_t lock)
{
    if (!lock)
        return NULL;

    uint64_t key = lock_group_key(findings->profile, profile_lock(findings->profile, lock));
    return g_hash_table_lookup(costs, GSIZE_TO_POINTER(key));
}

static void add_blame(const struct profile *profile, struct cost *cost,
                      const struct context *context, uint64_t ns)
{
    /* The lock was free, and changing hands. */
    if (context->flags & CONTEXT_INFERRED && cost->row->evidence == HOLDERS_RECORDED)
        return;
    if (context->cause_state == STATE_BLOCKED)
        cost->holder_asleep_ns += ns;
    if (!is_in_lock_call(profile, context->stack))
        cost->holder_busy_ns += ns;
}

static void add_waiting(struct findings *findings, GHashTable *costs)
{
    const struct selection *selection = findings->summary->selection;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(findings->profile, total->context);
        struct cost *cost = cost_of(findings, costs, context->lock);

        if (!cost || findings->claimed[i])
            continue;
        findings->claimed[i] = true;
        if (context->measure == MEASURE_TIME)
            cost->waiting_wall_ns += findings_wall_ns(findings, total);
        else if (context->measure == MEASURE_BLAME)
            add_blame(findings->profile, cost, context, total->amount);
    }
}

/* A function's lock calls go to the lock that it waits for most. */
static GHashTable *costs_by_function(struct profile *profile, struct cost *list, guint count)
{
    GHashTable *costs = g_hash_table_new(NULL, NULL);

    for (guint i = count; i-- > 0;) {
        const GArray *waiters = list[i].row->waiters;

        for (guint j = 0; waiters && j < waiters->len; j++) {
            uint32_t place = g_array_index(waiters, struct share, j).id;

            g_hash_table_insert(costs, GUINT_TO_POINTER(profile_function_of(profile, place)),
                                &list[i]);
        }
    }
    return costs;
}

/* Moving a lock between CPUs and waking its waiters would else pass for scheduling or kernel work.
 */
static void add_lock_calls(struct findings *findings, struct cost *list, guint count)
{
    const struct selection *selection = findings->summary->selection;
    struct profile *profile = findings->profile;
    g_autoptr(GHashTable) costs = costs_by_function(profile, list, count);

    for (guint i = 0; g_hash_table_size(costs) && i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(profile, total->context);
        uint64_t wall_ns = findings_delay_ns(findings, total, STATE_WORK) +
                           findings_delay_ns(findings, total, STATE_RUNTIME);

        if (findings->claimed[i] || !wall_ns)
            continue;

        uint32_t function = profile_function_of(profile, place_of_stack(profile, context->stack));
        struct cost *cost = g_hash_table_lookup(costs, GUINT_TO_POINTER(function));
        if (cost && is_in_lock_call(profile, context->stack)) {
            cost->calls_wall_ns += wall_ns;
            findings->claimed[i] = true;
        }
    }
}

/* Without a team, the work is shared by those that run or wait; a sleeping holder is one more. */
static uint64_t gain_of(const struct findings *findings, const struct cost *cost)
{
    double wait_ns = (double)lock_wait_ns(cost->row);
    double wall_ns = (double)cost->waiting_wall_ns;

    if (!findings->summary->openmp && wall_ns > 0)
        wall_ns = wait_ns / (wait_ns / wall_ns + (double)cost->holder_asleep_ns / wait_ns);
    return (uint64_t)wall_ns + cost->calls_wall_ns;
}

static bool is_held_briefly(const struct cost *cost)
{
    int64_t mean_hold_ns = lock_value(cost->row, LOCK_COLUMN_MEAN_HOLD, SIDE_BOTH);

    if (mean_hold_ns != UNKNOWN)
        return mean_hold_ns < SHORT_HOLD_NS;
    return cost->calls_wall_ns > cost->waiting_wall_ns / 4 ||
           cost->holder_busy_ns < lock_wait_ns(cost->row) / 3;
}

static const char *advice_for(const struct cost *cost)
{
    const struct lock *lock = &cost->row->lock;

    if (cost->deadlocked)
        return "It is part of a deadlock: take the locks in one order everywhere.";
    if (lock->kind == LOCK_LIBC)
        return "All threads share it. Call this less often, or give each thread its own: a "
               "generator (rand_r), a stream, or buffers that it keeps.";
    if (lock->kind == LOCK_SPIN_LOOP)
        return "Shorten what they wait for, or give them other work meanwhile.";
    if (lock->kind == LOCK_ORDERED)
        return "Move work out of the ordered section, or collect the results and emit them after "
               "the loop.";
    if (lock->kind == LOCK_ATOMIC)
        return "No instruction can update this type, so all such updates share one lock. Use a "
               "reduction.";
    if (cost->holder_asleep_ns > lock_wait_ns(cost->row) / 2)
        return "The holder sleeps or does I/O: release the lock first.";
    if (is_held_briefly(cost))
        return "It is held briefly but taken often: use a reduction or an atomic, or let each "
               "thread gather its updates.";
    if (lock->kind == LOCK_CRITICAL)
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

static void add_finding(struct findings *findings, const struct cost *cost)
{
    const struct lock_summary *row = cost->row;
    bool has_site =
        row->holders->len && (row->lock.kind != LOCK_SPIN_LOOP || row->evidence != HOLDERS_RUNNING);
    const GArray *places = has_site ? row->holders : row->waiters;
    g_autofree char *title = lock_title(findings->profile, &row->lock);
    g_autofree char *holder = describe_holder(findings->profile, row);

    findings_add(findings, "lock", g_array_index(places, struct share, 0).id,
                 gain_of(findings, cost), "Threads wait %s for %s%s. %s",
                 format_duration(lock_wait_ns(row)).text, title, holder, advice_for(cost));
}

/* A thread that polls never waits, and its time in the runtime would pass for scheduling. */
static void find_polling(struct findings *findings)
{
    static const char *const tests[] = {"*omp_test_*lock*", "__kmpc_test_*lock", NULL};
    const struct selection *selection = findings->summary->selection;
    g_autoptr(Tally) places = tally_new();

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        uint32_t stack = profile_context(findings->profile, total->context)->stack;
        uint64_t wall_ns =
            findings_is_open(findings, i) ? findings_delay_ns(findings, total, STATE_RUNTIME) : 0;

        if (wall_ns && is_in_call(findings->profile, stack, tests)) {
            tally_add(places, place_of_stack(findings->profile, stack), wall_ns);
            findings->claimed[i] = true;
        }
    }

    struct share worst = tally_largest(places);
    if (worst.id && worst.amount >= findings_threshold_ns(findings))
        findings_add(findings, "lock", worst.id, worst.amount,
                     "Threads poll a lock here with omp_test_lock. Hold the lock for less time, or "
                     "do other work between the tests. With omp_set_lock, `ompbpf locks` would "
                     "show who holds it.");
}

void find_locks(struct findings *findings)
{
    g_autoptr(LocksSummary) summary = locks_summarize(findings->summary->selection, LOCKS_GROUPED);
    g_autofree struct cost *list = g_new0(struct cost, summary->locks->len);
    g_autoptr(GHashTable) costs = g_hash_table_new(NULL, NULL);
    const GArray *steps = profile_deadlock_steps(findings->profile);

    for (guint i = 0; i < summary->locks->len; i++) {
        list[i].row = lock_row(summary->locks, i);
        g_hash_table_insert(costs,
                            GSIZE_TO_POINTER(lock_group_key(findings->profile, &list[i].row->lock)),
                            &list[i]);
    }
    add_waiting(findings, costs);
    add_lock_calls(findings, list, summary->locks->len);
    for (guint i = 0; i < steps->len; i++) {
        struct cost *cost =
            cost_of(findings, costs, g_array_index(steps, struct deadlock_step, i).lock);

        if (cost)
            cost->deadlocked = true;
    }
    for (guint i = 0; i < summary->locks->len; i++) {
        if (list[i].row->waiters && gain_of(findings, &list[i]) >= findings_threshold_ns(findings))
            add_finding(findings, &list[i]);
    }
    find_polling(findings);
}
