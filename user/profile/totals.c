#include "profile/totals.h"

#include "base/hash.h"

#define FIRST_SLOT_BITS 8

/* So one doubling makes room for a batch. */
G_STATIC_ASSERT(TOTALS_BATCH <= (1 << FIRST_SLOT_BITS) / 2);

/* The key is repeated here, as each further step of a look-up would be another cache miss. */
struct total_slot {
    uint32_t thread_plus_one; /* 0 if the slot is empty */
    uint32_t context;
    uint32_t row;
    struct latest_run latest_run;
};

struct totals_index {
    struct total_slot *slots; /* open addressing */
    unsigned slot_bits;
    guint known_rows; /* later ones were appended, and have no slot yet */
};

struct totals_index *totals_index_new(void)
{
    struct totals_index *index = g_new0(struct totals_index, 1);

    index->slot_bits = FIRST_SLOT_BITS;
    index->slots = g_new0(struct total_slot, (size_t)1 << index->slot_bits);
    return index;
}

void totals_index_free(struct totals_index *index)
{
    g_free(index->slots);
    g_free(index);
}

static size_t first_probe(const struct totals_index *index, uint32_t thread, uint32_t context)
{
    uint64_t hash = ((uint64_t)thread << 32 | context) * HASH_MULTIPLIER;

    return (hash ^ hash >> 32) * HASH_MULTIPLIER >> (64 - index->slot_bits);
}

/* The total's slot, or the empty one where it belongs. */
static struct total_slot *slot_of(const struct totals_index *index, uint32_t thread,
                                  uint32_t context)
{
    size_t mask = ((size_t)1 << index->slot_bits) - 1;

    for (size_t at = first_probe(index, thread, context);; at = (at + 1) & mask) {
        struct total_slot *slot = &index->slots[at];

        if (!slot->thread_plus_one ||
            (slot->thread_plus_one == thread + 1 && slot->context == context))
            return slot;
    }
}

static void make_room(struct totals_index *index, size_t total_count)
{
    size_t slot_count = (size_t)1 << index->slot_bits;

    if (total_count < slot_count / 4 * 3)
        return;

    g_autofree struct total_slot *old = index->slots;
    index->slot_bits++;
    index->slots = g_new0(struct total_slot, 2 * slot_count);
    for (size_t i = 0; i < slot_count; i++) {
        if (old[i].thread_plus_one)
            *slot_of(index, old[i].thread_plus_one - 1, old[i].context) = old[i];
    }
}

static void prepare_for(struct profile *profile, size_t count)
{
    struct totals_index *index = profile->totals_index;

    for (; index->known_rows < profile->totals->len; index->known_rows++) {
        const struct total *total =
            &g_array_index(profile->totals, struct total, index->known_rows);

        make_room(index, index->known_rows);
        *slot_of(index, total->thread, total->context) =
            (struct total_slot){total->thread + 1, total->context, .row = index->known_rows};
    }
    make_room(index, profile->totals->len + count);
}

static struct total_slot *claim_slot(struct profile *profile, uint32_t thread, uint32_t context)
{
    struct total_slot *slot = slot_of(profile->totals_index, thread, context);

    if (!slot->thread_plus_one) {
        *slot = (struct total_slot){thread + 1, context, .row = profile->totals->len};
        g_array_append_vals(profile->totals, &(struct total){thread, context, 0}, 1);
        profile->totals_index->known_rows++;
    }
    return slot;
}

static struct total *total_of(const struct profile *profile, const struct total_slot *slot)
{
    return &g_array_index(profile->totals, struct total, slot->row);
}

void totals_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount)
{
    prepare_for(profile, 0);

    const struct total_slot *slot = claim_slot(profile, thread, context);
    total_of(profile, slot)->amount += amount;
}

/* Step by step for all of them, so that their cache misses overlap. */
void totals_add_batch(struct profile *profile, const struct total *additions, size_t count,
                      struct latest_run **notes)
{
    struct totals_index *index = profile->totals_index;
    struct total_slot *slots[TOTALS_BATCH];

    prepare_for(profile, count);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(
            &index->slots[first_probe(index, additions[i].thread, additions[i].context)]);
    for (size_t i = 0; i < count; i++) {
        slots[i] = claim_slot(profile, additions[i].thread, additions[i].context);
        __builtin_prefetch(total_of(profile, slots[i]));
    }
    for (size_t i = 0; i < count; i++) {
        total_of(profile, slots[i])->amount += additions[i].amount;
        notes[i] = &slots[i]->latest_run;
    }
}

void totals_forget(struct profile *profile)
{
    totals_index_free(profile->totals_index);
    profile->totals_index = totals_index_new();
    g_array_set_size(profile->totals, 0);
}
