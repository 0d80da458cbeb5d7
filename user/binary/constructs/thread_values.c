/*
 * Follows the thread's number and the team's size through registers and the stack frame, to find
 * the branches that depend on them. gcc shares out a static loop of n iterations like this:
 *
 *     share = n / team_size;  start = share * thread_number;  for (i = start; i < start + share;
 * ...
 */
#include <string.h>

#include "binary/code/effects.h"
#include "binary/constructs/outline.h"

#define MAX_PLACES 256
#define NO_PLACE MAX_PLACES

/* The origin_bits of each register, and then of the slots that such values are stored in. */
struct origins {
    uint8_t of[MAX_PLACES];
};

struct tracer {
    struct outline *outline;
    struct effects *effects;  /* by step */
    struct origins *at_start; /* by block */
    bool *is_due;             /* by block */
    GHashTable *places;       /* a slot -> its index in struct origins */
};

static unsigned place_of_slot(struct tracer *tracer, uint64_t slot, bool may_add)
{
    unsigned place = GPOINTER_TO_UINT(g_hash_table_lookup(tracer->places, GSIZE_TO_POINTER(slot)));

    if (place || !may_add)
        return place ?: NO_PLACE;
    place = MIN(MAX_REGISTERS + g_hash_table_size(tracer->places), NO_PLACE);
    g_hash_table_insert(tracer->places, GSIZE_TO_POINTER(slot), GUINT_TO_POINTER(place));
    return place;
}

static uint8_t origins_read(struct tracer *tracer, const struct origins *origins,
                            const struct effects *effects)
{
    unsigned place = effects->reads_slot ? place_of_slot(tracer, effects->slot, false) : NO_PLACE;
    uint8_t bits = place == NO_PLACE ? 0 : origins->of[place];

    for (uint64_t left = effects->reads; left; left &= left - 1)
        bits |= origins->of[__builtin_ctzll(left)];
    return bits;
}

static uint8_t origins_written(struct step *step, const struct effects *effects, uint8_t bits)
{
    if (step->mark == MARK_THREAD_NUMBER)
        return FROM_THREAD_NUMBER;
    if (step->mark == MARK_TEAM_SIZE)
        return FROM_TEAM_SIZE;
    /* A reduction's retries are no part of the loop before them. */
    if (effects->is_atomic)
        return 0;
    if (effects->divides && bits == FROM_TEAM_SIZE)
        step->shares_out = true;
    if (effects->divides && bits & FROM_TEAM_SIZE)
        return bits | FROM_SHARE;
    if (effects->multiplies && bits & FROM_SHARE && bits & FROM_THREAD_NUMBER)
        return bits | FROM_START;
    return bits;
}

static void trace_step(struct tracer *tracer, struct origins *origins, uint32_t index)
{
    struct step *step = step_at(tracer->outline, index);
    const struct effects *effects = &tracer->effects[index];
    uint8_t bits = origins_written(step, effects, origins_read(tracer, origins, effects));
    unsigned place = effects->writes_slot ? place_of_slot(tracer, effects->slot, bits) : NO_PLACE;

    if (step->code.flow == FLOW_BRANCH)
        step->tested = bits;
    if (place != NO_PLACE)
        origins->of[place] = bits;
    for (uint64_t left = effects->writes; left; left &= left - 1)
        origins->of[__builtin_ctzll(left)] = bits;
}

static void trace_block(struct tracer *tracer, uint32_t number)
{
    const struct block *block = block_at(tracer->outline->blocks, number);
    struct origins origins = tracer->at_start[number];

    for (uint32_t i = 0; i < block->count; i++)
        trace_step(tracer, &origins, block->first + i);
    for (guint i = 0; i < block->successors->len; i++) {
        uint32_t successor = g_array_index(block->successors, uint32_t, i);
        struct origins *known = &tracer->at_start[successor];
        uint8_t added = 0;

        for (size_t place = 0; place < MAX_PLACES; place++) {
            added |= origins.of[place] & ~known->of[place];
            known->of[place] |= origins.of[place];
        }
        tracer->is_due[successor] |= added != 0;
    }
}

void trace_thread_values(struct outline *outline)
{
    guint count = outline->blocks->len;
    g_autofree struct effects *effects = g_new(struct effects, outline->steps->len);
    g_autofree struct origins *at_start = g_new0(struct origins, count);
    g_autofree bool *is_due = memset(g_new(bool, count), true, count);
    g_autoptr(GHashTable) places = g_hash_table_new(NULL, NULL);
    struct tracer tracer = {outline, effects, at_start, is_due, places};

    for (guint i = 0; i < outline->steps->len; i++)
        effects[i] = effects_of(outline->module, &step_at(outline, i)->code);
    while (memchr(is_due, true, count)) {
        for (uint32_t number = 0; number < count; number++) {
            if (is_due[number]) {
                is_due[number] = false;
                trace_block(&tracer, number);
            }
        }
    }
}
