#include "findings/region_losses.h"

#include <math.h>

#include "findings/region_ledgers.h"

/* A region that loses less than this part of its own time is as good as regions get. */
#define TOLERATED_SHARE 0.1
/* Where overhead is this part of a region, barriers are so close that most waits are jitter. */
#define FINE_GRAINED_SHARE 0.15
/* In a region this short, the head start of the thread that forks looks like imbalance. */
#define TINY_REGION_NS 25000
/* Threads drift apart by up to this many times what synchronising them costs. */
#define JITTER_FACTOR 2
/* A woken thread takes up to this many times as long to start as the calls that wake it take. */
#define WAKE_UP_FACTOR 3

/* Spreads what belongs to no region in particular, in proportion to their stalls and overhead. */
struct rates {
    double stalled;
    double noise;
    double forking;
    double queued;   /* the part of workers' absence in which they wanted a CPU */
    double spinning; /* the part of the overhead that is not waking and going to sleep */
};

/*
 * A waiter that has lost its CPU to another program stalls the team just as a slow wake-up does,
 * and then works while the others wait. Noise is the part of that which wake-ups cannot explain.
 */
static struct rates rates_of(const struct region_ledgers *ledgers)
{
    double noise_ns = MAX(ledgers->runnable_ns - WAKE_UP_FACTOR * ledgers->switching_ns, 0);
    double stalled_ns = 1;
    double absent_ns = 0;
    double runtime_ns = 0;

    for (guint i = 0; i < ledgers->count; i++) {
        stalled_ns += ledgers->rows[i].stalled_ns;
        absent_ns += ledgers->rows[i].absent_ns;
        runtime_ns += ledgers->rows[i].runtime_ns;
    }
    return (struct rates){
        .stalled = ledgers->stalled_ns / stalled_ns,
        .noise = noise_ns / (stalled_ns + ledgers->stalled_ns + absent_ns),
        .queued = ledgers->idle_queued_ns / MAX(absent_ns, 1),
        .spinning = MAX(1 - WAKE_UP_FACTOR * ledgers->waking_ns /
                                (stalled_ns + ledgers->stalled_ns + runtime_ns),
                        0),
        /* More than the regions' own overhead is not forking: it is the runtime starting up. */
        .forking = MIN(ledgers->forking_ns / (stalled_ns + runtime_ns), 1),
    };
}

/* One thread doing more work over the whole run is neither noise nor jitter. */
static double steady_imbalance_ns(const struct region_ledger *ledger)
{
    double imbalance = ledger->region->imbalance;

    if (isnan(imbalance))
        return 0;

    /* Steal time looks like work, and may all have fallen on the busiest thread. */
    double busiest_ns = ledger->work_ns / (1 - imbalance) * (1 - ledger->most_stolen);
    return CLAMP(busiest_ns - (ledger->work_ns - ledger->stolen_ns), 0, ledger->uneven_ns);
}

static bool runs_tasks(const struct region_ledger *ledger)
{
    return ledger->task_work_ns > ledger->work_ns / 4;
}

/* The part of the unevenness that only reflects the overhead, and would go with it. */
static double jitter_ns(const struct region_ledger *ledger, double steady, double passing,
                        double overhead, struct rates rates)
{
    if (ledger->region->call_ns && ledger->region->call_ns < TINY_REGION_NS)
        return steady + passing;
    if (overhead < FINE_GRAINED_SHARE * (overhead + ledger->work_ns + ledger->uneven_ns))
        return MIN(passing, JITTER_FACTOR * overhead);
    if (runs_tasks(ledger))
        return steady + passing;
    /* Waking up is slow enough to be a large part of a region that is truly uneven. */
    return passing + MIN(steady, JITTER_FACTOR * rates.spinning * overhead);
}

static struct region_losses settle(const struct region_ledger *ledger, struct rates rates)
{
    double stalled = ledger->stalled_ns * (1 + rates.stalled);
    double noise = rates.noise * (stalled + ledger->absent_ns);
    /* Workers with a CPU are late by about as long as forking takes. Others were left out. */
    double late =
        MIN(ledger->absent_ns, rates.queued * ledger->absent_ns +
                                   WAKE_UP_FACTOR * (ledger->runtime_ns + MAX(stalled - noise, 0)));
    double noisy_stall = MIN(noise, stalled + late);
    double overhead = ledger->runtime_ns + stalled + late - noisy_stall;
    double overhead_share = overhead / MAX(overhead + ledger->work_ns + ledger->uneven_ns, 1);

    double steady = steady_imbalance_ns(ledger);
    double echo =
        MAX(ledger->echo_ns, 0) + noise - noisy_stall + ledger->stolen_ns * (ledger->team_size - 1);
    double passing = MAX(ledger->uneven_ns - steady - echo, 0);
    double jitter = jitter_ns(ledger, steady, passing, overhead, rates);
    struct share straggler = tally_largest(ledger->stragglers);

    /* Noise stretches overhead as it does work, and that part goes when the overhead does. */
    overhead += overhead_share * (noisy_stall + ledger->preempted_ns);
    overhead += rates.forking * (ledger->runtime_ns + ledger->stalled_ns);
    return (struct region_losses){
        .region = ledger->region,
        .wall_ns = (uint64_t)ledger->wall_ns,
        .imbalance_ns = (uint64_t)MAX(steady + passing - jitter, 0),
        .overhead_ns = (uint64_t)(overhead + jitter),
        .small_team_ns = (uint64_t)(ledger->left_out_ns + (ledger->absent_ns - late)),
        .straggler = straggler.id,
        .straggler_share = (double)straggler.amount / MAX(ledger->uneven_ns, 1),
        .mostly_scheduling = ledger->runtime_ns > 3 * (stalled + late - noisy_stall),
        .tasks = runs_tasks(ledger),
    };
}

GArray *region_losses_new(const struct findings *findings)
{
    g_autoptr(RegionLedgers) ledgers = region_ledgers_new(findings);
    GArray *losses = g_array_new(FALSE, FALSE, sizeof(struct region_losses));
    struct rates rates = rates_of(ledgers);

    for (guint i = 0; i < ledgers->count; i++) {
        struct region_losses settled = settle(&ledgers->rows[i], rates);

        g_array_append_val(losses, settled);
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
