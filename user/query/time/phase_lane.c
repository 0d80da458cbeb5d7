#include "query/time/phase_lane.h"

#include "profile/place.h"

/* A function with this much of the time is no phase, but holds them: main, or a driver. */
#define HOLDER_SHARE 0.95
#define SMALLEST_PHASE 0.01

/* One stack's wall time, and the user's functions and regions in it, from the leaf up. */
struct chain {
    uint32_t stack;
    uint64_t ns;
    GArray *links;
};

static void clear_chain(void *chain)
{
    g_array_unref(((struct chain *)chain)->links);
}

static GArray *links_of(struct profile *profile, uint32_t stack)
{
    GArray *links = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (; (stack = place_user_stack(profile, stack));
         stack = profile_stack(profile, stack)->parent) {
        uint32_t frame = profile_stack(profile, stack)->frame;
        uint32_t link = profile_frame(profile, frame)->kind == FRAME_REGION
                            ? profile_region_of(profile, frame)
                            : profile_function_of(profile, frame);

        g_array_append_val(links, link);
    }
    return links;
}

static bool is_wall_time(const struct phase_lane *lane, uint32_t thread, uint32_t context)
{
    return profile_context(lane->profile, context)->measure == MEASURE_WALL &&
           profile_thread(lane->profile, thread)->process == lane->process;
}

static GArray *chains_of(const struct phase_lane *lane, const struct selection *selection)
{
    GArray *chains = g_array_new(FALSE, FALSE, sizeof(struct chain));
    g_autoptr(Tally) by_stack = tally_new();

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        if (is_wall_time(lane, total->thread, total->context))
            tally_add(by_stack, profile_context(lane->profile, total->context)->stack,
                      total->amount);
    }

    g_autoptr(GArray) shares = tally_sorted(by_stack);
    g_array_set_clear_func(chains, clear_chain);
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);
        struct chain chain = {share->id, share->amount, links_of(selection->profile, share->id)};

        g_array_append_val(chains, chain);
    }
    return chains;
}

/* Counted from the root. A chain that is shorter gives its last. */
static uint32_t link_at(const struct chain *chain, guint depth)
{
    guint count = chain->links->len;

    return count ? g_array_index(chain->links, uint32_t, count - 1 - MIN(depth, count - 1)) : 0;
}

static struct tally *split_at(const GArray *chains, guint depth)
{
    struct tally *split = tally_new();

    for (guint i = 0; i < chains->len; i++) {
        const struct chain *chain = &g_array_index(chains, struct chain, i);

        tally_add(split, link_at(chain, depth), chain->ns);
    }
    return split;
}

static guint depth_of_split(const GArray *chains)
{
    guint longest = chains->len ? g_array_index(chains, struct chain, 0).links->len : 0;
    guint depth = 0;

    for (; depth + 1 < longest; depth++) {
        g_autoptr(Tally) split = split_at(chains, depth);

        if ((double)tally_largest(split).amount < HOLDER_SHARE * (double)tally_total(split))
            break;
    }
    return depth;
}

static void choose_phases(struct phase_lane *lane, const GArray *chains)
{
    guint depth = depth_of_split(chains);
    g_autoptr(Tally) split = split_at(chains, depth);
    g_autoptr(GArray) shares = tally_sorted(split);
    struct share rest = {0, tally_total(split)};

    for (guint i = 0; i < shares->len && lane->phases->len < MOST_PHASES; i++) {
        struct share share = g_array_index(shares, struct share, i);

        if (share.id && (double)share.amount >= SMALLEST_PHASE * (double)tally_total(split)) {
            g_array_append_val(lane->phases, share);
            rest.amount -= share.amount;
        }
    }
    g_array_append_val(lane->phases, rest);
    for (guint i = 0; i < chains->len; i++) {
        const struct chain *chain = &g_array_index(chains, struct chain, i);
        guint phase = 0;

        while (phase + 1 < lane->phases->len &&
               g_array_index(lane->phases, struct share, phase).id != link_at(chain, depth))
            phase++;
        g_hash_table_insert(lane->phase_of_stack, GUINT_TO_POINTER(chain->stack),
                            GUINT_TO_POINTER(phase));
    }
}

struct phase_lane *phase_lane_new(const struct selection *selection, uint32_t process,
                                  struct time_axis axis)
{
    struct phase_lane *lane = g_new(struct phase_lane, 1);

    *lane = (struct phase_lane){.profile = selection->profile,
                                .process = process,
                                .axis = axis,
                                .phases = g_array_new(FALSE, FALSE, sizeof(struct share)),
                                .phase_of_stack = g_hash_table_new(NULL, NULL)};

    g_autoptr(GArray) chains = chains_of(lane, selection);
    choose_phases(lane, chains);
    lane->ns = g_new0(float, (size_t)axis.bin_count * lane->phases->len);
    return lane;
}

void phase_lane_free(struct phase_lane *lane)
{
    if (!lane)
        return;
    g_array_unref(lane->phases);
    g_hash_table_unref(lane->phase_of_stack);
    g_free(lane->ns);
    g_free(lane);
}

void phase_lane_add(struct phase_lane *lane, const struct span *span)
{
    struct span rest = *span;
    struct span_part part;

    if (!is_wall_time(lane, span->thread, span->context))
        return;

    void *stack = GUINT_TO_POINTER(profile_context(lane->profile, span->context)->stack);
    guint phase = GPOINTER_TO_UINT(g_hash_table_lookup(lane->phase_of_stack, stack));
    while (time_axis_cut(&lane->axis, &rest, &part))
        lane->ns[(size_t)part.bin * lane->phases->len + phase] += (float)part.amount;
}
