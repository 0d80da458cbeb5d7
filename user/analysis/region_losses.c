#include "analysis/region_losses.h"

#include <math.h>

#include "analysis/place.h"

/* A region that loses less than this part of its own time is as good as regions get. */
#define TOLERATED_SHARE 0.1
/* Where overhead is this part of a region, barriers are so close that most waits are jitter. */
#define FINE_GRAINED_SHARE 0.15
/* A woken thread takes up to this many times longer to get a CPU than the calls around it take. */
#define WAKE_UP_FACTOR 5

/* All in wall time. */
struct ledger {
    uint64_t wall_ns;
    uint64_t runtime_ns; /* in the runtime, or waiting for a thread that is */
    uint64_t stalled_ns; /* everyone waits, or workers have yet to join the team */
    uint64_t uneven_ns;  /* waiting for a thread that works */
    uint64_t small_team_ns;
    double late_ns; /* waiting still to come, for threads that were held up */
    uint64_t work_ns;
    uint64_t task_work_ns;
    struct tally *stragglers;
};

struct accounts {
    const struct findings *findings;
    struct profile *profile;
    GHashTable *rows; /* region -> index in the summary's regions, plus one */
    struct ledger *ledgers;
    uint64_t serial_runtime_ns; /* forking and joining, just outside the region */
    uint64_t runnable_ns;       /* thread time of waiters that want a CPU */
    uint64_t switching_ns;      /* thread time spent waking and going to sleep */
};

static struct ledger *ledger_of(const struct accounts *accounts, uint32_t region)
{
    guint row = GPOINTER_TO_UINT(g_hash_table_lookup(accounts->rows, GUINT_TO_POINTER(region)));

    return row ? &accounts->ledgers[row - 1] : NULL;
}

static const struct region_summary *region_at(const struct accounts *accounts, size_t row)
{
    return &g_array_index(accounts->findings->summary->regions, struct region_summary, row);
}

static bool is_held_up(enum state state)
{
    return state == STATE_BLOCKED || state == STATE_PREEMPTED || state == STATE_LOCK;
}

static bool is_in_task(const struct profile *profile, uint32_t stack)
{
    for (; stack; stack = profile_stack(profile, stack)->parent) {
        if (profile_frame(profile, profile_stack(profile, stack)->frame)->kind == FRAME_TASK)
            return true;
    }
    return false;
}

static void enter_time(struct accounts *accounts, const struct total *total, bool claimed)
{
    const struct context *context = profile_context(accounts->profile, total->context);
    struct ledger *ledger = ledger_of(accounts, context->region);
    uint64_t wall_ns = findings_wall_ns(accounts->findings, total);

    if (!ledger)
        return;
    if (is_held_up(context->state))
        ledger->late_ns += (double)wall_ns * (MAX(context->team_size, 1) - 1);
    if (context->state == STATE_RUNTIME && !claimed)
        ledger->runtime_ns += wall_ns;
    if (context->state == STATE_WORK) {
        ledger->work_ns += wall_ns;
        ledger->task_work_ns += is_in_task(accounts->profile, context->stack) ? wall_ns : 0;
    }
}

/* An idle worker whose culprit is in a region was left out of the team, or is slow to wake. */
static void enter_idle_blame(struct accounts *accounts, const struct context *context,
                             uint64_t wall_ns)
{
    struct ledger *ledger = ledger_of(accounts, place_region(accounts->profile, context->stack));

    if (!ledger || is_held_up(context->cause_state))
        return;
    if (region_at(accounts, ledger - accounts->ledgers)->team_size > context->team_size - 0.5)
        ledger->stalled_ns += wall_ns;
    else if (context->cause_state == STATE_WORK && !(context->flags & CONTEXT_IN_KERNEL))
        ledger->small_team_ns += wall_ns;
}

static void enter_blame(struct accounts *accounts, const struct total *total, bool claimed)
{
    const struct context *context = profile_context(accounts->profile, total->context);
    struct ledger *ledger = ledger_of(accounts, context->region);
    uint64_t wall_ns = findings_wall_ns(accounts->findings, total);
    bool attributed = !(context->flags & CONTEXT_UNATTRIBUTED);

    if (context->state == STATE_IDLE && !claimed)
        enter_idle_blame(accounts, context, wall_ns);
    if (!ledger || context->state == STATE_IDLE || context->state == STATE_LOCK)
        return;
    if (attributed && is_held_up(context->cause_state)) {
        ledger->late_ns -= (double)wall_ns;
    } else if (claimed) {
        return;
    } else if (!attributed) {
        ledger->stalled_ns += wall_ns;
    } else if (context->cause_state == STATE_RUNTIME) {
        ledger->runtime_ns += wall_ns;
    } else {
        ledger->uneven_ns += wall_ns;
        tally_add(ledger->stragglers, place_culprit(accounts->profile, context->stack), wall_ns);
    }
}

static void enter_scheduling(struct accounts *accounts, const struct total *total)
{
    static const char *const spinning[] = {"sched_yield", NULL};
    const struct context *context = profile_context(accounts->profile, total->context);

    if (context->state == STATE_LOCK ||
        !(state_is_wait(context->state) || context->state == STATE_RUNTIME))
        return;
    if (context->flags & CONTEXT_RUNNABLE)
        accounts->runnable_ns += total->amount;
    else if ((context->flags & CONTEXT_IN_KERNEL) &&
             !place_calls_any(accounts->profile, context->stack, spinning))
        accounts->switching_ns += total->amount;
}

static void enter_totals(struct accounts *accounts)
{
    const struct findings *findings = accounts->findings;

    for (guint i = 0; i < findings->summary->selection->totals->len; i++) {
        const struct total *total = selection_total(findings->summary->selection, i);
        const struct context *context = profile_context(accounts->profile, total->context);

        if (!profile_thread(accounts->profile, total->thread)->openmp)
            continue;
        if (context->measure == MEASURE_TIME) {
            enter_time(accounts, total, findings->claimed[i]);
            enter_scheduling(accounts, total);
        } else if (context->measure == MEASURE_BLAME) {
            enter_blame(accounts, total, findings->claimed[i]);
        } else if (!findings->claimed[i]) {
            accounts->serial_runtime_ns += findings_delay_ns(findings, total, STATE_RUNTIME);
        }
    }
}

/*
 * A waiter that has lost its CPU to another program stalls the team just as a slow wake-up does,
 * and then works while the others wait. This is the wall time that wake-ups cannot explain.
 */
static double noise_ns(const struct accounts *accounts)
{
    double excess = (double)accounts->runnable_ns - WAKE_UP_FACTOR * (double)accounts->switching_ns;

    return MAX(excess, 0) / accounts->findings->summary->concurrency;
}

struct spread {
    double noise;   /* for each nanosecond that a region is stalled */
    double runtime; /* serial runtime time, for each nanosecond of a region's overhead */
};

static struct region_losses settle(const struct ledger *ledger, const struct region_summary *region,
                                   struct spread spread)
{
    double noise = spread.noise * (double)ledger->stalled_ns;
    double stalled = MAX((double)ledger->stalled_ns - noise, 0);
    double overhead = (double)ledger->runtime_ns + stalled;
    double echo = MAX(ledger->late_ns, 0) + MAX(noise - (double)ledger->stalled_ns, 0);
    /* One thread doing more work over the whole run is neither noise nor jitter. */
    double lasting = isnan(region->imbalance)
                         ? 0
                         : (double)ledger->work_ns * region->imbalance / (1 - region->imbalance);
    double steady = MIN(lasting, (double)ledger->uneven_ns);
    double passing = MAX((double)ledger->uneven_ns - echo - steady, 0);
    bool fine_grained = overhead >= FINE_GRAINED_SHARE * (double)ledger->wall_ns;
    struct share straggler = tally_largest(ledger->stragglers);

    return (struct region_losses){
        .region = region,
        .wall_ns = ledger->wall_ns,
        .imbalance_ns = (uint64_t)(steady + (fine_grained ? 0 : passing)),
        .overhead_ns = (uint64_t)(overhead * (1 + spread.runtime) + (fine_grained ? passing : 0)),
        .scheduling_ns = ledger->runtime_ns,
        .small_team_ns = ledger->small_team_ns,
        .straggler = straggler.id,
        .straggler_share = (double)straggler.amount / (double)MAX(ledger->uneven_ns, 1),
        .tasks = ledger->task_work_ns > ledger->work_ns / 4,
    };
}

static struct spread spread_over_regions(const struct accounts *accounts, guint count)
{
    double stalled_ns = 1;
    double runtime_ns = 0;

    for (guint row = 0; row < count; row++) {
        stalled_ns += (double)accounts->ledgers[row].stalled_ns;
        runtime_ns += (double)accounts->ledgers[row].runtime_ns;
    }
    /* More than the regions' own overhead is not forking: it is the runtime starting up. */
    return (struct spread){
        .noise = noise_ns(accounts) / stalled_ns,
        .runtime = MIN((double)accounts->serial_runtime_ns / (stalled_ns + runtime_ns), 1),
    };
}

GArray *region_losses_new(const struct findings *findings)
{
    guint count = findings->summary->regions->len;
    GArray *losses = g_array_new(FALSE, FALSE, sizeof(struct region_losses));
    g_autoptr(GHashTable) rows = g_hash_table_new(NULL, NULL);
    g_autofree struct ledger *ledgers = g_new0(struct ledger, count + 1);
    struct accounts accounts = {findings, findings->profile, rows, ledgers, 0, 0, 0};

    for (guint row = 0; row < count; row++) {
        const struct region_summary *region = region_at(&accounts, row);

        g_hash_table_insert(rows, GUINT_TO_POINTER(region->region), GUINT_TO_POINTER(row + 1));
        ledgers[row].wall_ns = region->wall_ns * region->concurrency / findings->summary->concurrency;
        ledgers[row].stragglers = tally_new();
    }
    enter_totals(&accounts);

    struct spread spread = spread_over_regions(&accounts, count);
    for (guint row = 0; row < count; row++) {
        struct region_losses settled = settle(&ledgers[row], region_at(&accounts, row), spread);

        g_array_append_val(losses, settled);
        tally_free(ledgers[row].stragglers);
    }
    return losses;
}

void region_losses_report(struct findings *findings, const char *kind, loss_getter *loss_of,
                          loss_describer *describe)
{
    g_autoptr(GArray) regions = region_losses_new(findings);
    const struct region_losses *worst_small = NULL;
    uint64_t small_ns = 0;
    unsigned small_count = 0;

    for (guint i = 0; i < regions->len; i++) {
        const struct region_losses *losses = &g_array_index(regions, struct region_losses, i);
        uint64_t loss_ns = loss_of(losses);

        if ((double)loss_ns <= TOLERATED_SHARE * (double)losses->wall_ns)
            continue;
        if (loss_ns >= findings_threshold_ns(findings)) {
            g_autofree char *text = describe(findings, losses);

            findings_add(findings, kind, losses->region->region, loss_ns, "%s", text);
            continue;
        }
        small_ns += loss_ns;
        small_count++;
        if (!worst_small || loss_ns > loss_of(worst_small))
            worst_small = losses;
    }
    if (worst_small && small_ns >= findings_threshold_ns(findings)) {
        g_autofree char *text = describe(findings, worst_small);

        findings_add(findings, kind, worst_small->region->region, small_ns,
                     "The gain is that of %u regions together, of which this is the worst. %s",
                     small_count, text);
    }
}
