#include "sampler/perf/history.h"

#include "base/cpu_mask.h"
#include "base/time_units.h"

/* Sleeps are sorted by their length, in powers of four from 16 µs on. */
#define SLEEP_CLASSES 8
#define SHORTEST_SLEEP_BITS 14
#define LONG_ABSENCE_NS (20 * NS_PER_MS)

/* A stretch in one state. */
struct span {
    enum task_state state;
    uint32_t cpu;
    uint32_t migrations;
    bool is_stopped;
    uint64_t start_ns;
    uint64_t end_ns;
    uint64_t cpu_time_ns;     /* at its start */
    uint64_t woke_at_ns;      /* its CPU time as it last slept */
    struct sighting *sleep;   /* if this very sleep was looked at */
    uint64_t yields_since_ns; /* it has had only brief turns on a CPU since then; or 0 */
    struct sighting *yield;   /* where it was found meanwhile */
};

struct history {
    uint64_t period_ns;
    struct cpu_time *cpu_time;
    GArray *spans; /* those that have ended, and hold a tick that is not claimed */
    struct span current;
    uint64_t claimed_tick;
    struct cpu_mask used_cpus;
    bool has_had_cpu;
    bool was_switched;
    bool absence_is_long;
    struct sighting *sleeps[SLEEP_CLASSES]; /* the latest that was looked at */
};

static void clear_span(void *span)
{
    g_clear_pointer(&((struct span *)span)->sleep, g_rc_box_release);
    g_clear_pointer(&((struct span *)span)->yield, g_rc_box_release);
}

struct history *history_new(uint64_t period_ns, uint64_t born_ns, enum task_state state)
{
    struct history *history = g_new0(struct history, 1);

    history->period_ns = period_ns;
    history->cpu_time = cpu_time_new(period_ns);
    history->spans = g_array_new(FALSE, FALSE, sizeof(struct span));
    g_array_set_clear_func(history->spans, clear_span);
    history->current = (struct span){state, .start_ns = born_ns};
    history->claimed_tick = born_ns / period_ns;
    history->was_switched = true;
    return history;
}

void history_free(struct history *history)
{
    for (size_t i = 0; i < SLEEP_CLASSES; i++)
        g_clear_pointer(&history->sleeps[i], g_rc_box_release);
    clear_span(&history->current);
    g_array_unref(history->spans);
    cpu_time_free(history->cpu_time);
    g_free(history);
}

static uint64_t cpu_time_at(const struct span *span, uint64_t time_ns)
{
    return span->cpu_time_ns +
           (span->state == TASK_RUNNING ? time_ns - MIN(span->start_ns, time_ns) : 0);
}

static int class_of(const struct span *sleep)
{
    return MIN((int)g_bit_storage((sleep->end_ns - sleep->start_ns) >> SHORTEST_SLEEP_BITS) / 2,
               SLEEP_CLASSES - 1);
}

static void remember_sleep(struct history *history, const struct span *span)
{
    struct sighting **latest = &history->sleeps[class_of(span)];

    g_clear_pointer(latest, g_rc_box_release);
    *latest = g_rc_box_acquire(span->sleep);
}

static void carry_yielding(const struct span *span, struct span *next)
{
    bool goes_on = span->state == TASK_QUEUED ? next->state == TASK_RUNNING
                                              : next->state == TASK_QUEUED &&
                                                    span->end_ns - span->start_ns <= BRIEF_TURN_NS;

    if (goes_on && span->yields_since_ns) {
        next->yields_since_ns = span->yields_since_ns;
        next->yield = span->yield ? g_rc_box_acquire(span->yield) : NULL;
    } else if (next->state == TASK_QUEUED) {
        next->yields_since_ns = next->start_ns;
    }
}

static void enter(struct history *history, enum task_state state, uint64_t time_ns)
{
    struct span *span = &history->current;

    span->end_ns = MAX(time_ns, span->start_ns);

    struct span next = {state, span->cpu, span->migrations, .start_ns = span->end_ns,
                        .cpu_time_ns = cpu_time_at(span, span->end_ns)};
    next.woke_at_ns = state == TASK_ASLEEP ? next.cpu_time_ns : span->woke_at_ns;
    carry_yielding(span, &next);
    /* A sleep that was looked at is kept even with no tick, to stand for those around it. */
    if (span->end_ns / history->period_ns > span->start_ns / history->period_ns || span->sleep)
        g_array_append_val(history->spans, *span);
    else
        clear_span(span);
    *span = next;
    history->absence_is_long = false;
}

/* Records are complete, so the first of them tells what the thread did until then. */
static void settle_state(struct history *history, enum task_state state)
{
    if (history->current.state == TASK_UNKNOWN)
        history->current.state = state;
}

static void move_to(struct history *history, uint32_t cpu)
{
    history->current.migrations += history->has_had_cpu && history->current.cpu != cpu;
    if (history->has_had_cpu && !cpu_mask_has(&history->used_cpus, cpu))
        cpu_time_add_timer(history->cpu_time);
    cpu_mask_add(&history->used_cpus, cpu);
    history->current.cpu = cpu;
    history->has_had_cpu = true;
}

static void find_running(struct history *history, const struct task_record *record)
{
    settle_state(history, TASK_RUNNING);
    if (history->current.state != TASK_RUNNING)
        enter(history, TASK_RUNNING, record->time_ns);
    move_to(history, record->cpu);
}

static void find_asleep(struct history *history, const struct task_record *record,
                        struct sighting *sighting)
{
    struct span *span = &history->current;

    /* It has moved while its stack was read. */
    if (span->start_ns > record->copy->began_ns)
        return;
    settle_state(history, TASK_ASLEEP);
    /* It has moved to a CPU that is not watched, and fallen asleep there. */
    if (span->state == TASK_QUEUED || span->state == TASK_WOKEN) {
        span->state = TASK_UNSEEN;
        enter(history, TASK_ASLEEP, record->copy->began_ns);
    }
    if (span->state != TASK_ASLEEP || span->sleep)
        return;
    span->sleep = g_rc_box_acquire(sighting);
    cpu_time_add_sleep(history->cpu_time, span->cpu_time_ns, sighting);
}

static void find_yielding(struct history *history, const struct task_record *record,
                          struct sighting *sighting)
{
    struct span *span = &history->current;
    uint64_t since_ns = span->yields_since_ns;
    guint earlier = history->spans->len;

    if (span->state != TASK_QUEUED || !since_ns || since_ns > record->copy->began_ns)
        return;
    while (span && span->yields_since_ns == since_ns && !span->yield) {
        span->yield = g_rc_box_acquire(sighting);
        span = earlier ? &g_array_index(history->spans, struct span, --earlier) : NULL;
    }
}

/* It was not in the runtime, so a place at which it yields later says nothing of this wait. */
static void find_interrupted(struct history *history, const struct task_record *record)
{
    for (guint i = history->spans->len; i-- > 0;) {
        struct span *span = &g_array_index(history->spans, struct span, i);

        if (span->start_ns <= record->copy->began_ns) {
            span->yields_since_ns = 0;
            return;
        }
    }
}

static void find_woken(struct history *history, uint64_t woken_ns)
{
    struct span *span = &history->current;
    struct sighting *sleep = span->sleep;

    /* After lost records. If it has a CPU, its next sample says so. */
    if (history->has_had_cpu)
        settle_state(history, TASK_QUEUED);
    if (span->state != TASK_ASLEEP || span->start_ns > woken_ns)
        return;
    enter(history, TASK_WOKEN, woken_ns);
    span->sleep = sleep ? g_rc_box_acquire(sleep) : NULL;
}

void history_add(struct history *history, const struct task_record *record,
                 struct sighting *sighting)
{
    const struct span *span = &history->current;

    if (record->news == TASK_EXITED) {
        settle_state(history, TASK_RUNNING);
        enter(history, TASK_ENDED, record->time_ns);
    }
    if (span->state == TASK_ENDED || record->time_ns < span->start_ns)
        return;
    switch (record->news) {
    case TASK_SAMPLED:
        find_running(history, record);
        cpu_time_add_sample(history->cpu_time, cpu_time_at(span, record->time_ns), sighting,
                            history->was_switched);
        history->was_switched = false;
        break;
    case TASK_FAULTED:
        find_running(history, record);
        cpu_time_add_fault(history->cpu_time, cpu_time_at(span, record->time_ns), sighting);
        break;
    case TASK_FOUND_ASLEEP:
        find_asleep(history, record, sighting);
        break;
    case TASK_FOUND_SILENT:
        if (sighting)
            cpu_time_add_silence(history->cpu_time, cpu_time_at(span, record->time_ns), sighting);
        break;
    case TASK_PROBED:
        cpu_time_add_probe(history->cpu_time, cpu_time_at(span, record->time_ns), sighting);
        break;
    case TASK_FOUND_YIELDING:
        if (sighting)
            find_yielding(history, record, sighting);
        break;
    case TASK_FOUND_PREEMPTED:
        if (!sighting)
            find_interrupted(history, record);
        break;
    case TASK_FOUND_WOKEN:
        find_woken(history, record->woken_ns);
        break;
    case TASK_GOT_CPU:
        settle_state(history, TASK_ASLEEP);
        find_running(history, record);
        break;
    default:
        find_running(history, record);
        enter(history, record->news == TASK_PREEMPTED ? TASK_QUEUED : TASK_ASLEEP, record->time_ns);
        history->was_switched = true;
        if (record->news == TASK_FELL_ASLEEP)
            cpu_time_fall_asleep(history->cpu_time, span->cpu_time_ns);
    }
}

void history_skip(struct history *history, uint64_t from_ns, uint64_t until_ns)
{
    if (history->current.state == TASK_ENDED)
        return;
    enter(history, TASK_UNSEEN, from_ns);
    enter(history, TASK_UNKNOWN, until_ns);
    cpu_time_interrupt(history->cpu_time, history->current.cpu_time_ns);
}

static bool is_witnessed(const struct span *span)
{
    return span->state == TASK_RUNNING || (span->state == TASK_ASLEEP && span->sleep);
}

void history_skip_absences(struct history *history, uint64_t until_ns)
{
    for (guint i = 0; i < history->spans->len; i++) {
        struct span *span = &g_array_index(history->spans, struct span, i);

        span->state = is_witnessed(span) ? span->state : TASK_UNSEEN;
    }
    if (!is_witnessed(&history->current) && history->current.state != TASK_ENDED) {
        history->current.state = TASK_UNSEEN;
        enter(history, TASK_UNKNOWN, until_ns);
    }
}

bool history_take_long_absence(struct history *history, uint64_t now_ns)
{
    if (history->absence_is_long || history->current.state == TASK_RUNNING ||
        history->current.start_ns + LONG_ABSENCE_NS > now_ns)
        return false;
    return history->absence_is_long = true;
}

void history_mark_stopped(struct history *history)
{
    history->current.is_stopped = true;
}

/* A sleep that was not looked at is taken to be where the latest of about its length was. */
static const struct sighting *similar_sleep(const struct history *history, const struct span *span)
{
    int own = class_of(span);

    for (int distance = 0; distance < SLEEP_CLASSES; distance++) {
        if (own + distance < SLEEP_CLASSES && history->sleeps[own + distance])
            return history->sleeps[own + distance];
        if (own >= distance && history->sleeps[own - distance])
            return history->sleeps[own - distance];
    }
    for (guint i = 0; i < history->spans->len; i++) {
        if (g_array_index(history->spans, struct span, i).sleep)
            return g_array_index(history->spans, struct span, i).sleep;
    }
    return NULL;
}

static struct observation observe(struct history *history, const struct span *span, uint64_t tick,
                                  const struct python_trail *python)
{
    struct observation observation = {.system_call = NO_SYSTEM_CALL};
    const struct sighting *sleep = span->sleep;
    uint64_t time_ns = span->state == TASK_RUNNING ? tick * history->period_ns : span->start_ns;

    /* It has run, though nothing shows where. */
    observation.registers.known = history->has_had_cpu || span->state != TASK_QUEUED;
    if (span->state == TASK_QUEUED && span->yield) {
        observation = span->yield->observation;
    } else if (span->state == TASK_RUNNING || span->state == TASK_QUEUED) {
        struct cpu_moment moment = {cpu_time_at(span, time_ns), span->woke_at_ns,
                                    span->state == TASK_QUEUED,
                                    python ? python_trail_since(python, time_ns) : 0};

        cpu_time_observe(history->cpu_time, moment, &observation);
    } else if (sleep || (sleep = similar_sleep(history, span))) {
        observation = sleep->observation;
        observation.futex_owner = span->sleep ? observation.futex_owner : 0;
    }
    if (span->state == TASK_QUEUED) {
        observation.flags = (observation.flags & ~OBSERVED_IN_KERNEL) | OBSERVED_RUNNABLE;
        observation.kernel_stack = 0;
    }
    observation.flags |= (span->state == TASK_RUNNING ? OBSERVED_ON_CPU : 0) |
                         (span->is_stopped ? OBSERVED_STOPPED : 0) |
                         (history->has_had_cpu ? 0 : OBSERVED_FROM_AFAR);
    /* A sighting's time says which code was mapped. One that stands in is a new one at each use. */
    if (span->sleep || !observation.stack)
        observation.time_ns = time_ns;
    else if (span->state != TASK_RUNNING || observation.flags & OBSERVED_IN_KERNEL)
        observation.time_ns += (time_ns + history->period_ns - 1) / history->period_ns % NS_PER_US;
    observation.cpu = span->cpu;
    observation.migrations = span->migrations;
    return observation;
}

static uint64_t python_stack_at(const struct python_trail *trail, const struct span *span,
                                const struct observation *observation, uint64_t tick_ns)
{
    if (span->state != TASK_RUNNING && span->state != TASK_QUEUED)
        return python_trail_during(trail, span->start_ns, span->end_ns);
    /* Time in the kernel borrows the stack of a sample that can be much older. */
    return python_trail_at(trail, observation->flags & OBSERVED_IN_KERNEL ? tick_ns
                                                                          : observation->time_ns);
}

/* Returns the ticks that are lost. */
static uint64_t claim_span(struct history *history, const struct span *span,
                           const struct claim_order *order)
{
    uint64_t last_tick = MIN(span->end_ns / history->period_ns, order->last_tick);
    uint64_t first_tick = history->claimed_tick + 1;

    if (span->sleep && span->state == TASK_ASLEEP)
        remember_sleep(history, span);
    if (first_tick > last_tick)
        return 0;
    history->claimed_tick = last_tick;
    if (span->state == TASK_UNSEEN)
        return last_tick - first_tick + 1;
    for (uint64_t tick = first_tick; tick <= last_tick;) {
        struct observation observation = observe(history, span, tick, order->python);
        struct tick_claim claim = {tick, span->state == TASK_RUNNING ? tick : last_tick,
                                   span->state == TASK_WOKEN ? first_tick - 1 : 0, order->identity,
                                   &observation};

        if (order->python)
            observation.python_stack =
                python_stack_at(order->python, span, &observation, tick * history->period_ns);
        /* Those that were found asleep have all been so since before any was read. */
        if (!history->has_had_cpu && span->sleep)
            observation.time_ns = order->identity->image_start_ns;
        observation.allowed_cpus = order->allowed_cpus;
        ticks_add(order->ticks, &claim);
        tick = claim.last_tick + 1;
    }
    return 0;
}

uint64_t history_claim(struct history *history, const struct claim_order *order)
{
    struct span *current = &history->current;
    uint64_t lost = 0;
    guint done = 0;

    cpu_time_advance(history->cpu_time, cpu_time_at(current, order->known_ns));
    for (; done < history->spans->len; done++) {
        const struct span *span = &g_array_index(history->spans, struct span, done);

        lost += claim_span(history, span, order);
        if (span->end_ns / history->period_ns > order->last_tick)
            break;
    }
    g_array_remove_range(history->spans, 0, done);
    current->end_ns = MAX(order->known_ns, current->start_ns);
    if (current->state != TASK_ENDED && !history->spans->len)
        lost += claim_span(history, current, order);
    return lost;
}

bool history_is_over(const struct history *history)
{
    return history->current.state == TASK_ENDED && !history->spans->len;
}
