#include "findings/ledger/charges.h"

#include "query/mpi/rank_blame.h"

static int by_process_and_place(const void *left, const void *right)
{
    const struct charge *a = left, *b = right;

    return largest_first(b->process, a->process) ?: largest_first(b->context->region, a->context->region)
           ?: largest_first(b->context->construct, a->context->construct) ?: largest_first(b->thread, a->thread);
}

static void add_totals(GArray *charges, const struct summary *summary, const GArray *totals,
                       bool are_waits_for_mpi)
{
    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);
        struct charge charge = {profile_context(summary->profile, total->context),
                                profile_thread(summary->profile, total->thread)->process,
                                total->thread, (double)total->amount};

        if (summary_process(summary, charge.process)->counts &&
            charge.context->measure != MEASURE_EVENT &&
            !(charge.context->flags & CONTEXT_OTHER_RANK) &&
            context_awaits_mpi(charge.context) == are_waits_for_mpi)
            g_array_append_val(charges, charge);
    }
}

GArray *charges_new(const struct summary *summary)
{
    GArray *charges = g_array_new(FALSE, FALSE, sizeof(struct charge));

    add_totals(charges, summary, summary->selection->totals, false);
    add_totals(charges, summary, summary->selection->mpi_waits, true);
    g_array_sort(charges, by_process_and_place);
    return charges;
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
