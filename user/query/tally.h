/* Sums by id, where the ids are frames or stacks. */
#pragma once

#include <glib.h>
#include <stdint.h>

struct share {
    uint32_t id;
    uint64_t amount;
};

struct tally;

struct tally *tally_new(void);
void tally_free(struct tally *tally);
typedef struct tally Tally;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tally, tally_free)

void tally_add(struct tally *tally, uint32_t id, uint64_t amount);
uint64_t tally_get(const struct tally *tally, uint32_t id);
uint64_t tally_total(const struct tally *tally);

/* How many ids were added to, even if only 0 was added. */
guint tally_count(const struct tally *tally);

/* The largest share; all zeros if there is none. */
struct share tally_largest(const struct tally *tally);

/* Sorts an array of struct share, largest first. */
void shares_sort(GArray *shares);

/* A new array of struct share, largest first. */
GArray *tally_sorted(const struct tally *tally);

/* For sorting: negative if left is the larger. */
static inline int largest_first(uint64_t left, uint64_t right)
{
    return (left < right) - (left > right);
}
