#include "openmp/snapshot/excess_work.h"

#include "base/hash.h"
#include "base/intern.h"
#include "openmp/snapshot/attribution.h"
#include "profile/place.h"

#define CANDIDATES 16
#define SIGNIFICANT_DEVIATIONS 3
/* Where no work is in excess, all of it shares the blame. */
#define WEIGHT_OF_EVEN_WORK (1.0 / 32)

/* Rows that are found by a key, and start as zeros. A pointer holds until the next is added. */
struct counts {
    struct intern_table *keys;
    GArray *rows;
};

/* All counts are ticks. A part is a construct or a whole region, with one size of team. */
struct part {
    uint32_t most_own; /* of any one thread */
    uint32_t threads;
    uint32_t candidates[CANDIDATES]; /* pieces, or 0 */
};

struct member {
    uint32_t start;
    uint32_t own;
    uint32_t waited;
    uint32_t explained;
    bool is_beside_work;  /* a teammate is busy at its latest tick */
    bool was_beside_work; /* and at the one before */
    /* The rest leaves out the ticks at which a teammate's work was preempted. */
    uint32_t unstalled[2];   /* its own and its waiting ticks */
    uint32_t beside_work[2]; /* those of them at which a teammate was busy */
    uint32_t changes;        /* between the two, from one of its samples here to the next */
    bool is_waiting;
};

/* A thread's rows for one construct, and then for its whole region. */
struct seat {
    uint32_t parts[2];
    uint32_t members[2];
};

struct piece_key {
    uint32_t part;
    struct culprit_sample sample;
};

/* One thread's work at one stack. */
struct piece {
    uint32_t ticks;
    uint32_t blamed;
    uint32_t code;  /* the same work of all threads */
    uint32_t whole; /* the same piece in its region's part */
};

struct excess_work {
    const struct profile *profile;
    struct counts parts;
    struct counts members;
    struct counts seats;
    struct counts pieces;
    struct counts codes; /* uint32_t */
};

static struct counts counts_new(size_t key_size, guint row_size)
{
    return (struct counts){intern_table_new(key_size), g_array_new(FALSE, TRUE, row_size)};
}

static uint32_t counts_find(struct counts *counts, const void *key)
{
    uint32_t id = intern(counts->keys, key);

    if (id >= counts->rows->len)
        g_array_set_size(counts->rows, id + 1);
    return id;
}

#define ROW(counts, type, id) (&g_array_index((counts).rows, type, id))

struct excess_work *excess_work_new(const struct profile *profile)
{
    struct excess_work *excess = g_new(struct excess_work, 1);

    *excess = (struct excess_work){
        profile,
        counts_new(3 * sizeof(uint32_t), sizeof(struct part)),
        counts_new(2 * sizeof(uint32_t), sizeof(struct member)),
        counts_new(4 * sizeof(uint32_t), sizeof(struct seat)),
        counts_new(sizeof(struct piece_key), sizeof(struct piece)),
        counts_new(sizeof(struct piece_key), sizeof(uint32_t)),
    };
    return excess;
}

void excess_work_free(struct excess_work *excess)
{
    if (!excess)
        return;

    const struct counts all[] = {excess->parts, excess->members, excess->seats, excess->pieces,
                                 excess->codes};
    for (size_t i = 0; i < G_N_ELEMENTS(all); i++) {
        intern_table_free(all[i].keys);
        g_array_unref(all[i].rows);
    }
    g_free(excess);
}

static struct seat seat_of(struct excess_work *excess, const struct thread_view *view)
{
    const struct team *team = view->team;
    uint32_t id = counts_find(
        &excess->seats, (uint32_t[]){team->region, view->construct, team->size, view->thread});
    struct seat *seat = ROW(excess->seats, struct seat, id);

    for (int is_whole = 0; is_whole <= 1 && !seat->members[true]; is_whole++) {
        seat->parts[is_whole] = counts_find(
            &excess->parts, (uint32_t[]){team->region, is_whole ? 0 : view->construct, team->size});
        seat->members[is_whole] =
            counts_find(&excess->members, (uint32_t[]){seat->parts[is_whole], view->thread});
    }
    return *seat;
}

static struct part *part_of(const struct excess_work *excess, struct seat seat, bool is_whole)
{
    return ROW(excess->parts, struct part, seat.parts[is_whole]);
}

static struct member *member_of(const struct excess_work *excess, struct seat seat, bool is_whole)
{
    return ROW(excess->members, struct member, seat.members[is_whole]);
}

/* Each piece gets its turns in proportion to its excess over the team's mean. */
static double urgency(const struct excess_work *excess, const struct part *part, uint32_t id)
{
    const struct piece *piece = ROW(excess->pieces, struct piece, id);
    double mean = id ? (double)*ROW(excess->codes, uint32_t, piece->code) / part->threads : 0;

    return (MAX(piece->ticks - mean, 0) + WEIGHT_OF_EVEN_WORK * piece->ticks) / (piece->blamed + 1);
}

/* The runtime's frames differ between a primary thread and a worker. */
static uint32_t visible_code(const struct profile *profile, uint32_t stack)
{
    uint64_t hash = 0;

    for (; stack; stack = profile_stack(profile, stack)->parent) {
        if (!stack_leaf(profile, stack)->hidden)
            hash = (hash + profile_stack(profile, stack)->frame) * HASH_MULTIPLIER;
    }
    return hash >> 32;
}

static uint32_t find_piece(struct excess_work *excess, uint32_t part,
                           const struct thread_view *view)
{
    struct piece_key key = {part, culprit_sample_of(view)};
    uint32_t id = counts_find(&excess->pieces, &key);
    struct piece *piece = ROW(excess->pieces, struct piece, id);

    if (!piece->code) {
        key.sample.thread = 0;
        key.sample.stack = visible_code(excess->profile, view->stack);
        piece->code = counts_find(&excess->codes, &key);
    }
    return id;
}

static void count_piece(struct excess_work *excess, struct part *part, uint32_t id)
{
    struct piece *piece = ROW(excess->pieces, struct piece, id);
    uint32_t *weakest = part->candidates;
    double least = G_MAXDOUBLE;

    piece->ticks++;
    ++*ROW(excess->codes, uint32_t, piece->code);
    for (uint32_t *candidate = part->candidates; candidate < part->candidates + CANDIDATES;
         candidate++) {
        if (*candidate == id)
            return;

        double its = urgency(excess, part, *candidate);
        weakest = its < least ? candidate : weakest;
        least = MIN(least, its);
    }
    if (urgency(excess, part, id) > least)
        *weakest = id;
}

static void add_piece(struct excess_work *excess, struct seat seat, const struct thread_view *view)
{
    uint32_t id = find_piece(excess, seat.parts[false], view);
    uint32_t whole =
        ROW(excess->pieces, struct piece, id)->whole ?: find_piece(excess, seat.parts[true], view);

    ROW(excess->pieces, struct piece, id)->whole = whole;
    count_piece(excess, part_of(excess, seat, false), id);
    count_piece(excess, part_of(excess, seat, true), whole);
}

static void note_rhythm(struct member *member, bool is_waiting)
{
    member->beside_work[is_waiting] += member->is_beside_work;
    member->changes += member->is_waiting != is_waiting && member->own + member->waited;
    member->is_waiting = is_waiting;
    member->unstalled[is_waiting]++;
}

void excess_work_add(struct excess_work *excess, const struct thread_view *view)
{
    bool is_waiting = view->state == STATE_BARRIER || view->state == STATE_TASKWAIT;
    struct seat seat = seat_of(excess, view);

    for (int is_whole = 0; is_whole <= 1; is_whole++) {
        struct part *part = part_of(excess, seat, is_whole);
        struct member *member = member_of(excess, seat, is_whole);

        /* A thread that is new to the team is not behind for what came before. */
        if (!member->own && !member->waited)
            member->start = part->most_own;
        member->was_beside_work = member->is_beside_work;
        member->is_beside_work =
            view->team->busy_members > (!is_waiting && view->state != STATE_LOCK);
        if (!view->team->is_stalled)
            note_rhythm(member, is_waiting);
        ++*(is_waiting ? &member->waited : &member->own);
        part->most_own = MAX(part->most_own, member->own + member->start);
        part->threads = MAX(view->team->size, 2);
    }
    if (!is_waiting && view->state != STATE_LOCK && view->state != STATE_PREEMPTED)
        add_piece(excess, seat, view);
}

/* Either sign is beyond what samples show that have nothing to do with each other. */
bool excess_work_has_long_waits(struct excess_work *excess, const struct thread_view *waiter)
{
    const struct member *member = member_of(excess, seat_of(excess, waiter), true);
    double own = member->unstalled[false];
    double waited = member->unstalled[true];
    double effective_ticks = own * waited / MAX(own + waited, 1);

    if (waiter->team->is_stalled || member->changes <= effective_ticks)
        return true;

    /* The difference of two shares has a deviation of at most 1 / (2 sqrt(effective_ticks)). */
    double lead = member->beside_work[true] / waited - member->beside_work[false] / own;
    return lead > 0 &&
           4 * lead * lead * effective_ticks > SIGNIFICANT_DEVIATIONS * SIGNIFICANT_DEVIATIONS;
}

bool excess_work_has_just_ended(struct excess_work *excess, const struct thread_view *waiter)
{
    return member_of(excess, seat_of(excess, waiter), true)->was_beside_work;
}

/* After `nowait`, the wait for one construct's work is in a later one. */
bool excess_work_explain(struct excess_work *excess, const struct thread_view *waiter)
{
    struct seat seat = seat_of(excess, waiter);
    bool is_behind = false;

    for (int is_whole = 0; is_whole <= 1; is_whole++) {
        struct member *member = member_of(excess, seat, is_whole);

        is_behind |= member->start + member->own + member->explained <
                     part_of(excess, seat, is_whole)->most_own;
        member->explained += is_behind;
    }
    return is_behind;
}

const struct culprit_sample *excess_work_blame(struct excess_work *excess,
                                               const struct thread_view *waiter)
{
    struct seat seat = seat_of(excess, waiter);
    const struct member *member = member_of(excess, seat, false);
    bool is_behind_here =
        member->start + member->own + member->explained <= part_of(excess, seat, false)->most_own;

    for (int is_whole = !is_behind_here; is_whole <= 1; is_whole++) {
        const struct part *part = part_of(excess, seat, is_whole);
        uint32_t best = 0;

        for (const uint32_t *id = part->candidates; id < part->candidates + CANDIDATES; id++) {
            const struct piece_key *key = intern_get(excess->pieces.keys, *id);

            if (*id && key->sample.thread != waiter->thread &&
                urgency(excess, part, *id) > urgency(excess, part, best))
                best = *id;
        }
        if (best) {
            ROW(excess->pieces, struct piece, best)->blamed++;
            return &((const struct piece_key *)intern_get(excess->pieces.keys, best))->sample;
        }
    }
    return NULL;
}
