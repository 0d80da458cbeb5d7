/*
 * A merged timeline is stored rank by rank, so it is taken in stretches, and each is read twice:
 * first to pool each tick's waits and count its busy threads, then to hand the pools out. Waits
 * are pooled by kind, not by rank, which keeps the work linear in the number of ranks.
 */
#include "query/mpi/rank_blame.h"

#include "base/intern.h"
#include "profile/place.h"
#include "profile/timeline_chunks.h"

/* These bound the memory. A longer stretch has fewer chunks to decode again at its edges. */
#define STRETCH_TICKS 16384
#define STRETCH_CELLS (16 << 20)
#define RANK_WEIGHT (1U << 30)
#define MOST_BUSY_THREADS 0x7fff

/* One rank at one tick. */
struct cell {
    uint16_t busy_threads : 15;
    uint16_t in_mpi : 1;
};

/* The waits of one kind at one tick. */
struct pool {
    uint32_t kind;
    uint32_t next;   /* at the same tick, or 0 */
    uint64_t amount; /* not yet handed out */
    uint64_t weight; /* of the threads that have yet to take their share */
};

struct tick {
    uint32_t first_pool;
    uint64_t weight; /* of its culprits */
};

struct blamer {
    const struct rank_blame_request *request;
    struct profile *profile;
    span_visitor *visit;
    void *data;
    struct intern_table *kinds; /* struct context, with only the waiter's part */
    GArray *open_spans;         /* struct span, by kind */
    GArray *open_kinds;         /* uint32_t: those whose span is not empty */

    /* The current stretch. */
    uint64_t from_ns;
    uint64_t to_ns;
    uint64_t period_ns; /* the longest of any rank */
    struct tick *ticks;
    struct cell *cells; /* rank by rank */
    size_t tick_count;
    GArray *pools; /* struct pool, from index 1 */
};

enum role {
    ROLE_NONE,
    ROLE_WAITER,
    ROLE_BUSY,
};

/* Threads that a library started, or that merely sleep beside the program's, hold nobody up. */
static bool is_busy(const struct profile *profile, const struct thread *thread,
                    const struct context *context)
{
    if (context->measure != MEASURE_TIME || state_is_wait(context->state))
        return false;
    return thread_runs_program(profile, thread) ||
           (context->state != STATE_BLOCKED && !place_mpi_call(profile, context->stack));
}

static enum role role_of(const struct blamer *blamer, const struct charge_run *run)
{
    const struct rank_blame_request *request = blamer->request;
    const struct context *context = profile_context(blamer->profile, run->context);
    const struct thread *thread = profile_thread(blamer->profile, run->thread);

    if (context_awaits_mpi(context))
        return request->includes(request->filter, run->thread, run->context) ? ROLE_WAITER
                                                                             : ROLE_NONE;
    return mpi_job_has(request->job, thread->process) && is_busy(blamer->profile, thread, context)
               ? ROLE_BUSY
               : ROLE_NONE;
}

/* Hosts sample at different instants, so a sample goes to the nearest tick. */
static size_t tick_at(const struct blamer *blamer, const struct chunk *chunk, uint32_t own_tick)
{
    uint64_t time_ns = chunk->start_ns + own_tick * chunk->period_ns;

    return (time_ns - blamer->from_ns + blamer->period_ns / 2) / blamer->period_ns;
}

static bool is_in_phase(const struct blamer *blamer, const struct chunk *chunk, uint32_t thread,
                        uint32_t own_tick)
{
    return !blamer->request->phase ||
           phase_has_instant(blamer->request->phase,
                             profile_thread(blamer->profile, thread)->process,
                             chunk->start_ns + own_tick * chunk->period_ns);
}

static struct cell *cells_of(const struct blamer *blamer, uint32_t thread)
{
    uint32_t process = profile_thread(blamer->profile, thread)->process;

    return blamer->cells + blamer->request->job->members[process] * blamer->tick_count;
}

static uint64_t thread_weight(struct cell cell)
{
    return cell.busy_threads && !cell.in_mpi ? RANK_WEIGHT / cell.busy_threads : 0;
}

static struct pool *pool_at(const struct blamer *blamer, uint32_t index)
{
    return index ? &g_array_index(blamer->pools, struct pool, index) : NULL;
}

static void add_to_pool(struct blamer *blamer, struct tick *tick, uint32_t kind, uint64_t amount)
{
    struct pool *pool = pool_at(blamer, tick->first_pool);

    while (pool && pool->kind != kind)
        pool = pool_at(blamer, pool->next);
    if (pool) {
        pool->amount += amount;
        return;
    }
    g_array_append_vals(blamer->pools, &(struct pool){kind, tick->first_pool, amount, 0}, 1);
    tick->first_pool = blamer->pools->len - 1;
}

static uint32_t kind_of(struct blamer *blamer, const struct context *waiter)
{
    struct context kind = {
        .region = waiter->region,
        .team_size = waiter->team_size,
        .measure = MEASURE_BLAME,
        .state = waiter->state,
        .flags = CONTEXT_OTHER_RANK | (waiter->flags & CONTEXT_STOPPED),
    };

    return intern(blamer->kinds, &kind);
}

static void count_run(struct blamer *blamer, const struct chunk *chunk,
                      const struct charge_run *run)
{
    const struct context *context = profile_context(blamer->profile, run->context);
    const struct thread *thread = profile_thread(blamer->profile, run->thread);
    enum role role = role_of(blamer, run);
    uint32_t kind = role == ROLE_WAITER ? kind_of(blamer, context) : 0;
    bool stops_rank = context->measure == MEASURE_TIME && context->state == STATE_MPI &&
                      mpi_job_has(blamer->request->job, thread->process) &&
                      thread_runs_program(blamer->profile, thread);
    struct cell *cells = stops_rank || role == ROLE_BUSY ? cells_of(blamer, run->thread) : NULL;

    for (uint32_t i = 0; (kind || cells) && i < run->ticks; i++) {
        size_t tick = tick_at(blamer, chunk, run->first_tick + i);

        if (kind && is_in_phase(blamer, chunk, run->thread, run->first_tick + i))
            add_to_pool(blamer, &blamer->ticks[tick], kind, run->amount);
        if (stops_rank)
            cells[tick].in_mpi = true;
        else if (cells && cells[tick].busy_threads < MOST_BUSY_THREADS)
            cells[tick].busy_threads++;
    }
}

static void weigh_ticks(struct blamer *blamer)
{
    const struct cell *cell = blamer->cells;

    for (uint32_t rank = 0; rank < blamer->request->job->size; rank++) {
        for (size_t tick = 0; tick < blamer->tick_count; tick++, cell++)
            blamer->ticks[tick].weight += cell->busy_threads * thread_weight(*cell);
    }
    for (const struct tick *tick = blamer->ticks; tick < blamer->ticks + blamer->tick_count;
         tick++) {
        for (struct pool *pool = pool_at(blamer, tick->first_pool); pool;
             pool = pool_at(blamer, pool->next))
            pool->weight = tick->weight;
    }
}

/* The last thread takes what rounding has left, so that nothing is lost. */
static uint64_t take_share(struct pool *pool, uint64_t weight)
{
    uint64_t share = pool->amount;

    if (weight < pool->weight)
        share = (uint64_t)((double)share * ((double)weight / (double)pool->weight));
    pool->amount -= share;
    pool->weight -= MIN(weight, pool->weight);
    return share;
}

/* The kind 0 is a wait that stays on its call. */
static uint32_t blame_context(const struct blamer *blamer, uint32_t kind, uint32_t stored)
{
    struct context context = *profile_context(blamer->profile, stored);
    const struct context *waiter = intern_get(blamer->kinds, kind);

    if (context.measure == MEASURE_TIME)
        context.cause_state = context.state;
    context.measure = MEASURE_BLAME;
    if (kind) {
        context.region = waiter->region;
        context.team_size = waiter->team_size;
        context.state = waiter->state;
        context.flags |= waiter->flags;
    }
    return profile_intern_context(blamer->profile, &context);
}

/* Joins the ticks of a run into as few spans as it can. */
static void charge(struct blamer *blamer, uint32_t kind, struct span tick)
{
    struct span *open = &g_array_index(blamer->open_spans, struct span, kind);

    if (!open->duration_ns) {
        *open = tick;
        open->context = blame_context(blamer, kind, tick.context);
        g_array_append_val(blamer->open_kinds, kind);
    } else if (open->start_ns + open->duration_ns == tick.start_ns) {
        open->duration_ns += tick.duration_ns;
        open->amount += tick.amount;
    } else {
        blamer->visit(open, blamer->data);
        tick.context = open->context;
        *open = tick;
    }
}

static void close_spans(struct blamer *blamer)
{
    for (guint i = 0; i < blamer->open_kinds->len; i++) {
        struct span *open = &g_array_index(blamer->open_spans, struct span,
                                           g_array_index(blamer->open_kinds, uint32_t, i));

        blamer->visit(open, blamer->data);
        open->duration_ns = 0;
    }
    g_array_set_size(blamer->open_kinds, 0);
}

static void blame_run(struct blamer *blamer, const struct chunk *chunk,
                      const struct charge_run *run)
{
    enum role role = role_of(blamer, run);
    const struct cell *cells = role == ROLE_BUSY ? cells_of(blamer, run->thread) : NULL;

    for (uint32_t own = run->first_tick; role && own < run->first_tick + run->ticks; own++) {
        size_t index = tick_at(blamer, chunk, own);
        const struct tick *tick = &blamer->ticks[index];
        uint64_t weight = cells ? thread_weight(cells[index]) : 0;
        struct span span = {chunk->start_ns + own * chunk->period_ns, chunk->period_ns, run->amount,
                            run->thread, run->context};

        if (role == ROLE_WAITER && !tick->weight && is_in_phase(blamer, chunk, run->thread, own))
            charge(blamer, 0, span);
        for (struct pool *pool = pool_at(blamer, tick->first_pool); weight && pool;
             pool = pool_at(blamer, pool->next)) {
            span.amount = take_share(pool, weight);
            charge(blamer, pool->kind, span);
        }
    }
    if (blamer->open_kinds->len)
        close_spans(blamer);
}

struct pass {
    struct blamer *blamer;
    void (*take_run)(struct blamer *blamer, const struct chunk *chunk,
                     const struct charge_run *run);
};

static void take_chunk(const struct chunk *chunk, const GArray *runs, void *data)
{
    const struct pass *pass = data;
    uint32_t from = chunk_ticks_before(chunk, pass->blamer->from_ns);
    uint32_t to = chunk_ticks_before(chunk, pass->blamer->to_ns);

    for (guint i = 0; i < runs->len; i++) {
        struct charge_run run = g_array_index(runs, struct charge_run, i);

        if (run_clip(&run, from, to))
            pass->take_run(pass->blamer, chunk, &run);
    }
}

/* Begins at blamer->from_ns, and sets to_ns. */
static bool blame_stretch(struct blamer *blamer, uint64_t end_ns, GError **error)
{
    size_t ranks = blamer->request->job->size;
    size_t count = MIN((end_ns - blamer->from_ns) / blamer->period_ns + 2,
                       CLAMP(STRETCH_CELLS / ranks, 1, STRETCH_TICKS));
    g_autofree struct tick *ticks = g_new0(struct tick, count);
    g_autofree struct cell *cells = g_new0(struct cell, count * ranks);

    blamer->ticks = ticks;
    blamer->cells = cells;
    blamer->tick_count = count;
    blamer->to_ns =
        MIN(end_ns, blamer->from_ns + count * blamer->period_ns - blamer->period_ns / 2);
    g_array_set_size(blamer->pools, 1);
    if (!timeline_visit_chunks(blamer->profile, blamer->from_ns, blamer->to_ns, take_chunk,
                               &(struct pass){blamer, count_run}, error))
        return false;
    if (blamer->pools->len == 1)
        return true;
    weigh_ticks(blamer);
    g_array_set_size(blamer->open_spans, intern_count(blamer->kinds));
    return timeline_visit_chunks(blamer->profile, blamer->from_ns, blamer->to_ns, take_chunk,
                                 &(struct pass){blamer, blame_run}, error);
}

static bool blame_stretches(struct blamer *blamer, GError **error)
{
    uint64_t end_ns = 0;

    if (!timeline_end_ns(blamer->profile, &end_ns, error))
        return false;
    end_ns = MIN(end_ns, blamer->request->to_ns);
    for (blamer->to_ns = blamer->request->from_ns;;) {
        blamer->from_ns = timeline_next_tick_ns(blamer->profile, blamer->to_ns, &blamer->period_ns);
        if (blamer->from_ns >= end_ns)
            return true;
        if (!blame_stretch(blamer, end_ns, error))
            return false;
    }
}

bool rank_blame_visit(const struct rank_blame_request *request, span_visitor *visit, void *data,
                      GError **error)
{
    g_autoptr(GArray) open_spans = g_array_new(FALSE, TRUE, sizeof(struct span));
    g_autoptr(GArray) open_kinds = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autoptr(GArray) pools = g_array_new(FALSE, FALSE, sizeof(struct pool));
    struct blamer blamer = {
        .request = request,
        .profile = request->profile,
        .visit = visit,
        .data = data,
        .kinds = intern_table_new(sizeof(struct context)),
        .open_spans = open_spans,
        .open_kinds = open_kinds,
        .pools = pools,
    };
    bool is_done = blame_stretches(&blamer, error);

    intern_table_free(blamer.kinds);
    return is_done;
}
