/*
 * Charges gather as runs in the open chunk. Each total remembers its latest run, so extending one
 * costs no look-up of its own. The chunk is sealed after a second, when it is full, and at a
 * commit.
 */
#include "profile/timeline.h"

#include "profile/timeline_private.h"
#include "store/format.h"
#include "store/relations/relation_reader.h"
#include "store/relations/relation_writer.h"

/* A large team's chunks are cut short, to be sorted and encoded within the CPU's cache. */
#define OPEN_RUNS (1 << 15)
G_STATIC_ASSERT(OPEN_RUNS <= MAX_CHUNK_RUNS && OPEN_RUNS <= UINT16_MAX);

struct timeline {
    GArray *sealed;               /* struct listed_chunk */
    struct relation_reader *file; /* or NULL */
    bool file_is_listed;
    GArray *runs; /* of the open chunk */
    uint64_t first_tick;
    struct chunk open;
    uint32_t tick_limit;
};

struct listed_chunk {
    struct chunk chunk;
    uint32_t row; /* in the file, if the chunk has no bytes */
};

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
    relation_reader_free(timeline->file);
    g_free(timeline);
}

void timeline_append(struct profile *profile, const struct chunk *chunk)
{
    g_array_append_vals(profile->timeline->sealed, &(struct listed_chunk){.chunk = *chunk}, 1);
}

static void seal(struct profile *profile)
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

static void begin_chunk(struct profile *profile, uint64_t tick)
{
    struct timeline *timeline = profile->timeline;

    seal(profile);
    timeline->first_tick = tick;
    timeline->tick_limit = MIN(profile->recording.frequency_hz, MAX_CHUNK_TICKS);
    timeline->open.period_ns = recording_period_ns(&profile->recording);
    timeline->open.start_ns = tick * timeline->open.period_ns;
}

static bool extend(struct charge_run *run, uint32_t tick, const struct charge_run *charge)
{
    if (run->thread != charge->thread || run->context != charge->context)
        return false;
    if (run->first_tick + run->ticks == tick && run->amount == charge->amount)
        run->ticks++;
    else if (run->first_tick == tick && run->ticks == 1)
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

    if (tick - timeline->first_tick >= timeline->tick_limit || runs->len == OPEN_RUNS ||
        tick - timeline->first_tick + 1 < timeline->open.ticks)
        begin_chunk(profile, tick);

    uint32_t offset = tick - timeline->first_tick;
    timeline->open.ticks = offset + 1;

    /* The note may be from an earlier chunk, which extend() finds out. */
    bool is_recent = (uint16_t)(tick - latest->tick) <= 1 && latest->index < runs->len;
    latest->tick = tick;
    if (is_recent && extend(&g_array_index(runs, struct charge_run, latest->index), offset, run))
        return;
    latest->index = runs->len;
    g_array_set_size(runs, runs->len + 1);
    g_array_index(runs, struct charge_run, latest->index) =
        (struct charge_run){offset, 1, run->thread, run->context, run->amount};
}

void timeline_read_from(struct profile *profile, struct relation_reader *reader)
{
    profile->timeline->file = reader;
}

static bool list_row(uint32_t id, const void *row, void *data, GError **error)
{
    struct timeline *timeline = data;
    struct listed_chunk listed = {*(const struct chunk *)row, id};

    if (!listed.chunk.period_ns)
        return relation_reader_refuse(timeline->file, id, error);
    listed.chunk.runs = NULL;
    g_array_append_val(timeline->sealed, listed);
    return true;
}

/* One pass over the whole relation, as only its checksum vouches for the chunks' times. */
static bool list_file(struct timeline *timeline, GError **error)
{
    if (!timeline->file || timeline->file_is_listed)
        return true;
    timeline->file_is_listed = relation_reader_scan(timeline->file, list_row, timeline, error);
    if (!timeline->file_is_listed)
        g_array_set_size(timeline->sealed, 0);
    return timeline->file_is_listed;
}

/* The caller releases chunk->runs. */
static bool fetch(const struct timeline *timeline, const struct listed_chunk *listed,
                  struct chunk *chunk, GError **error)
{
    if (!listed->chunk.runs) {
        struct chunk stored;

        if (!relation_reader_get(timeline->file, listed->row, &stored, error))
            return false;
        *chunk = listed->chunk;
        chunk->runs = stored.runs;
        return true;
    }
    *chunk = listed->chunk;
    g_bytes_ref(chunk->runs);
    return true;
}

static bool overlaps(const struct chunk *chunk, uint64_t from_ns, uint64_t to_ns)
{
    return chunk->start_ns < to_ns && chunk_end_ns(chunk) > from_ns;
}

bool timeline_visit_chunks(struct profile *profile, uint64_t from_ns, uint64_t to_ns,
                           chunk_visitor *visit, void *data, GError **error)
{
    struct timeline *timeline = profile->timeline;
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct charge_run));

    if (!list_file(timeline, error))
        return false;
    for (guint i = 0; i < timeline->sealed->len; i++) {
        const struct listed_chunk *listed =
            &g_array_index(timeline->sealed, struct listed_chunk, i);
        struct chunk chunk;

        if (!overlaps(&listed->chunk, from_ns, to_ns))
            continue;
        if (!fetch(timeline, listed, &chunk, error))
            return false;

        g_autoptr(GBytes) bytes G_GNUC_UNUSED = chunk.runs;
        if (!chunk_decode(&chunk, profile->threads->len, profile_context_count(profile), runs)) {
            g_assert(timeline->file);
            return relation_reader_refuse(timeline->file, listed->row, error);
        }
        visit(&chunk, runs, data);
    }
    if (timeline->runs->len && overlaps(&timeline->open, from_ns, to_ns))
        visit(&timeline->open, timeline->runs, data);
    return true;
}

struct span_request {
    uint64_t from_ns;
    uint64_t to_ns;
    span_visitor *visit;
    void *data;
};

static void visit_spans(const struct chunk *chunk, const GArray *runs, void *data)
{
    const struct span_request *request = data;
    uint32_t from = chunk_ticks_before(chunk, request->from_ns);
    uint32_t to = chunk_ticks_before(chunk, request->to_ns);

    for (guint i = 0; i < runs->len; i++) {
        struct charge_run run = g_array_index(runs, struct charge_run, i);

        if (!run_clip(&run, from, to))
            continue;
        struct span span = {
            .start_ns = chunk->start_ns + run.first_tick * chunk->period_ns,
            .duration_ns = run.ticks * chunk->period_ns,
            .amount = run.ticks * run.amount,
            .thread = run.thread,
            .context = run.context,
        };
        request->visit(&span, request->data);
    }
}

bool timeline_visit(struct profile *profile, uint64_t from_ns, uint64_t to_ns, span_visitor *visit,
                    void *data, GError **error)
{
    struct span_request request = {from_ns, to_ns, visit, data};

    return timeline_visit_chunks(profile, from_ns, to_ns, visit_spans, &request, error);
}

bool timeline_end_ns(struct profile *profile, uint64_t *end_ns, GError **error)
{
    struct timeline *timeline = profile->timeline;

    if (!list_file(timeline, error))
        return false;
    *end_ns = timeline->runs->len ? chunk_end_ns(&timeline->open) : 0;
    for (guint i = 0; i < timeline->sealed->len; i++) {
        const struct chunk *chunk = &g_array_index(timeline->sealed, struct listed_chunk, i).chunk;

        *end_ns = MAX(*end_ns, chunk_end_ns(chunk));
    }
    return true;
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

/* Writes every chunk that the profile has. A writer that goes on then has it forget them. */
static bool write_timeline(struct relation_writer *writer, struct profile *profile, GError **error)
{
    struct timeline *timeline = profile->timeline;

    if (!list_file(timeline, error))
        return false;
    seal(profile);
    for (guint i = 0; i < timeline->sealed->len; i++) {
        struct chunk chunk;

        if (!fetch(timeline, &g_array_index(timeline->sealed, struct listed_chunk, i), &chunk,
                   error))
            return false;

        g_autoptr(GBytes) bytes G_GNUC_UNUSED = chunk.runs;
        if (!relation_writer_append(writer, &chunk, error))
            return false;
    }
    return true;
}

static const struct stored_column chunk_columns[] = {
    ENUM_COLUMN(struct chunk, start_ns, MAX_TIME_NS),
    ENUM_COLUMN(struct chunk, period_ns, NS_PER_SECOND + 1),
    ENUM_COLUMN(struct chunk, ticks, MAX_CHUNK_TICKS + 1),
    BYTES_COLUMN(struct chunk, runs),
    {0},
};

const struct relation timeline_relation = {
    .name = "timeline",
    .columns = chunk_columns,
    .row_size = sizeof(struct chunk),
    .write_log = write_timeline,
};
