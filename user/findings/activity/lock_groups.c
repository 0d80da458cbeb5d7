#include "findings/activity/lock_groups.h"

#include "binary/symbols/names.h"
#include "profile/place.h"
#include "query/locks/lock_figures.h"

struct lock_group {
    uint32_t first; /* the only field that is set for the group's other locks */
    bool is_deadlocked;
    bool has_sections;
};

struct awaited_lock {
    uint32_t group;
    uint64_t ns;
};

struct lock_groups {
    struct profile *profile;
    struct lock_group *by_lock;
    GHashTable *by_site;     /* a holder's place -> its group */
    GHashTable *by_function; /* a waiter's function -> struct awaited_lock, its longest wait */
};

static void find_firsts(struct lock_groups *groups)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new(NULL, NULL);
    const GArray *steps = profile_deadlock_steps(groups->profile);

    for (uint32_t id = 1; id < profile_lock_count(groups->profile); id++) {
        void *key =
            GSIZE_TO_POINTER(lock_group_key(groups->profile, profile_lock(groups->profile, id)));

        if (!g_hash_table_contains(firsts, key))
            g_hash_table_insert(firsts, key, GUINT_TO_POINTER(id));
        groups->by_lock[id].first = GPOINTER_TO_UINT(g_hash_table_lookup(firsts, key));
    }
    for (guint i = 0; i < steps->len; i++) {
        uint32_t group = lock_group_of(groups, g_array_index(steps, struct deadlock_step, i).lock);

        groups->by_lock[group].is_deadlocked = group != 0;
    }
}

static void *function_key(struct profile *profile, uint32_t stack)
{
    return GUINT_TO_POINTER(profile_function_of(profile, place_of_stack(profile, stack)));
}

static void note_wait(struct lock_groups *groups, const struct context *context, uint64_t ns)
{
    struct profile *profile = groups->profile;
    struct awaited_lock wait = {lock_group_of(groups, context->lock), ns};

    if (context->measure == MEASURE_BLAME && context->lock_site)
        g_hash_table_insert(groups->by_site,
                            GUINT_TO_POINTER(place_of_stack(profile, context->lock_site)),
                            GUINT_TO_POINTER(wait.group));
    if (context->measure != MEASURE_TIME)
        return;

    void *function = function_key(profile, context->stack);
    const struct awaited_lock *longest = g_hash_table_lookup(groups->by_function, function);
    if (!longest || longest->ns < ns)
        g_hash_table_insert(groups->by_function, function, g_memdup2(&wait, sizeof(wait)));
}

struct lock_groups *lock_groups_new(const struct selection *selection)
{
    struct profile *profile = selection->profile;
    struct lock_groups *groups = g_new(struct lock_groups, 1);

    *groups = (struct lock_groups){
        profile, g_new0(struct lock_group, profile_lock_count(profile) + 1),
        g_hash_table_new(NULL, NULL), g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    find_firsts(groups);
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->lock)
            note_wait(groups, context, total->amount);
    }
    for (guint i = 0; i < selection->totals->len; i++) {
        const struct context *context =
            profile_context(profile, selection_total(selection, i)->context);

        if (context->measure == MEASURE_TIME && context->lock_site)
            groups->by_lock[lock_group_of_section(groups, context->lock_site)].has_sections = true;
    }
    return groups;
}

void lock_groups_free(struct lock_groups *groups)
{
    g_free(groups->by_lock);
    g_hash_table_unref(groups->by_site);
    g_hash_table_unref(groups->by_function);
    g_free(groups);
}

uint32_t lock_group_of(const struct lock_groups *groups, uint32_t lock)
{
    return groups->by_lock[lock].first;
}

bool lock_group_is_deadlocked(const struct lock_groups *groups, uint32_t group)
{
    return groups->by_lock[group].is_deadlocked;
}

bool lock_group_has_sections(const struct lock_groups *groups, uint32_t group)
{
    return groups->by_lock[group].has_sections;
}

uint32_t lock_group_of_section(const struct lock_groups *groups, uint32_t lock_site)
{
    void *place = GUINT_TO_POINTER(place_of_stack(groups->profile, lock_site));

    return GPOINTER_TO_UINT(g_hash_table_lookup(groups->by_site, place));
}

uint32_t lock_group_awaited_at(const struct lock_groups *groups, uint32_t stack)
{
    const struct awaited_lock *awaited =
        g_hash_table_lookup(groups->by_function, function_key(groups->profile, stack));

    return awaited ? awaited->group : 0;
}

/* Looks only at the function that the program called: the runtimes take locks of their own. */
static bool calls_one_of(const struct profile *profile, uint32_t stack, const char *const *patterns)
{
    uint32_t user = place_user_stack(profile, stack);

    for (; user && stack != user; stack = profile_stack(profile, stack)->parent) {
        const struct stack *node = profile_stack(profile, stack);
        const struct frame *caller = stack_leaf(profile, node->parent);

        if (caller->hidden || caller->origin == ORIGIN_KERNEL)
            continue;
        for (const char *const *pattern = patterns; *pattern; pattern++) {
            if (name_matches(place_function(profile, node->frame), *pattern))
                return true;
        }
    }
    return false;
}

bool place_calls_lock(const struct profile *profile, uint32_t stack)
{
    static const char *const patterns[] = {"*pthread_*lock*", "*omp_*_lock*",      "__kmpc_*_lock",
                                           "GOMP_critical_*", "__kmpc_*critical*", "GOMP_atomic_*",
                                           "GOMP_ordered_*",  "__kmpc_*ordered",   NULL};

    return calls_one_of(profile, stack, patterns);
}

bool place_tests_lock(const struct profile *profile, uint32_t stack)
{
    static const char *const patterns[] = {"*omp_test_*lock*", "__kmpc_test_*lock", NULL};

    return calls_one_of(profile, stack, patterns);
}
