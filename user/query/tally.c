#include "query/tally.h"

struct tally {
    GArray *shares;
    GHashTable *rows; /* id -> index in shares, plus one */
    uint64_t total;
};

struct tally *tally_new(void)
{
    struct tally *tally = g_new0(struct tally, 1);

    tally->shares = g_array_new(FALSE, FALSE, sizeof(struct share));
    tally->rows = g_hash_table_new(NULL, NULL);
    return tally;
}

void tally_free(struct tally *tally)
{
    if (!tally)
        return;
    g_array_unref(tally->shares);
    g_hash_table_unref(tally->rows);
    g_free(tally);
}

static struct share *find(const struct tally *tally, uint32_t id)
{
    guint row = GPOINTER_TO_UINT(g_hash_table_lookup(tally->rows, GUINT_TO_POINTER(id)));

    return row ? &g_array_index(tally->shares, struct share, row - 1) : NULL;
}

void tally_add(struct tally *tally, uint32_t id, uint64_t amount)
{
    struct share *share = find(tally, id);

    tally->total += amount;
    if (share) {
        share->amount += amount;
        return;
    }
    g_array_append_vals(tally->shares, &(struct share){id, amount}, 1);
    g_hash_table_insert(tally->rows, GUINT_TO_POINTER(id), GUINT_TO_POINTER(tally->shares->len));
}

uint64_t tally_get(const struct tally *tally, uint32_t id)
{
    const struct share *share = find(tally, id);

    return share ? share->amount : 0;
}

uint64_t tally_total(const struct tally *tally)
{
    return tally->total;
}

guint tally_count(const struct tally *tally)
{
    return tally->shares->len;
}

struct share tally_largest(const struct tally *tally)
{
    struct share largest = {0};

    for (guint i = 0; i < tally->shares->len; i++) {
        if (g_array_index(tally->shares, struct share, i).amount > largest.amount)
            largest = g_array_index(tally->shares, struct share, i);
    }
    return largest;
}

static int by_amount(const void *left, const void *right)
{
    return largest_first(((const struct share *)left)->amount,
                         ((const struct share *)right)->amount);
}

void shares_sort(GArray *shares)
{
    g_array_sort(shares, by_amount);
}

GArray *tally_sorted(const struct tally *tally)
{
    GArray *sorted = g_array_copy(tally->shares);

    shares_sort(sorted);
    return sorted;
}
