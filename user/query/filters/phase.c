/*
 * At each tick, the primary is the thread that is charged the wall time. That charge's stack ends
 * in the open region, so a function inside a region is looked for in the same thread's own time.
 * Until a thread has opened its first region, the wall time is that of one that sleeps meanwhile.
 */
#include "query/filters/phase.h"

#include "profile/place.h"
#include "query/names/spelling.h"
#include "query/tally.h"

struct stretch {
    uint64_t start_ns;
    uint64_t end_ns;
};

struct phase {
    const struct profile *profile;
    GPtrArray *stretches; /* by process: NULL, or struct stretch, in order and apart */
};

struct search {
    struct phase *phase;
    bool *is_under;         /* by stack */
    bool *gets_wall_time;   /* by thread */
    GPtrArray *own_time;    /* by thread, like phase->stretches */
    GPtrArray *serial_time; /* the same by process, outside regions */
};

static void free_stretches(void *stretches)
{
    if (stretches)
        g_array_unref(stretches);
}

static GPtrArray *new_lists(guint count)
{
    GPtrArray *lists = g_ptr_array_new_with_free_func(free_stretches);

    g_ptr_array_set_size(lists, (gint)count);
    return lists;
}

static struct stretch *stretch_at(const GArray *stretches, guint index)
{
    return &g_array_index(stretches, struct stretch, index);
}

static void add_stretch(GPtrArray *lists, guint index, const struct span *span)
{
    GArray *list = lists->pdata[index] ?: g_array_new(FALSE, FALSE, sizeof(struct stretch));
    struct stretch stretch = {span->start_ns, span->start_ns + span->duration_ns};

    lists->pdata[index] = list;
    if (list->len && stretch_at(list, list->len - 1)->end_ns == stretch.start_ns)
        stretch_at(list, list->len - 1)->end_ns = stretch.end_ns;
    else
        g_array_append_val(list, stretch);
}

static int by_start(const void *left, const void *right)
{
    return largest_first(((const struct stretch *)right)->start_ns,
                         ((const struct stretch *)left)->start_ns);
}

/* Returns their length. */
static uint64_t sort_and_join(GArray *list)
{
    uint64_t length_ns = 0;
    guint kept = 0;

    g_array_sort(list, by_start);
    for (guint i = 0; i < list->len; i++) {
        struct stretch next = *stretch_at(list, i);
        struct stretch *last = kept ? stretch_at(list, kept - 1) : NULL;

        if (last && next.start_ns <= last->end_ns)
            last->end_ns = MAX(last->end_ns, next.end_ns);
        else
            *stretch_at(list, kept++) = next;
    }
    g_array_set_size(list, kept);
    for (guint i = 0; i < kept; i++)
        length_ns += stretch_at(list, i)->end_ns - stretch_at(list, i)->start_ns;
    return length_ns;
}

static void settle(GPtrArray *lists)
{
    for (guint i = 0; i < lists->len; i++) {
        if (lists->pdata[i])
            sort_and_join(lists->pdata[i]);
    }
}

static guint first_ending_after(const GArray *list, uint64_t time_ns)
{
    guint low = 0;

    for (guint high = list->len; low < high;) {
        guint middle = low + (high - low) / 2;

        if (stretch_at(list, middle)->end_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

static void clip(const GArray *list, const struct span *span, span_visitor *visit, void *data)
{
    uint64_t end_ns = span->start_ns + span->duration_ns;

    for (guint i = list ? first_ending_after(list, span->start_ns) : 0;
         list && i < list->len && stretch_at(list, i)->start_ns < end_ns; i++) {
        struct span part = *span;

        part.start_ns = MAX(span->start_ns, stretch_at(list, i)->start_ns);
        part.duration_ns = MIN(end_ns, stretch_at(list, i)->end_ns) - part.start_ns;
        part.amount =
            (uint64_t)((__uint128_t)span->amount * part.duration_ns / MAX(span->duration_ns, 1));
        visit(&part, data);
    }
}

static void take_own_time(const struct span *span, void *data)
{
    struct search *search = data;
    const struct context *context = profile_context(search->phase->profile, span->context);

    if (context->measure != MEASURE_TIME || !search->gets_wall_time[span->thread] ||
        !search->is_under[context->stack] || context->state == STATE_IDLE)
        return;
    add_stretch(search->own_time, span->thread, span);
    if (!context->region)
        add_stretch(search->serial_time,
                    profile_thread(search->phase->profile, span->thread)->process, span);
}

static void add_to_phase(const struct span *span, void *data)
{
    struct phase *phase = data;

    add_stretch(phase->stretches, profile_thread(phase->profile, span->thread)->process, span);
}

static void take_wall_time(const struct span *span, void *data)
{
    struct search *search = data;
    const struct profile *profile = search->phase->profile;
    const struct context *context = profile_context(profile, span->context);

    if (context->measure != MEASURE_WALL)
        return;
    if (search->is_under[context->stack])
        add_to_phase(span, search->phase);
    else if (!context->region && context->state == STATE_BLOCKED)
        clip(search->serial_time->pdata[profile_thread(profile, span->thread)->process], span,
             add_to_phase, search->phase);
    else if (!place_is_nested(profile, context->stack))
        clip(search->own_time->pdata[span->thread], span, add_to_phase, search->phase);
}

struct phase *phase_find(struct profile *profile, GHashTable *frames, uint64_t from_ns,
                         uint64_t to_ns, GError **error)
{
    g_autofree bool *is_under = g_new0(bool, profile_stack_count(profile));
    g_autofree bool *gets_wall_time = g_new0(bool, profile->threads->len + 1);
    g_autoptr(GPtrArray) own_time = new_lists(profile->threads->len);
    g_autoptr(GPtrArray) serial_time = new_lists(profile->processes->len);
    struct phase *phase = g_new(struct phase, 1);
    struct search search = {phase, is_under, gets_wall_time, own_time, serial_time};

    *phase = (struct phase){profile, new_lists(profile->processes->len)};
    for (uint32_t id = 1; id < profile_stack_count(profile); id++) {
        const struct stack *node = profile_stack(profile, id);

        is_under[id] = is_under[node->parent] || frames_have(frames, node->frame);
    }
    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);

        gets_wall_time[total->thread] |=
            profile_context(profile, total->context)->measure == MEASURE_WALL;
    }

    bool is_read = timeline_visit(profile, from_ns, to_ns, take_own_time, &search, error);
    settle(own_time);
    settle(serial_time);
    if (!is_read || !timeline_visit(profile, from_ns, to_ns, take_wall_time, &search, error))
        g_clear_pointer(&phase, phase_free);
    else
        settle(phase->stretches);
    return phase;
}

void phase_free(struct phase *phase)
{
    if (phase)
        g_ptr_array_unref(phase->stretches);
    g_free(phase);
}

bool phase_has_process(const struct phase *phase, uint32_t process)
{
    return phase->stretches->pdata[process];
}

bool phase_has_instant(const struct phase *phase, uint32_t process, uint64_t time_ns)
{
    const GArray *list = phase->stretches->pdata[process];
    guint index = list ? first_ending_after(list, time_ns) : 0;

    return list && index < list->len && stretch_at(list, index)->start_ns <= time_ns;
}

void phase_clip(const struct phase *phase, const struct span *span, span_visitor *visit, void *data)
{
    clip(phase->stretches->pdata[profile_thread(phase->profile, span->thread)->process], span,
         visit, data);
}

uint64_t phase_wall_ns(const struct phase *phase, const bool *passes)
{
    g_autoptr(GArray) in_any = g_array_new(FALSE, FALSE, sizeof(struct stretch));
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    uint64_t sum_ns = 0;

    for (guint i = 0; i < phase->stretches->len; i++) {
        GArray *list = phase->stretches->pdata[i];
        int32_t rank = profile_process(phase->profile, i)->rank;

        if (!list || (passes && !passes[i]))
            continue;
        sum_ns += sort_and_join(list);
        if (rank != UNKNOWN)
            g_hash_table_add(ranks, GINT_TO_POINTER(rank));
        else
            g_array_append_vals(in_any, list->data, list->len);
    }
    /* Ranks run side by side, even if they are in the function at different times. */
    return g_hash_table_size(ranks) ? sum_ns / g_hash_table_size(ranks) : sort_and_join(in_any);
}
