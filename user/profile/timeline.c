#include "profile/timeline.h"

#include "profile/timeline_private.h"

void timeline_read_from(struct profile *profile, const struct chunk_source *source, void *data)
{
    profile->timeline->source = source;
    profile->timeline->source_data = data;
}

static bool list_source(struct timeline *timeline, GError **error)
{
    if (!timeline->source || timeline->source_is_listed)
        return true;

    g_autoptr(GArray) chunks = g_array_new(FALSE, FALSE, sizeof(struct chunk));
    timeline->source_is_listed = timeline->source->list(timeline->source_data, chunks, error);
    for (guint i = 0; timeline->source_is_listed && i < chunks->len; i++) {
        struct listed_chunk listed = {g_array_index(chunks, struct chunk, i), i};

        g_array_append_val(timeline->sealed, listed);
    }
    return timeline->source_is_listed;
}

/* The caller releases chunk->runs. */
static bool fetch(const struct timeline *timeline, const struct listed_chunk *listed,
                  struct chunk *chunk, GError **error)
{
    *chunk = listed->chunk;
    if (!chunk->runs)
        return timeline->source->fetch(timeline->source_data, listed->index, &chunk->runs, error);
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

    if (!list_source(timeline, error))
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
            g_assert(timeline->source);
            return timeline->source->refuse(timeline->source_data, listed->index, error);
        }
        visit(&chunk, runs, data);
    }
    if (timeline->runs->len && overlaps(&timeline->open, from_ns, to_ns))
        visit(&timeline->open, timeline->runs, data);
    return true;
}

bool timeline_visit_encoded(struct profile *profile, encoded_chunk_visitor *visit, void *data,
                            GError **error)
{
    struct timeline *timeline = profile->timeline;

    if (!list_source(timeline, error))
        return false;
    timeline_seal(profile);
    for (guint i = 0; i < timeline->sealed->len; i++) {
        struct chunk chunk;

        if (!fetch(timeline, &g_array_index(timeline->sealed, struct listed_chunk, i), &chunk,
                   error))
            return false;

        g_autoptr(GBytes) bytes G_GNUC_UNUSED = chunk.runs;
        if (!visit(&chunk, data, error))
            return false;
    }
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

    if (!list_source(timeline, error))
        return false;
    *end_ns = timeline->runs->len ? chunk_end_ns(&timeline->open) : 0;
    for (guint i = 0; i < timeline->sealed->len; i++) {
        const struct chunk *chunk = &g_array_index(timeline->sealed, struct listed_chunk, i).chunk;

        *end_ns = MAX(*end_ns, chunk_end_ns(chunk));
    }
    return true;
}

uint64_t timeline_next_tick_ns(const struct profile *profile, uint64_t from_ns, uint64_t *period_ns)
{
    const struct timeline *timeline = profile->timeline;
    uint64_t next_ns = UINT64_MAX;

    *period_ns = 1;
    for (guint i = 0; i <= timeline->sealed->len; i++) {
        const struct chunk *chunk =
            i < timeline->sealed->len
                ? &g_array_index(timeline->sealed, struct listed_chunk, i).chunk
                : &timeline->open;
        uint32_t tick = chunk->ticks ? chunk_ticks_before(chunk, from_ns) : 0;

        if (tick < chunk->ticks) {
            next_ns = MIN(next_ns, chunk->start_ns + tick * chunk->period_ns);
            *period_ns = MAX(*period_ns, chunk->period_ns);
        }
    }
    return next_ns;
}
