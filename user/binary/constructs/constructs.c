/*
 * A region is a sequence of constructs, each of which ends at a barrier or at the join. Code
 * between two constructs counts with the one that follows it, as that is where the team waits for
 * it; if none follows before the barrier, it counts with the one before.
 */
#include "binary/constructs/constructs.h"

#include "binary/code/callee.h"
#include "binary/code/function_parts.h"
#include "binary/code/references.h"
#include "binary/constructs/directives.h"
#include "binary/constructs/outline.h"
#include "binary/module_private.h"

/* Some steps take time for each pair of constructs. */
#define MAX_CONSTRUCTS 2000

struct stretch {
    struct range range;
    const struct construct_set *set;
};

struct function_constructs {
    GArray *constructs; /* struct construct */
    GPtrArray *sets;    /* the first are those of one member, by label; then the barriers' */
    GArray *stretches;  /* struct stretch, sorted */
    const struct construct_set *at_return;
};

struct module_constructs {
    GArray *calls;         /* uint64_t: the ways to the runtime's worksharing calls */
    GHashTable *functions; /* an entry -> struct function_constructs, or NULL if it has none */
};

/* A thread with no iterations skips its loop, and may reach a copy of the loop's barrier. */
static void join_tests_to_loops(struct outline *outline)
{
    outline_spread(outline);
    for (guint i = 0; i < outline->steps->len; i++) {
        struct step *step = step_at(outline, i);

        if (step->tested && !step->own && !step->is_within && is_one_label(step->next) &&
            construct_labelled(outline, step->next)->schedule == SCHEDULE_STATIC)
            step->own = step->next;
    }
}

static void find_explicit_barriers(struct outline *outline, struct directives *directives)
{
    outline_spread(outline);
    for (guint i = 0; i < outline->steps->len && outline->constructs->len < MAX_CONSTRUCTS; i++) {
        enum mark mark = step_at(outline, i)->mark;

        if (mark == MARK_BARRIER || mark == MARK_EXPLICIT_BARRIER)
            place_barrier(outline, directives, i);
    }
}

static const struct construct_set *add_set(struct function_constructs *function,
                                           const uint32_t *labels, size_t count, bool is_barrier)
{
    struct construct_set *set = g_malloc(sizeof(*set) + count * sizeof(void *));

    *set = (struct construct_set){is_barrier, count};
    for (size_t i = 0; i < count; i++)
        set->members[i] = &g_array_index(function->constructs, struct construct, labels[i] - 1);
    g_ptr_array_add(function->sets, set);
    return set;
}

static void add_label(GArray *labels, uint32_t label)
{
    for (guint i = 0; i < labels->len; i++) {
        if (g_array_index(labels, uint32_t, i) == label)
            return;
    }
    if (label)
        g_array_append_val(labels, label);
}

/* Adds the constructs that a thread can last have been in when it reaches the step. */
static void add_labels_before(const struct outline *outline, const struct step *step,
                              GArray *labels)
{
    if (step->before != SEVERAL_LABELS) {
        add_label(labels, step->before);
        return;
    }

    g_autoptr(GArray) pending = g_array_new(false, false, sizeof(uint32_t));
    g_autofree bool *is_seen = g_new0(bool, outline->blocks->len);
    g_array_append_val(pending, step->block);
    for (guint done = 0; done < pending->len; done++) {
        GArray *earlier =
            block_at(outline->blocks, g_array_index(pending, uint32_t, done))->predecessors;

        for (guint i = 0; i < earlier->len; i++) {
            uint32_t number = g_array_index(earlier, uint32_t, i);
            uint32_t label = label_after(last_step(outline, block_at(outline->blocks, number)));

            if (label != SEVERAL_LABELS)
                add_label(labels, label);
            else if (!is_seen[number])
                g_array_append_val(pending, number);
            is_seen[number] = true;
        }
    }
}

static void add_labels_of_barrier(const struct outline *outline, const struct step *barrier,
                                  GArray *labels)
{
    if (barrier->own)
        add_label(labels, barrier->own);
    else
        add_labels_before(outline, barrier, labels);
}

static const struct construct_set *set_of_labels(struct function_constructs *function,
                                                 const GArray *labels)
{
    return labels->len ? add_set(function, (uint32_t *)labels->data, labels->len, true) : NULL;
}

/* A function that has jumped to a barrier is off the stack, so any such jump may have been taken.
 */
static const struct construct_set *set_of_tail_barriers(struct function_constructs *function,
                                                        const struct outline *outline)
{
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(uint32_t));

    for (guint i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);

        if (is_barrier(step) && step->code.flow != FLOW_CALL)
            add_labels_of_barrier(outline, step, labels);
    }
    return set_of_labels(function, labels);
}

static const struct construct_set *set_of_returns(struct function_constructs *function,
                                                  const struct outline *outline)
{
    g_autoptr(GArray) labels = g_array_new(false, false, sizeof(uint32_t));

    for (guint i = 0; i < outline->blocks->len; i++) {
        const struct block *block = block_at(outline->blocks, i);
        const struct step *last = last_step(outline, block);

        if (block->returns && !is_barrier(last))
            add_labels_before(outline, last, labels);
    }
    return set_of_labels(function, labels);
}

static const struct construct_set *set_of_step(struct function_constructs *function,
                                               const struct outline *outline,
                                               const struct step *step)
{
    if (is_barrier(step)) {
        g_autoptr(GArray) labels = g_array_new(false, false, sizeof(uint32_t));

        add_labels_of_barrier(outline, step, labels);
        return set_of_labels(function, labels);
    }

    uint32_t label = step->own
                         ?: !step->is_within && is_one_label(step->next) ? step->next
                                                                         : step->before;
    return is_one_label(label) ? function->sets->pdata[label - 1] : NULL;
}

static void add_stretches(struct function_constructs *function, const struct outline *outline)
{
    const struct construct_set *tail_barriers = set_of_tail_barriers(function, outline);
    GArray *stretches = function->stretches;

    for (guint i = 0; i < outline->steps->len; i++) {
        const struct step *step = step_at(outline, i);
        bool is_tail_barrier = is_barrier(step) && step->code.flow != FLOW_CALL;
        struct stretch stretch = {
            step->code.range,
            is_tail_barrier ? tail_barriers : set_of_step(function, outline, step),
        };
        struct stretch *last =
            i ? &g_array_index(stretches, struct stretch, stretches->len - 1) : NULL;

        if (last && last->set == stretch.set && last->range.end == stretch.range.start)
            last->range.end = stretch.range.end;
        else
            g_array_append_val(stretches, stretch);
    }
    ranges_sort(stretches);
}

static struct function_constructs *keep_constructs(const struct outline *outline)
{
    struct function_constructs *function = g_new(struct function_constructs, 1);

    function->constructs = g_array_ref(outline->constructs);
    function->sets = g_ptr_array_new_with_free_func(g_free);
    function->stretches = g_array_new(false, false, sizeof(struct stretch));
    for (uint32_t label = 1; label <= outline->constructs->len; label++)
        add_set(function, &label, 1, false);
    add_stretches(function, outline);
    function->at_return = set_of_returns(function, outline);
    return function;
}

static struct function_constructs *read_function(struct module *module, uint64_t entry)
{
    struct outline *outline = outline_new(module, entry);
    struct function_constructs *function = NULL;

    if (!outline)
        return NULL;
    find_worksharing_calls(outline);
    find_static_loops(outline);
    if (outline->constructs->len < MAX_CONSTRUCTS) {
        g_autoptr(Directives) directives = directives_new(module);

        place_constructs(outline, directives);
        join_tests_to_loops(outline);
        find_explicit_barriers(outline, directives);
        outline_spread(outline);
        function = keep_constructs(outline);
    }
    outline_free(outline);
    return function;
}

static void free_function(void *data)
{
    struct function_constructs *function = data;

    if (!function)
        return;
    g_array_unref(function->constructs);
    g_ptr_array_unref(function->sets);
    g_array_unref(function->stretches);
    g_free(function);
}

static void *new_constructs(struct module *module)
{
    struct module_constructs *known = g_new(struct module_constructs, 1);
    bool has_slot = false;

    known->calls = callee_addresses(module, is_worksharing_call, &has_slot);
    known->functions = g_hash_table_new_full(NULL, NULL, NULL, free_function);
    return known;
}

static void free_constructs(void *data)
{
    struct module_constructs *known = data;

    g_array_unref(known->calls);
    g_hash_table_unref(known->functions);
    g_free(known);
}

/* Most functions have no constructs, and this tells so without decoding them. */
static bool refers_to_any(struct module *module, struct range range, GArray *targets)
{
    g_autoptr(GArray) references = g_array_new(false, false, sizeof(uint64_t));

    references_find(module, range, targets, references);
    return references->len;
}

static const struct function_constructs *function_at(struct module *module, uint64_t address)
{
    struct module_constructs *known =
        module_cache(module, CACHE_CONSTRUCTS, new_constructs, free_constructs);
    struct range range;
    void *function;

    if (!known->calls->len || module_role(module, address) != CODE_PROGRAM ||
        !function_bounds(module, address, &range))
        return NULL;
    if (!g_hash_table_lookup_extended(known->functions, GSIZE_TO_POINTER(range.start), NULL,
                                      &function)) {
        function =
            refers_to_any(module, range, known->calls) ? read_function(module, range.start) : NULL;
        g_hash_table_insert(known->functions, GSIZE_TO_POINTER(range.start), function);
    }
    return function;
}

const struct construct_set *constructs_at(struct module *module, uint64_t address)
{
    const struct function_constructs *function = function_at(module, address);
    const struct stretch *stretch = function ? ranges_find(function->stretches, address) : NULL;

    return stretch ? stretch->set : NULL;
}

const struct construct_set *constructs_at_return(struct module *module, uint64_t address)
{
    const struct function_constructs *function = function_at(module, address);

    return function ? function->at_return : NULL;
}
