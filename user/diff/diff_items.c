#include "diff/diff_items.h"

#include <string.h>

#include "profile/locks.h"
#include "profile/place.h"

struct gatherer {
    struct diff_side *side;
    struct profile *profile;
    GHashTable *by_id[DIFF_TABLES];
};

static double period_of(const struct summary *summary)
{
    return (double)recording_period_ns(&summary->profile->recording);
}

/* The timers are in phase and a team moves together, so a whole team's tick counts as one sample.
 */
double diff_variance(const struct summary *summary, const struct total *total)
{
    const struct context *context = profile_context(summary->profile, total->context);
    uint32_t team_size = context->region || context->state == STATE_IDLE ? context->team_size : 1;

    return (double)total->amount * period_of(summary) * MAX(team_size, 1) * summary->concurrency;
}

struct estimate estimate_within(struct estimate part, uint64_t whole_ns)
{
    part.variance *= part.ns < whole_ns ? 1 - (double)part.ns / (double)whole_ns : 0;
    return part;
}

static struct estimate wall_estimate(const struct summary *summary, uint64_t ns)
{
    struct estimate time = {ns, (double)ns * period_of(summary)};

    return estimate_within(time, selection_wall_ns(summary->selection));
}

static void estimate_add(struct estimate *sum, struct estimate part)
{
    sum->ns += part.ns;
    sum->variance += part.variance;
}

static void free_item(void *data)
{
    struct diff_item *item = data;

    if (!item)
        return;
    g_clear_pointer(&item->leaves, g_hash_table_unref);
    g_free(item->name);
    g_free(item);
}

static void describe_frame(const struct profile *profile, uint32_t id, struct diff_item *item)
{
    const struct frame *frame = profile_frame(profile, id);
    const char *file = frame->file ? profile_string(profile, frame->file) : "";
    const char *slash = strrchr(file, '/');

    item->name = g_strdup(place_function(profile, id));
    item->file = slash ? slash + 1 : file;
    item->line = frame->line ? frame->line : frame->address;
    item->offset = (int64_t)item->line - frame->function_line;
}

/* A lock with no variable is named by a line, or by an address. */
static void describe_lock(const struct profile *profile, uint32_t id, struct diff_item *item)
{
    const char *name = id ? profile_lock_name(profile, id) : "[unknown]";
    GString *stable = g_string_new(id ? lock_kind_name(profile_lock(profile, id)->kind) : "");

    g_string_append_c(stable, ' ');
    while (*name) {
        bool is_line = name[0] == ':' && g_ascii_isdigit(name[1]);
        bool is_address =
            g_str_has_prefix(name, "0x") && !g_ascii_isalnum(stable->str[stable->len - 1]);

        if (is_line || is_address)
            item->line = g_ascii_strtoull(name + is_line, (char **)&name, is_line ? 10 : 16);
        else
            g_string_append_c(stable, *name++);
    }
    item->name = g_string_free(stable, FALSE);
    item->file = "";
    item->offset = (int64_t)item->line;
}

static struct diff_item *item_of(struct gatherer *gatherer, enum diff_table table, uint32_t id)
{
    struct diff_item *item = g_hash_table_lookup(gatherer->by_id[table], GUINT_TO_POINTER(id));

    if (item)
        return item;
    item = g_new0(struct diff_item, 1);
    item->id = id;
    (table == DIFF_LOCKS ? describe_lock : describe_frame)(gatherer->profile, id, item);
    g_hash_table_insert(gatherer->by_id[table], GUINT_TO_POINTER(id), item);
    g_ptr_array_add(gatherer->side->items[table], item);
    return item;
}

static void add_leaf(struct diff_item *body, const char *function, uint64_t ns)
{
    if (!body->leaves)
        body->leaves = g_hash_table_new(g_str_hash, g_str_equal);
    ns += GPOINTER_TO_SIZE(g_hash_table_lookup(body->leaves, function));
    g_hash_table_insert(body->leaves, (void *)function, GSIZE_TO_POINTER(ns));
}

static void add_work(struct gatherer *gatherer, const struct context *context, struct estimate time)
{
    struct profile *profile = gatherer->profile;
    uint32_t stack = visible_frames(gatherer->side->visible, context->stack);
    uint32_t leaf =
        stack ? profile_stack(profile, stack)->frame : profile_intern_marker(profile, "[unknown]");

    estimate_add(&item_of(gatherer, DIFF_FUNCTIONS, profile_function_of(profile, leaf))->time,
                 time);

    const char *function = place_function(profile, place_of_stack(profile, stack));
    if (context->region)
        add_leaf(item_of(gatherer, DIFF_REGIONS, context->region), function, time.ns);
    if (context->construct && context->construct != context->region)
        add_leaf(item_of(gatherer, DIFF_CONSTRUCTS, context->construct), function, time.ns);
}

static void add_tasks(struct gatherer *gatherer, uint32_t stack, struct estimate time)
{
    struct profile *profile = gatherer->profile;

    for (; stack; stack = profile_stack(profile, stack)->parent) {
        uint32_t frame = profile_stack(profile, stack)->frame;

        if (profile_frame(profile, frame)->kind == FRAME_TASK)
            estimate_add(&item_of(gatherer, DIFF_TASKS, profile_region_of(profile, frame))->time,
                         time);
    }
}

static void gather_thread_time(struct gatherer *gatherer)
{
    const struct summary *summary = gatherer->side->summary;

    for (guint i = 0; i < summary->selection->totals->len; i++) {
        const struct total *total = selection_total(summary->selection, i);
        const struct context *context = profile_context(gatherer->profile, total->context);
        struct estimate time = {total->amount, diff_variance(summary, total)};

        if (context->measure != MEASURE_TIME)
            continue;
        estimate_add(&gatherer->side->states[context->state], time);
        add_tasks(gatherer, context->stack, time);
        if (context->state == STATE_WORK)
            add_work(gatherer, context, time);
        else if (context->state == STATE_LOCK)
            estimate_add(&item_of(gatherer, DIFF_LOCKS, context->lock)->time, time);
    }
}

static void gather_wall_time(struct gatherer *gatherer)
{
    const struct summary *summary = gatherer->side->summary;
    double period = period_of(summary);

    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *row =
            &g_array_index(summary->regions, struct region_summary, i);

        item_of(gatherer, DIFF_REGIONS, row->region)->time = wall_estimate(summary, row->wall_ns);
    }
    for (guint i = 0; i < summary->constructs->len; i++) {
        const struct construct_summary *row = construct_row(summary->constructs, i);

        if (row->construct != row->region)
            estimate_add(&item_of(gatherer, DIFF_CONSTRUCTS, row->construct)->time,
                         wall_estimate(summary, row->wall_ns));
    }
    if (summary->regions->len && summary->serial_ns)
        item_of(gatherer, DIFF_REGIONS, profile_intern_marker(gatherer->profile, "[serial]"))
            ->time = wall_estimate(summary, summary->serial_ns);
    /* The whole is read off a clock, to a tick; a region's time is sampled. */
    gatherer->side->wall =
        summary->selection->some_regions
            ? wall_estimate(summary, summary->program_ns)
            : (struct estimate){selection_wall_ns(summary->selection), period * period};
}

static int by_place(const void *left_slot, const void *right_slot)
{
    const struct diff_item *left = *(struct diff_item *const *)left_slot;
    const struct diff_item *right = *(struct diff_item *const *)right_slot;
    int order = strcmp(left->name, right->name);

    if (!order)
        order = strcmp(left->file, right->file);
    return order ? order : -largest_first(left->line, right->line);
}

/* Joins what differs in nothing that a user sees: one lock in each rank, one header in two modules.
 */
static void sort_and_join(GPtrArray *items)
{
    guint kept = 0;

    g_ptr_array_sort(items, by_place);
    for (guint i = 0; i < items->len; i++) {
        struct diff_item *item = g_steal_pointer(&items->pdata[i]);

        if (kept && by_place(&items->pdata[kept - 1], &item) == 0) {
            estimate_add(&((struct diff_item *)items->pdata[kept - 1])->time, item->time);
            free_item(item);
        } else {
            items->pdata[kept++] = item;
        }
    }
    g_ptr_array_set_size(items, (int)kept);
}

static void narrow_thread_times(struct diff_side *side)
{
    uint64_t whole_ns = states_total(&side->summary->states);

    for (int state = 0; state < STATE_COUNT; state++)
        side->states[state] = estimate_within(side->states[state], whole_ns);
    for (int table = DIFF_LOCKS; table < DIFF_TABLES; table++) {
        for (guint i = 0; i < side->items[table]->len; i++) {
            struct diff_item *item = side->items[table]->pdata[i];

            item->time = estimate_within(item->time, whole_ns);
        }
    }
}

void diff_side_init(struct diff_side *side, const struct summary *summary,
                    struct visible_stacks *visible)
{
    struct gatherer gatherer = {.side = side, .profile = summary->profile};

    *side = (struct diff_side){.summary = summary, .visible = visible};
    for (int table = 0; table < DIFF_TABLES; table++) {
        side->items[table] = g_ptr_array_new_with_free_func(free_item);
        gatherer.by_id[table] = g_hash_table_new(NULL, NULL);
    }
    gather_thread_time(&gatherer);
    gather_wall_time(&gatherer);
    for (int table = 0; table < DIFF_TABLES; table++) {
        g_hash_table_unref(gatherer.by_id[table]);
        sort_and_join(side->items[table]);
    }
    if (!summary->selection->some_regions)
        narrow_thread_times(side);
}

void diff_side_clear(struct diff_side *side)
{
    for (int table = 0; table < DIFF_TABLES; table++)
        g_ptr_array_unref(side->items[table]);
}
