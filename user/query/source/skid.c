#include "query/source/skid.h"

#include "binary/architecture.h"
#include "profile/hot_code.h"
#include "profile/place.h"
#include "query/source/code_listing.h"
#include "query/tally.h"

/* Code with less of the work is not decoded. */
#define LEAST_DECODED_SHARE 0.005

static uint32_t user_place(const struct profile *profile, uint32_t stack)
{
    return profile_stack(profile, place_user_stack(profile, stack))->frame;
}

static struct tally *work_by_place(const struct profile *profile)
{
    g_autofree uint64_t *by_stack = g_new0(uint64_t, profile_stack_count(profile));
    struct tally *work = tally_new();

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_TIME && context->state == STATE_WORK)
            by_stack[context->stack] += total->amount;
    }
    for (uint32_t stack = 1; stack < profile_stack_count(profile); stack++) {
        if (by_stack[stack])
            tally_add(work, user_place(profile, stack), by_stack[stack]);
    }
    return work;
}

static void add_function(const struct profile *profile, uint32_t entry_part,
                         const struct tally *work, GHashTable *skids)
{
    struct code_listing *listing = code_listing_new(profile, entry_part);

    for (guint i = 0; i < listing->instructions->len; i++) {
        const struct listed_instruction *listed = listing_at(listing, i);

        if (!listed->work_ns || !listed->follows_cause)
            continue;

        uint32_t from = user_place(profile, listed->stack);
        struct skid skid = {user_place(profile, listed[-1].stack),
                            (double)listed->work_ns /
                                (double)MAX(tally_get(work, from), listed->work_ns)};
        if (!from || from == skid.to || !profile_frame(profile, skid.to)->line)
            continue;
        if (!g_hash_table_contains(skids, GUINT_TO_POINTER(from)))
            g_hash_table_insert(skids, GUINT_TO_POINTER(from),
                                g_array_new(FALSE, FALSE, sizeof(struct skid)));
        g_array_append_vals(g_hash_table_lookup(skids, GUINT_TO_POINTER(from)), &skid, 1);
    }
    code_listing_free(listing);
}

static void find_skids(const struct profile *profile, GHashTable *skids)
{
    const GArray *marks = profile_code_marks(profile);
    g_autoptr(Tally) work = work_by_place(profile);
    g_autoptr(Tally) by_part = tally_new();

    for (guint i = 0; i < marks->len; i++) {
        const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);

        tally_add(by_part, profile_code_part(profile, mark->part)->entry_part ?: mark->part,
                  mark->work_ns);
    }

    g_autoptr(GArray) parts = tally_sorted(by_part);
    for (guint i = 0; i < parts->len; i++) {
        const struct share *part = &g_array_index(parts, struct share, i);

        if ((double)part->amount > LEAST_DECODED_SHARE * (double)tally_total(by_part))
            add_function(profile, part->id, work, skids);
    }
}

const GArray *skids_from(const struct profile *profile, uint32_t place)
{
    static const char key;
    GHashTable *skids = profile_attachment(profile, &key);

    if (!skids && profile_code_marks(profile)->len &&
        g_str_equal(profile_architecture(profile), native_architecture)) {
        skids = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        profile_attach(profile, &key, skids, (GDestroyNotify)g_hash_table_unref);
        find_skids(profile, skids);
    }
    return skids ? g_hash_table_lookup(skids, GUINT_TO_POINTER(place)) : NULL;
}
