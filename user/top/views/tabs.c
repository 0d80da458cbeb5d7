#include "top/views/tabs.h"

#include <math.h>

#include "profile/place.h"
#include "query/functions.h"
#include "query/locks/lock_figures.h"
#include "query/source/culprit_lines.h"
#include "top/views/threads.h"

static double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : NAN;
}

static uint32_t largest_of(const GArray *shares)
{
    return shares && shares->len ? g_array_index(shares, struct share, 0).id : 0;
}

static void list_place(struct listing *listing, const struct profile *profile, uint32_t frame)
{
    g_autofree char *text = frame ? place_text(profile, frame) : NULL;

    listing_text(listing, text);
}

static struct listing *list_regions(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"wall", CELL_SHARE},
        {"work", CELL_SHARE},
        {"wait", CELL_SHARE},
        {"gain", CELL_SHARE},
        {"region", CELL_NAME},
        {"waits for", CELL_NAME},
        {0},
    };
    struct listing *listing = listing_new(columns);
    const GArray *regions = window->summary->regions;
    uint64_t wall_ns = selection_wall_ns(window->selection);

    for (guint i = 0; i < regions->len; i++) {
        const struct region_summary *row = &g_array_index(regions, struct region_summary, i);
        uint32_t culprit = largest_of(row->blame);

        listing_row(listing, row->region);
        listing_number(listing, share_of(row->wall_ns, wall_ns));
        listing_number(listing, share_of(row->states.ns[STATE_WORK], states_total(&row->states)));
        listing_number(listing, share_of(states_waiting(&row->states), states_total(&row->states)));
        listing_number(listing, share_of(row->potential_gain_ns, wall_ns));
        list_place(listing, window->profile, row->region);
        listing_text(listing, culprit ? place_function(window->profile, culprit) : NULL);
    }
    return listing;
}

static struct listing *list_constructs(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"wall", CELL_SHARE}, {"work", CELL_SHARE},     {"wait", CELL_SHARE},
        {"kind", CELL_TEXT},  {"construct", CELL_NAME}, {0},
    };
    struct listing *listing = listing_new(columns);
    const GArray *constructs = window->summary->constructs;

    for (guint i = 0; i < constructs->len; i++) {
        const struct construct_summary *row = construct_row(constructs, i);
        g_autofree char *description =
            construct_description(profile_frame(window->profile, row->construct));

        listing_row(listing, row->construct);
        listing_number(listing, share_of(row->wall_ns, selection_wall_ns(window->selection)));
        listing_number(listing, share_of(row->states.ns[STATE_WORK], states_total(&row->states)));
        listing_number(listing, share_of(states_waiting(&row->states), states_total(&row->states)));
        listing_text(listing, description);
        list_place(listing, window->profile, row->construct);
    }
    return listing;
}

static struct listing *list_functions(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"self", CELL_SHARE},    {"total", CELL_SHARE}, {"self time", CELL_DURATION},
        {"function", CELL_NAME}, {"where", CELL_TEXT},  {0},
    };
    struct listing *listing = listing_new(columns);
    g_autoptr(GArray) functions = functions_summarize(window->selection, window->visible);
    uint64_t whole_ns = states_total(&window->summary->states);

    for (guint i = 0; i < functions->len; i++) {
        const struct function_summary *row = &g_array_index(functions, struct function_summary, i);
        g_autofree char *location = place_location(window->profile, row->function);

        if (!row->self_ns && !row->total_ns)
            continue;
        listing_row(listing, row->function);
        listing_number(listing, share_of(row->self_ns, whole_ns));
        listing_number(listing, share_of(row->total_ns, whole_ns));
        listing_number(listing, (double)row->self_ns);
        listing_text(listing, place_function(window->profile, row->function));
        listing_text(listing, location);
    }
    return listing;
}

static enum state commonest_wait(struct tally *const *by_state, uint32_t culprit)
{
    enum state most = STATE_BARRIER;

    for (enum state state = STATE_BARRIER; state < STATE_COUNT; state++) {
        if (tally_get(by_state[state], culprit) > tally_get(by_state[most], culprit))
            most = state;
    }
    return most;
}

static struct listing *list_blame(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"waiting", CELL_DURATION}, {"share", CELL_SHARE}, {"mostly", CELL_TEXT},
        {"caused by", CELL_NAME},   {"where", CELL_TEXT},  {0},
    };
    struct listing *listing = listing_new(columns);
    g_autoptr(Tally) culprits = tally_new();
    struct tally *by_state[STATE_COUNT];

    for (int state = 0; state < STATE_COUNT; state++)
        by_state[state] = tally_new();
    for (guint i = 0; i < window->selection->totals->len; i++) {
        const struct total *total = selection_total(window->selection, i);
        const struct context *context = profile_context(window->profile, total->context);

        if (context->measure != MEASURE_BLAME)
            continue;
        uint32_t culprit = place_culprit(window->profile, context->stack);
        tally_add(culprits, culprit, total->amount);
        tally_add(by_state[context->state], profile_function_of(window->profile, culprit),
                  total->amount);
    }

    g_autoptr(GArray) shares = culprit_lines(window->profile, culprits);
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        g_autofree char *location = place_location(window->profile, share->id);
        uint32_t function = profile_function_of(window->profile, share->id);

        listing_row(listing, function);
        listing_number(listing, (double)share->amount);
        listing_number(listing, share_of(share->amount, tally_total(culprits)));
        listing_text(listing, state_name(commonest_wait(by_state, function)));
        listing_text(listing, place_function(window->profile, share->id));
        listing_text(listing, location);
    }
    for (int state = 0; state < STATE_COUNT; state++)
        tally_free(by_state[state]);
    return listing;
}

static struct listing *list_locks(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"waiting", CELL_DURATION}, {"share", CELL_SHARE},       {"lock", CELL_TEXT},
        {"taken at", CELL_NAME},    {"holder is in", CELL_NAME}, {0},
    };
    struct listing *listing = listing_new(columns);
    g_autoptr(LocksSummary) locks = locks_summarize(window->selection, LOCKS_APART);

    for (guint i = 0; i < locks->locks->len; i++) {
        const struct lock_summary *row = lock_row(locks->locks, i);

        if (!lock_wait_ns(row))
            continue;
        listing_row(listing, row->id);
        listing_number(listing, (double)lock_wait_ns(row));
        listing_number(listing,
                       share_of(lock_wait_ns(row), states_total(&window->summary->states)));
        listing_text(listing, profile_lock_name(window->profile, row->id));
        if (lock_is_inferred(row))
            listing_text(listing, "(inferred)");
        else
            list_place(listing, window->profile, largest_of(row->holders));
        listing_text(listing, place_function(window->profile, largest_of(row->running)));
    }
    return listing;
}

static struct listing *list_threads(const struct window *window)
{
    static const struct listing_column columns[] = {
        {"tid", CELL_ID},      {"num", CELL_ID},
        {"cpu", CELL_ID},      {"par.id", CELL_ID},
        {"work", CELL_SHARE},  {"wait", CELL_SHARE},
        {"now", CELL_TEXT},    {"name", CELL_TEXT},
        {"region", CELL_NAME}, {0},
    };
    struct listing *listing = listing_new(columns);
    g_autoptr(GArray) threads = threads_to_show(window);

    for (guint i = 0; i < threads->len; i++) {
        const struct thread_summary *row = &g_array_index(threads, struct thread_summary, i);
        const struct thread *thread = profile_thread(window->profile, row->thread);
        const struct context *now = profile_context(window->profile, thread->latest.context);

        listing_row(listing, row->thread);
        listing_number(listing, thread->tid);
        listing_number(listing, thread->thread_num == UNKNOWN ? NAN : (double)thread->thread_num);
        listing_number(listing, thread->latest.cpu);
        listing_number(listing,
                       thread->latest.parallel_id ? (double)thread->latest.parallel_id : NAN);
        listing_number(listing, share_of(row->states.ns[STATE_WORK], states_total(&row->states)));
        listing_number(listing, share_of(states_waiting(&row->states), states_total(&row->states)));
        listing_text(listing, thread->latest.alive ? state_name(now->state) : "ended");
        listing_text(listing, profile_string(window->profile, thread->name));
        list_place(listing, window->profile, now->region);
    }
    return listing;
}

static const struct {
    const char *name;
    struct listing *(*list)(const struct window *window);
} tabs[TAB_COUNT] = {
    [TAB_REGIONS] = {"Regions", list_regions}, [TAB_FUNCTIONS] = {"Functions", list_functions},
    [TAB_BLAME] = {"Blame", list_blame},       [TAB_LOCKS] = {"Locks", list_locks},
    [TAB_THREADS] = {"Threads", list_threads}, [TAB_CONSTRUCTS] = {"Constructs", list_constructs},
};

const char *tab_name(enum tab tab)
{
    return tabs[tab].name;
}

struct listing *tab_listing(const struct window *window, enum tab tab)
{
    return tabs[tab].list(window);
}

char *tab_row_name(const struct window *window, enum tab tab, uint32_t key)
{
    if (tab == TAB_THREADS)
        return g_strdup_printf("thread %d", profile_thread(window->profile, key)->tid);
    if (tab == TAB_REGIONS || tab == TAB_CONSTRUCTS)
        return place_text(window->profile, key);
    return g_strdup(tab == TAB_LOCKS ? profile_lock_name(window->profile, key)
                                     : place_function(window->profile, key));
}
