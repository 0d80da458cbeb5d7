#include "findings/culprits.h"

#include "profile/place.h"
#include "query/names/cxx_name.h"

struct cost {
    guint entry;
    uint32_t user_stack;
    uint32_t group; /* the function or line where it comes to rest */
    uint64_t wall_ns;
};

/* Indexed by stack id. */
struct node {
    uint64_t wall_ns;
    bool moved_up;
};

struct group {
    struct proposal *proposal;
    struct tally *stacks; /* the entries' own */
    struct tally *callers;
    uint64_t in_region_ns;
    uint64_t in_callees_ns;
};

struct search {
    const struct finder *finder;
    enum cause cause;
    struct profile *profile;
    enum culprit_grain grain;
    GArray *costs;
    struct node *nodes;
    uint32_t node_count;
};

static void collect_costs(struct search *search, entry_test *test)
{
    const struct finder *finder = search->finder;

    for (guint i = 0; i < finder->ledger->entries->len; i++) {
        const struct ledger_entry *entry = ledger_entry(finder->ledger, i);

        if (entry->key.cause != search->cause || !entry->key.stack ||
            (test && !test(finder, &entry->key)))
            continue;

        struct cost cost = {.entry = i,
                            .user_stack = place_user_stack(search->profile, entry->key.stack),
                            .wall_ns = (uint64_t)finder_stake_ns(finder, entry)};
        search->nodes[cost.user_stack].wall_ns += cost.wall_ns;
        g_array_append_val(search->costs, cost);
    }
}

static uint32_t group_key(const struct search *search, uint32_t stack)
{
    uint32_t frame = profile_stack(search->profile, stack)->frame;

    return frame && search->grain == CULPRITS_BY_FUNCTION
               ? profile_function_of(search->profile, frame)
               : frame;
}

static uint32_t user_caller(const struct profile *profile, uint32_t stack)
{
    return place_user_stack(profile, profile_stack(profile, stack)->parent);
}

/* Children have higher ids than their parents, so one pass downwards settles every cost. */
static void move_small_costs_up(struct search *search)
{
    uint64_t threshold_ns = (uint64_t)search->finder->threshold_ns;
    g_autoptr(Tally) arrived = tally_new();
    g_autoptr(Tally) left = tally_new();

    for (uint32_t stack = 1; stack < search->node_count; stack++) {
        if (search->nodes[stack].wall_ns)
            tally_add(arrived, group_key(search, stack), search->nodes[stack].wall_ns);
    }
    for (uint32_t stack = search->node_count - 1; stack > 0; stack--) {
        struct node *node = &search->nodes[stack];

        if (!node->wall_ns)
            continue;
        uint32_t key = group_key(search, stack);
        uint32_t caller = user_caller(search->profile, stack);
        if (!caller || tally_get(arrived, key) - tally_get(left, key) >= threshold_ns)
            continue;
        node->moved_up = true;
        search->nodes[caller].wall_ns += node->wall_ns;
        tally_add(left, key, node->wall_ns);
        tally_add(arrived, group_key(search, caller), node->wall_ns);
    }
}

static uint32_t resting_stack(const struct search *search, uint32_t stack)
{
    while (search->nodes[stack].moved_up)
        stack = user_caller(search->profile, stack);
    return stack;
}

/* A region's body and the code that opens it are one function. */
static uint32_t calling_function(struct profile *profile, uint32_t stack)
{
    uint32_t own = profile_frame(profile, profile_stack(profile, stack)->frame)->function;

    while (stack && profile_frame(profile, profile_stack(profile, stack)->frame)->function == own)
        stack = user_caller(profile, stack);
    return stack ? profile_function_of(profile, profile_stack(profile, stack)->frame) : 0;
}

static void add_to_group(const struct search *search, struct group *group, const struct cost *cost)
{
    const struct ledger_key *key = &ledger_entry(search->finder->ledger, cost->entry)->key;
    uint32_t stack = resting_stack(search, cost->user_stack);

    proposal_add(group->proposal, search->finder, cost->entry,
                 place_of_stack(search->profile, stack ?: key->stack));
    tally_add(group->stacks, key->stack, cost->wall_ns);
    tally_add(group->callers, calling_function(search->profile, stack), cost->wall_ns);
    group->in_region_ns += key->region ? cost->wall_ns : 0;
    group->in_callees_ns += stack != cost->user_stack ? cost->wall_ns : 0;
}

static uint32_t usual_callee(struct profile *profile, const struct tally *by_stack)
{
    g_autoptr(GArray) stacks = tally_sorted(by_stack);
    g_autoptr(Tally) callees = tally_new();

    for (guint i = 0; i < stacks->len; i++) {
        const struct share *share = &g_array_index(stacks, struct share, i);
        uint32_t callee = place_callee(profile, share->id);

        tally_add(callees, callee ? profile_function_of(profile, callee) : 0, share->amount);
    }
    return tally_largest(callees).id;
}

static struct culprit culprit_of_group(const struct search *search, uint32_t key)
{
    g_autoptr(Tally) stacks = tally_new();
    g_autoptr(Tally) callers = tally_new();
    struct group group = {proposal_new(search->cause, BOUND_ESTIMATE), stacks, callers, 0, 0};

    for (guint i = 0; i < search->costs->len; i++) {
        const struct cost *cost = &g_array_index(search->costs, struct cost, i);

        if (cost->group == key)
            add_to_group(search, &group, cost);
    }
    return (struct culprit){
        .proposal = group.proposal,
        .callee = usual_callee(search->profile, stacks),
        .caller = tally_largest(callers).amount > tally_total(callers) / 2
                      ? tally_largest(callers).id
                      : 0,
        .in_region = group.in_region_ns > tally_total(stacks) / 2,
        .in_callees = group.in_callees_ns > tally_total(stacks) / 2,
    };
}

static void clear_culprit(void *culprit)
{
    proposal_free(((struct culprit *)culprit)->proposal);
}

static GArray *large_groups(const struct search *search)
{
    GArray *culprits = g_array_new(FALSE, FALSE, sizeof(struct culprit));
    g_autoptr(Tally) by_key = tally_new();

    g_array_set_clear_func(culprits, clear_culprit);
    for (guint i = 0; i < search->costs->len; i++) {
        struct cost *cost = &g_array_index(search->costs, struct cost, i);

        cost->group = group_key(search, resting_stack(search, cost->user_stack));
        tally_add(by_key, cost->group, cost->wall_ns);
    }
    g_autoptr(GArray) groups = tally_sorted(by_key);
    for (guint i = 0; i < groups->len; i++) {
        const struct share *group = &g_array_index(groups, struct share, i);

        if ((double)group->amount < search->finder->threshold_ns)
            break;
        struct culprit culprit = culprit_of_group(search, group->id);
        g_array_append_val(culprits, culprit);
    }
    return culprits;
}

GArray *culprits_find(const struct finder *finder, enum cause cause, entry_test *test,
                      enum culprit_grain grain)
{
    uint32_t stack_count = profile_stack_count(finder->profile);
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(struct cost));
    g_autofree struct node *nodes = g_new0(struct node, stack_count);
    struct search search = {finder, cause, finder->profile, grain, costs, nodes, stack_count};

    collect_costs(&search, test);
    if (costs->len)
        move_small_costs_up(&search);
    return large_groups(&search);
}

char *culprit_name(const struct profile *profile, const struct culprit *culprit)
{
    g_autofree char *function = name_without_templates(
        place_function(profile, tally_largest(culprit->proposal->places).id));

    if (!culprit->caller || g_str_equal(function, "main"))
        return g_steal_pointer(&function);

    g_autofree char *caller = name_without_templates(place_function(profile, culprit->caller));
    return g_strdup_printf("%s (called from %s)", function, caller);
}
