#include "query/time/time_axis.h"

static uint64_t divide_up(uint64_t amount, uint64_t unit)
{
    return amount / unit + (amount % unit != 0);
}

struct time_axis time_axis_of(const struct recording *recording, uint64_t from_ns, uint64_t to_ns,
                              uint32_t max_bins)
{
    uint64_t period_ns = recording_period_ns(recording);
    uint64_t first_tick = divide_up(from_ns, period_ns);
    uint64_t end_tick = MAX(divide_up(to_ns, period_ns), first_tick + 1);
    uint64_t ticks_in_bin = divide_up(end_tick - first_tick, max_bins);

    return (struct time_axis){
        .start_ns = first_tick * period_ns,
        .bin_ns = ticks_in_bin * period_ns,
        .bin_count = divide_up(end_tick - first_tick, ticks_in_bin),
    };
}

void time_axis_coarsen(struct time_axis *axis)
{
    axis->bin_ns *= 2;
    axis->bin_count = divide_up(axis->bin_count, 2);
}

bool time_axis_cut(const struct time_axis *axis, struct span *span, struct span_part *part)
{
    uint64_t offset_ns = span->start_ns - MIN(span->start_ns, axis->start_ns);
    uint64_t rest_of_bin_ns = axis->bin_ns - offset_ns % axis->bin_ns;

    if (!span->amount)
        return false;
    part->bin = MIN(offset_ns / axis->bin_ns, axis->bin_count - 1);
    part->amount = span->amount;
    if (part->bin < axis->bin_count - 1 && rest_of_bin_ns < span->duration_ns) {
        part->amount = (unsigned __int128)span->amount * rest_of_bin_ns / span->duration_ns;
        span->start_ns += rest_of_bin_ns;
        span->duration_ns -= rest_of_bin_ns;
    }
    span->amount -= part->amount;
    return true;
}
