#include "analysis/region_losses.h"

#include <math.h>

#include "analysis/region_ledgers.h"

/* A region that loses less than this part of its own time is as good as regions get. */
#define TOLERATED_SHARE 0.1
/* Where overhead is this part of a region, barriers are so close that most waits are jitter. */
#define FINE_GRAINED_SHARE 0.15
/* In a region this short, the head start of the thread that forks looks like imbalance. */
#define TINY_REGION_NS 25000
/* A woken thread takes up to this many times as long to start as the calls that wake it take. */
#define WAKE_UP_FACTOR 3

/* What belongs to no region in particular, for each nanosecond that one is stalled or forking. */
struct rates {
    double stalled;
    double noise;
    double forking;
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
    return MIN(ledger->work_ns * imbalance / (1 - imbalance), ledger->uneven_ns);
}

static struct region_losses settle(const struct region_ledger *ledger, struct rates rates)
{
    double stalled = ledger->stalled_ns * (1 + rates.stalled);
    double noise = rates.noise * (stalled + ledger->absent_ns);
    /* Workers are late by about as long as forking takes. Any longer, and they were left out. */
    double late = MIN(ledger->absent_ns, noise + WAKE_UP_FACTOR * (ledger->runtime_ns + stalled));
    double noisy_stall = MIN(noise, stalled + late);
    double overhead = ledger->runtime_ns + stalled + late - noisy_stall;
    double overhead_share = overhead / MAX(overhead + ledger->work_ns + ledger->uneven_ns, 1);

    double steady = steady_imbalance_ns(ledger);
    double echo = MAX(ledger->echo_ns, 0) + noise - noisy_stall;
    double passing = MAX(ledger->uneven_ns - steady - echo, 0);
    double jitter = overhead_share >= FINE_GRAINED_SHARE ? passing : MIN(passing, 2 * overhead);
    struct share straggler = tally_largest(ledger->stragglers);

    if (ledger->region->call_ns && ledger->region->call_ns < TINY_REGION_NS)
        jitter = steady + passing;
    /* Noise stretches overhead as it does work, and that part goes when the overhead does. */
    overhead += overhead_share * (noisy_stall + ledger->preempted_ns);
    overhead += rates.forking * (ledger->runtime_ns + ledger->stalled_ns);
    return (struct region_losses){
        .region = ledger->region,
        .wall_ns = (uint64_t)ledger->wall_ns,
        .imbalance_ns = (uint64_t)(steady + passing - jitter),
        .overhead_ns = (uint64_t)(overhead + jitter),
        .small_team_ns = (uint64_t)(ledger->left_out_ns + ledger->absent_ns - late),
        .straggler = straggler.id,
        .straggler_share = (double)straggler.amount / MAX(ledger->uneven_ns, 1),
        .mostly_scheduling = ledger->runtime_ns > 3 * (stalled + late - noisy_stall),
        .tasks = ledger->task_work_ns > ledger->work_ns / 4,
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
