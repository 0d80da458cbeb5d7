/*
 * Only items of one name can match. Several share a name when a function has several regions, say.
 * Edits seldom reorder those, so the two lists are aligned like two texts: in order, for the
 * highest total likeness. Lines count for little, as an edit above can put one loop on another's
 * old line.
 */
#include "diff/diff_match.h"

#include <string.h>

#define ANY_PAIR 1.0
#define EQUAL_TIME 2.0
#define EQUAL_POSITION 0.9
#define OTHER_CODE (-3.0)
#define BARELY_ALIKE 0.1 /* still better than calling one item gone and another new */
#define MAX_ALIGNED_PAIRS (1 << 20)

struct namesakes {
    const struct diff_item *const *items;
    size_t count;
};

static double sum_of(GHashTable *leaves)
{
    GHashTableIter iterator;
    void *ns;
    double sum = 0;

    for (g_hash_table_iter_init(&iterator, leaves); g_hash_table_iter_next(&iterator, NULL, &ns);)
        sum += (double)GPOINTER_TO_SIZE(ns);
    return sum;
}

/* The share of their work that two bodies do in the same functions. */
static double overlap(const struct diff_item *old, const struct diff_item *new)
{
    GHashTableIter iterator;
    void *function;
    void *ns;
    double shared = 0;

    if (!old->leaves || !new->leaves)
        return 1;

    double old_sum = sum_of(old->leaves);
    double new_sum = sum_of(new->leaves);
    g_hash_table_iter_init(&iterator, old->leaves);
    while (g_hash_table_iter_next(&iterator, &function, &ns)) {
        double new_ns = (double)GPOINTER_TO_SIZE(g_hash_table_lookup(new->leaves, function));

        shared += MIN((double)GPOINTER_TO_SIZE(ns) / old_sum, new_ns / new_sum);
    }
    return shared;
}

static double likeness(const struct diff_item *old, const struct diff_item *new)
{
    uint64_t longer = MAX(MAX(old->time.ns, new->time.ns), 1);
    double score = ANY_PAIR + EQUAL_TIME * (double)MIN(old->time.ns, new->time.ns) / (double)longer;

    if (old->line == new->line || old->offset == new->offset)
        score += EQUAL_POSITION;
    score += OTHER_CODE * (strcmp(old->file, new->file) != 0 ? 1 : 1 - overlap(old, new));
    return MAX(score, BARELY_ALIKE);
}

static void align(struct namesakes old, struct namesakes new, pair_visitor *visit, void *data)
{
    size_t width = new.count + 1;
    /* The best total for what is left from old item i and new item j on. */
    g_autofree double *best = g_new0(double, (old.count + 1) * width);

    for (size_t i = old.count; i-- > 0;) {
        for (size_t j = new.count; j-- > 0;) {
            double *cell = &best[i * width + j];
            double paired = likeness(old.items[i], new.items[j]) + cell[width + 1];

            *cell = MAX(paired, MAX(cell[width], cell[1]));
        }
    }
    for (size_t i = 0, j = 0; i < old.count || j < new.count;) {
        const double *cell = &best[i * width + j];

        if (i < old.count && (j == new.count || *cell == cell[width]))
            visit(old.items[i++], NULL, data);
        else if (i == old.count || *cell == cell[1])
            visit(NULL, new.items[j++], data);
        else
            visit(old.items[i++], new.items[j++], data);
    }
}

static void pair_in_order(struct namesakes old, struct namesakes new, pair_visitor *visit,
                          void *data)
{
    for (size_t i = 0; i < MAX(old.count, new.count); i++)
        visit(i < old.count ? old.items[i] : NULL, i < new.count ? new.items[i] : NULL, data);
}

static const char *name_at(const GPtrArray *items, guint index)
{
    return index < items->len ? ((const struct diff_item *)items->pdata[index])->name : NULL;
}

static struct namesakes take_named(const GPtrArray *items, guint *index, const char *name)
{
    guint first = *index;

    while (g_strcmp0(name_at(items, *index), name) == 0)
        ++*index;
    return (struct namesakes){
        .items = *index > first ? (const struct diff_item *const *)&items->pdata[first] : NULL,
        .count = *index - first,
    };
}

void diff_match(const GPtrArray *old, const GPtrArray *new, pair_visitor *visit, void *data)
{
    for (guint i = 0, j = 0; i < old->len || j < new->len;) {
        bool old_is_next =
            j == new->len || (i < old->len && g_strcmp0(name_at(old, i), name_at(new, j)) < 0);
        const char *name = old_is_next ? name_at(old, i) : name_at(new, j);
        struct namesakes old_items = take_named(old, &i, name);
        struct namesakes new_items = take_named(new, &j, name);

        if (old_items.count * new_items.count <= MAX_ALIGNED_PAIRS)
            align(old_items, new_items, visit, data);
        else
            pair_in_order(old_items, new_items, visit, data);
    }
}
