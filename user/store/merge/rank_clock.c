/*
 * Ranks leave a collective call together. So where one rank is seen to go from such a call to a
 * line, the others come to that line at the same instant, even one that was too late to be seen in
 * the call. Each such exit votes for the offsets at which the other recording agrees. The ends of
 * MPI_Init and MPI_Finalize give a rougher offset, which needs no collectives.
 */
#include "store/merge/rank_clock.h"

#include <math.h>
#include <stdlib.h>

#include "base/hash.h"
#include "profile/place.h"
#include "profile/timeline.h"

/* These bound the work: the exits that vote, for each recording, and how far offsets reach. */
#define MOST_EXITS 128
#define MOST_OFFSET_TICKS (1 << 22)
/* An exit's votes for its own offset. The two beside it get one each, as ticks are not in phase. */
#define EXIT_VOTES 2
/* Guesses. Ranks leave MPI_Init this close together as a rule, and this close at worst. */
#define USUAL_SPREAD_NS (25 * NS_PER_MS)
#define WORST_SPREAD_NS (250 * NS_PER_MS)
/* Recorders on one host begin on one grid of ticks, to within two readings of the clock. */
#define GRID_TOLERANCE_NS 50000
/* The count of n exits has a deviation of at most sqrt(n) / 2, and many offsets are tried. */
#define SIGNIFICANT_DEVIATIONS 7

/* The thread came to another line, or to another function. */
struct move {
    int64_t time_ns;
    uint32_t destination; /* a hash that is the same in every profile */
};

struct rank_clock {
    char *host;
    int64_t started_ns;
    int64_t period_ns;
    int64_t end_ns;
    int64_t initialized_ns; /* 0 if unknown */
    int64_t finalized_ns;   /* likewise */
    GArray *moves;          /* struct move */
    GArray *exits;          /* the moves out of collective calls */
};

struct clock_reader {
    struct rank_clock *clock;
    const struct profile *profile;
    uint32_t thread;
    uint32_t last_stack;
    int64_t init_lead_ns; /* time in MPI_Init less time out of it, since that was last 0 */
    int64_t best_init_lead_ns;
};

/* No rank can leave these before all have come. */
static bool is_collective(const char *call)
{
    return g_str_equal(call, "MPI_Barrier") || g_str_has_prefix(call, "MPI_Allreduce") ||
           g_str_has_prefix(call, "MPI_Allgather") || g_str_has_prefix(call, "MPI_Alltoall") ||
           g_str_has_prefix(call, "MPI_Reduce_scatter");
}

static bool is_init(const char *call)
{
    return g_str_equal(call, "MPI_Init") || g_str_equal(call, "MPI_Init_thread");
}

static const char *call_of(const struct profile *profile, uint32_t stack)
{
    return place_is_in_mpi_call(profile, stack)
               ? place_function(profile, place_mpi_call(profile, stack))
               : "";
}

/* The part of a stack that ends in its first frame that the previous one lacks; or 0. */
static uint32_t first_new_frame(const struct profile *profile, uint32_t previous, uint32_t stack)
{
    uint32_t first = 0;

    while (previous != stack) {
        if (previous > stack) {
            previous = profile_stack(profile, previous)->parent;
        } else {
            first = stack;
            stack = profile_stack(profile, stack)->parent;
        }
    }
    return first;
}

static uint32_t hash_stack(const struct profile *profile, uint32_t stack)
{
    uint64_t hash = 0;

    for (; stack; stack = profile_stack(profile, stack)->parent) {
        uint32_t frame = profile_stack(profile, stack)->frame;

        hash = (hash + g_str_hash(place_function(profile, frame)) +
                profile_frame(profile, frame)->line) *
               HASH_MULTIPLIER;
    }
    return hash >> 32;
}

/*
 * A cut stack can hide MPI_Init, and a later sleep that the perf sampler has missed can borrow the
 * stack of one in it. So the call is the stretch in which it leads by most.
 */
static void follow_init(struct clock_reader *reader, const struct span *span, bool is_in_init)
{
    const struct context *context = profile_context(reader->profile, span->context);
    int64_t duration_ns = (int64_t)span->duration_ns;
    struct rank_clock *clock = reader->clock;

    if (is_in_init)
        reader->init_lead_ns += duration_ns;
    else if (context->state != STATE_BLOCKED && context->state != STATE_PREEMPTED)
        reader->init_lead_ns = MAX(reader->init_lead_ns - duration_ns, 0);
    if (reader->init_lead_ns > reader->best_init_lead_ns) {
        reader->best_init_lead_ns = reader->init_lead_ns;
        clock->initialized_ns = 0;
    } else if (reader->best_init_lead_ns && !clock->initialized_ns) {
        clock->initialized_ns = (int64_t)span->start_ns;
    }
}

static void read_span(const struct span *span, void *data)
{
    struct clock_reader *reader = data;
    struct rank_clock *clock = reader->clock;
    const struct profile *profile = reader->profile;
    const struct context *context = profile_context(profile, span->context);

    if (span->thread != reader->thread || context->measure != MEASURE_TIME)
        return;

    const char *previous_call = call_of(profile, reader->last_stack);
    const char *call = call_of(profile, context->stack);
    uint32_t arrival = first_new_frame(profile, reader->last_stack, context->stack);

    clock->end_ns = MAX(clock->end_ns, (int64_t)(span->start_ns + span->duration_ns));
    follow_init(reader, span, is_init(call));
    if (g_str_equal(call, "MPI_Finalize") && profile->recording.complete &&
        profile->recording.stop_cause <= STOP_TARGET_ENDED)
        clock->finalized_ns = clock->end_ns;
    if (arrival && reader->last_stack &&
        !profile_frame(profile, profile_stack(profile, arrival)->frame)->hidden) {
        struct move move = {(int64_t)span->start_ns, hash_stack(profile, arrival)};

        g_array_append_val(clock->moves, move);
        if (is_collective(previous_call) && !*call)
            g_array_append_val(clock->exits, move);
    }
    reader->last_stack = context->stack;
}

/* The ranks of one recording share its clock, so the thread that is in MPI most stands for all. */
static uint32_t telling_thread(const struct profile *profile, const struct mpi_job *job)
{
    g_autofree uint64_t *mpi_ns = g_new0(uint64_t, profile->threads->len);
    int64_t best = UNKNOWN;

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_TIME && context->state == STATE_MPI)
            mpi_ns[total->thread] += total->amount;
    }
    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);

        if (mpi_job_has(job, thread->process) && thread_runs_program(profile, thread) &&
            (best == UNKNOWN || mpi_ns[i] > mpi_ns[best]))
            best = i;
    }
    return MAX(best, 0);
}

struct rank_clock *rank_clock_read(struct profile *profile, const struct mpi_job *job,
                                   GError **error)
{
    g_autoptr(RankClock) clock = g_new0(struct rank_clock, 1);
    struct clock_reader reader = {clock, profile, .thread = telling_thread(profile, job)};
    uint32_t process = profile_thread(profile, reader.thread)->process;

    clock->host = g_strdup(profile_string(profile, profile_process(profile, process)->host));
    clock->started_ns = (int64_t)MIN(profile->recording.started_unix_ns, INT64_MAX / 2);
    clock->period_ns = (int64_t)recording_period_ns(&profile->recording);
    clock->moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    clock->exits = g_array_new(FALSE, FALSE, sizeof(struct move));
    return timeline_visit(profile, 0, UINT64_MAX, read_span, &reader, error)
               ? g_steal_pointer(&clock)
               : NULL;
}

void rank_clock_free(struct rank_clock *clock)
{
    g_free(clock->host);
    g_array_unref(clock->moves);
    g_array_unref(clock->exits);
    g_free(clock);
}

/* An offset is how much later than the reference a recording began. */
struct ballot {
    int64_t first_offset_ns;
    int64_t period_ns;
    int64_t count;
    uint32_t *votes; /* for each offset, a period apart */
    uint32_t exits;
    int64_t best_ns;
};

static int64_t ballot_index(const struct ballot *ballot, int64_t offset_ns)
{
    return llround((double)(offset_ns - ballot->first_offset_ns) / (double)ballot->period_ns);
}

static void add_votes(struct ballot *ballot, const GArray *exits, const GArray *moves, int sign)
{
    for (guint i = 0; i < exits->len; i += (exits->len + MOST_EXITS - 1) / MOST_EXITS) {
        const struct move *exit = &g_array_index(exits, struct move, i);

        ballot->exits++;
        for (guint j = 0; j < moves->len; j++) {
            const struct move *move = &g_array_index(moves, struct move, j);
            int64_t index = move->destination == exit->destination
                                ? ballot_index(ballot, sign * (exit->time_ns - move->time_ns))
                                : 0;

            if (index > 0 && index < ballot->count - 1) {
                ballot->votes[index - 1]++;
                ballot->votes[index] += EXIT_VOTES;
                ballot->votes[index + 1]++;
            }
        }
    }
}

static double exits_for(const struct ballot *ballot, int64_t offset_ns)
{
    int64_t index = ballot_index(ballot, offset_ns);

    return index >= 0 && index < ballot->count ? (double)ballot->votes[index] / EXIT_VOTES : 0;
}

static struct ballot hold_ballot(const struct rank_clock *reference, const struct rank_clock *clock)
{
    int64_t period_ns = MAX(reference->period_ns, clock->period_ns);
    int64_t before = MIN(clock->end_ns / period_ns + 1, MOST_OFFSET_TICKS);
    struct ballot ballot = {
        .first_offset_ns = -before * period_ns,
        .period_ns = period_ns,
        .count = before + MIN(reference->end_ns / period_ns + 1, MOST_OFFSET_TICKS),
    };
    int64_t best = 0;

    ballot.votes = g_new0(uint32_t, ballot.count);
    add_votes(&ballot, reference->exits, clock->moves, 1);
    add_votes(&ballot, clock->exits, reference->moves, -1);
    for (int64_t i = 1; i < ballot.count; i++) {
        if (ballot.votes[i] > ballot.votes[best])
            best = i;
    }
    ballot.best_ns = ballot.first_offset_ns + best * period_ns;
    return ballot;
}

/* Whether the best offset has more votes than this one, by more than chance can give. */
static bool is_outvoted(const struct ballot *ballot, int64_t offset_ns)
{
    return exits_for(ballot, ballot->best_ns) - exits_for(ballot, offset_ns) >
           SIGNIFICANT_DEVIATIONS * sqrt(ballot->exits) / 2;
}

static bool offset_by_life(const struct rank_clock *reference, const struct rank_clock *clock,
                           int64_t *offset_ns)
{
    if (reference->initialized_ns && clock->initialized_ns)
        *offset_ns = reference->initialized_ns - clock->initialized_ns;
    else if (reference->finalized_ns && clock->finalized_ns)
        *offset_ns = reference->finalized_ns - clock->finalized_ns;
    else
        return false;
    return true;
}

/* The name alone is not enough: containers share names, and a clock can be set between starts. */
static bool share_a_clock(const struct rank_clock *reference, const struct rank_clock *clock)
{
    int64_t phase_ns = llabs(clock->started_ns - reference->started_ns) % clock->period_ns;

    return g_strcmp0(reference->host, clock->host) == 0 &&
           MIN(phase_ns, clock->period_ns - phase_ns) <= GRID_TOLERANCE_NS;
}

struct alignment rank_clock_align(const struct rank_clock *reference,
                                  const struct rank_clock *clock)
{
    int64_t by_clock_ns = clock->started_ns - reference->started_ns;
    int64_t by_life_ns = by_clock_ns;
    bool has_life = offset_by_life(reference, clock, &by_life_ns);
    int64_t disagreement_ns =
        llabs(by_life_ns - by_clock_ns) - MAX(reference->period_ns, clock->period_ns);

    if (share_a_clock(reference, clock) && disagreement_ns <= (int64_t)WORST_SPREAD_NS)
        return (struct alignment){0, ALIGNED_BY_CLOCK};

    struct ballot ballot = hold_ballot(reference, clock);
    g_autofree uint32_t *votes G_GNUC_UNUSED = ballot.votes;
    /* An offset at which the recordings do not even overlap gets no vote. */
    bool has_collectives = is_outvoted(&ballot, 2 * ballot.first_offset_ns - 1);
    /* Each end of MPI_Init is known only to a tick, and the many exits are more exact. */
    bool exits_refine_life =
        has_collectives && llabs(ballot.best_ns - by_life_ns) <= 2 * ballot.period_ns;

    if (disagreement_ns > (int64_t)USUAL_SPREAD_NS && !is_outvoted(&ballot, by_life_ns) &&
        !exits_refine_life)
        return (struct alignment){by_life_ns - by_clock_ns, ALIGNED_BY_MPI_LIFE};
    if (is_outvoted(&ballot, by_clock_ns))
        return (struct alignment){ballot.best_ns - by_clock_ns, ALIGNED_BY_COLLECTIVES};
    return (struct alignment){0, has_life || has_collectives ? ALIGNED_BY_CLOCK
                                                             : ALIGNED_BY_UNCHECKED_CLOCK};
}
