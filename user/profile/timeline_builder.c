/*
 * Charges gather as runs in the open chunk. Each total remembers its latest run, so extending one
 * costs no look-up of its own. The chunk is sealed after a second, when it is full, and at a
 * commit.
 */
#include "profile/timeline.h"

#include "profile/timeline_private.h"

/* A large team's chunks are cut short, to be sorted and encoded within the CPU's cache. */
#define OPEN_RUNS (1 << 15)
G_STATIC_ASSERT(OPEN_RUNS <= MAX_CHUNK_RUNS && OPEN_RUNS <= UINT16_MAX);

static void clear_listed_chunk(void *data)
{
    g_clear_pointer(&((struct listed_chunk *)data)->chunk.runs, g_bytes_unref);
}

struct timeline *timeline_new(void)
{
    struct timeline *timeline = g_new0(struct timeline, 1);

    timeline->sealed = g_array_new(FALSE, FALSE, sizeof(struct listed_chunk));
    g_array_set_clear_func(timeline->sealed, clear_listed_chunk);
    timeline->runs = g_array_new(FALSE, FALSE, sizeof(struct charge_run));
    return timeline;
}

void timeline_free(struct timeline *timeline)
{
    g_array_unref(timeline->sealed);
    g_array_unref(timeline->runs);
    if (timeline->source)
        timeline->source->free(timeline->source_data);
    g_free(timeline);
}

void timeline_append(struct profile *profile, const struct chunk *chunk)
{
    g_array_append_vals(profile->timeline->sealed, &(struct listed_chunk){.chunk = *chunk}, 1);
}

void timeline_seal(struct profile *profile)
{
    struct timeline *timeline = profile->timeline;
    struct chunk chunk = timeline->open;

    if (timeline->runs->len) {
        chunk.runs = chunk_encode(timeline->runs);
        timeline_append(profile, &chunk);
    }
    g_array_set_size(timeline->runs, 0);
    timeline->open.ticks = 0;
    timeline->tick_limit = 0;
}

static void begin_chunk(struct profile *profile, uint64_t tick, uint32_t fewest_ticks)
{
    struct timeline *timeline = profile->timeline;

    timeline_seal(profile);
    timeline->first_tick = tick;
    timeline->tick_limit = CLAMP(profile->recording.frequency_hz, fewest_ticks, MAX_CHUNK_TICKS);
    timeline->open.period_ns = recording_period_ns(&profile->recording);
    timeline->open.start_ns = tick * timeline->open.period_ns;
}

static bool extend(struct charge_run *run, uint32_t tick, const struct charge_run *charge)
{
    if (run->thread != charge->thread || run->context != charge->context)
        return false;
    if (run->first_tick + run->ticks == tick && run->amount == charge->amount)
        run->ticks += charge->ticks;
    else if (run->first_tick == tick && run->ticks == charge->ticks)
        run->amount += charge->amount;
    else
        return false;
    return true;
}

void timeline_charge(struct profile *profile, uint64_t tick, const struct charge_run *run,
                     struct latest_run *latest)
{
    struct timeline *timeline = profile->timeline;
    GArray *runs = timeline->runs;

    if (tick + run->ticks - timeline->first_tick > timeline->tick_limit || runs->len == OPEN_RUNS ||
        tick < timeline->first_tick + timeline->latest_tick)
        begin_chunk(profile, tick, run->ticks);

    uint32_t offset = timeline->latest_tick = tick - timeline->first_tick;
    timeline->open.ticks = MAX(timeline->open.ticks, offset + run->ticks);

    /* The note may be from an earlier chunk, which extend() finds out. */
    bool is_recent = (uint16_t)(tick - latest->tick) <= 1 && latest->index < runs->len;
    latest->tick = tick + run->ticks - 1;
    if (is_recent && extend(&g_array_index(runs, struct charge_run, latest->index), offset, run))
        return;
    latest->index = runs->len;
    g_array_set_size(runs, runs->len + 1);
    g_array_index(runs, struct charge_run, latest->index) =
        (struct charge_run){offset, run->ticks, run->thread, run->context, run->amount};
}

void timeline_forget_before(struct profile *profile, uint64_t time_ns)
{
    GArray *sealed = profile->timeline->sealed;
    guint count = 0;

    while (count < sealed->len &&
           chunk_end_ns(&g_array_index(sealed, struct listed_chunk, count).chunk) <= time_ns)
        count++;
    if (count)
        g_array_remove_range(sealed, 0, count);
}
