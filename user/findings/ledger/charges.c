#include "findings/ledger/charges.h"

#include "query/mpi/rank_blame.h"

static int by_place(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    const struct charge *a = left, *b = right;

    return largest_first(b->context->region, a->context->region)
           ?: largest_first(b->context->construct, a->context->construct) ?: largest_first(b->thread, a->thread);
}

/* `places` has the next index for each process. With no `charges`, this only counts. */
static void place_totals(const struct summary *summary, bool are_waits_for_mpi, guint *places,
                         struct charge *charges)
{
    const GArray *totals =
        are_waits_for_mpi ? summary->selection->mpi_waits : summary->selection->totals;

    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);
        struct charge charge = {profile_context(summary->profile, total->context),
                                profile_thread(summary->profile, total->thread)->process,
                                total->thread, (double)total->amount};

        if (!summary_process(summary, charge.process)->counts ||
            charge.context->measure == MEASURE_EVENT ||
            charge.context->flags & CONTEXT_OTHER_RANK ||
            context_awaits_mpi(charge.context) != are_waits_for_mpi)
            continue;
        if (charges)
            charges[places[charge.process]] = charge;
        places[charge.process]++;
    }
}

/* Each process is sorted by itself, which stays within the CPU's cache. */
GArray *charges_new(const struct summary *summary)
{
    guint processes = summary->processes->len;
    g_autofree guint *places = g_new0(guint, processes + 1);

    place_totals(summary, false, places + 1, NULL);
    place_totals(summary, true, places + 1, NULL);
    for (guint i = 0; i < processes; i++)
        places[i + 1] += places[i];

    GArray *all = g_array_sized_new(FALSE, FALSE, sizeof(struct charge), places[processes]);
    struct charge *charges = (struct charge *)g_array_set_size(all, places[processes])->data;

    place_totals(summary, false, places, charges);
    place_totals(summary, true, places, charges);
    for (guint i = 0, first = 0; i < processes; first = places[i++])
        g_qsort_with_data(charges + first, (gint)(places[i] - first), sizeof(*charges), by_place,
                          NULL);
    return all;
}

static struct charges take(struct charges *rest, uint32_t (*key_of)(const struct charge *))
{
    const struct charge *first = rest->begin;

    while (rest->begin < rest->end && key_of(rest->begin) == key_of(first))
        rest->begin++;
    return (struct charges){first, rest->begin};
}

static uint32_t process_key(const struct charge *charge)
{
    return charge->process;
}

static uint32_t region_key(const struct charge *charge)
{
    return charge->context->region;
}

static uint32_t construct_key(const struct charge *charge)
{
    return charge->context->construct;
}

struct charges charges_take_process(struct charges *rest)
{
    return take(rest, process_key);
}

struct charges charges_take_region(struct charges *rest)
{
    return take(rest, region_key);
}

struct charges charges_take_construct(struct charges *rest)
{
    return take(rest, construct_key);
}
