#include "sampler/perf/cpu_time.h"

#include "base/time_units.h"

/* A timer that the kernel has swallowed keeps its phase. After a stalled CPU, it comes at any time.
 */
#define TIMER_JITTER_NS (40 * NS_PER_US)
/* To fault a small page in and to free it takes 1 to 3 µs on a virtual machine. */
#define LONGEST_FAULT_NS (3 * NS_PER_US)
/* In periods: how long a fault or a call that was seen can explain the kernel's time. */
#define FAULT_LASTS 8
#define CALL_LASTS 128
/* Calls that have not been seen for this many of their usual intervals have stopped. */
#define INTERVALS_TO_STOP 4
/* A runtime's calls are brief, so a longer gap between samples of the program is not theirs. */
#define LONGEST_GAP_IN_BRIEF_CALLS 3
/* How long a probe stands for later gaps, and for those that come after the same code. */
#define PROBE_LASTS_NS (500 * NS_PER_MS)
#define PLACES_PROBE_LASTS_NS (2 * NS_PER_SECOND)
#define PROBED_PLACES 16

/* What stands for one period. */
struct mark {
    uint64_t at_ns;
    struct sighting *sighting; /* or NULL */
    enum kernel_place kernel;  /* or 0 */
};

/* What the probes of some kind of gap have found. */
struct probes {
    struct mark call; /* its sighting is NULL unless that was a call of the program's */
    uint32_t misses;  /* probes since then that found no call */
    uint64_t after;   /* the callers of the sample before those gaps */
};

struct cpu_time {
    uint64_t period_ns;
    GArray *marks;
    guint next; /* earlier marks have been passed */
    uint64_t marked_ns;
    /* Time less a period for each mark. A thread has a timer for each CPU, so its gaps vary. */
    int64_t unmarked_ns;
    bool is_interrupted;
    struct mark sample; /* the latest of each kind */
    struct mark fault;
    struct mark call;
    bool call_is_sleep;        /* it was seen only because it slept */
    uint64_t slept_ns;         /* in any sleep, seen or not */
    struct mark silence;       /* where it was found since the latest sample */
    uint64_t silent_callers;   /* the same, even if that was not believed; or 0 */
    uint64_t call_interval_ns; /* a running mean */
    int64_t faults_ns;         /* what the faults so far can still explain */
    struct mark probe;         /* it counts only if the gap that it was made in proves to be one */
    bool probe_is_new;
    struct probes by_place[PROBED_PLACES];
    struct probes by_side[2]; /* after a sample of the program, and of the runtime */
};

static void clear_mark(void *mark)
{
    g_clear_pointer(&((struct mark *)mark)->sighting, g_rc_box_release);
}

static struct mark new_mark(uint64_t at_ns, struct sighting *sighting, enum kernel_place kernel)
{
    return (struct mark){at_ns, sighting ? g_rc_box_acquire(sighting) : NULL, kernel};
}

static void keep(struct mark *latest, uint64_t at_ns, struct sighting *sighting)
{
    clear_mark(latest);
    *latest = new_mark(at_ns, sighting, 0);
}

struct cpu_time *cpu_time_new(uint64_t period_ns)
{
    struct cpu_time *time = g_new0(struct cpu_time, 1);

    time->period_ns = period_ns;
    time->call_interval_ns = CALL_LASTS * period_ns / INTERVALS_TO_STOP;
    time->marks = g_array_new(FALSE, FALSE, sizeof(struct mark));
    g_array_set_clear_func(time->marks, clear_mark);
    return time;
}

void cpu_time_free(struct cpu_time *time)
{
    clear_mark(&time->sample);
    clear_mark(&time->fault);
    clear_mark(&time->call);
    clear_mark(&time->silence);
    clear_mark(&time->probe);
    for (size_t i = 0; i < PROBED_PLACES; i++)
        clear_mark(&time->by_place[i].call);
    for (size_t i = 0; i < G_N_ELEMENTS(time->by_side); i++)
        clear_mark(&time->by_side[i].call);
    g_array_unref(time->marks);
    g_free(time);
}

static bool is_recent(const struct cpu_time *time, const struct mark *mark, uint64_t at_ns,
                      uint64_t periods)
{
    return mark->sighting && mark->at_ns + periods * time->period_ns >= at_ns;
}

static bool is_in_call(const struct sighting *sighting)
{
    return sighting->observation.system_call != NO_SYSTEM_CALL;
}

static bool is_in_runtime(const struct mark *mark)
{
    return mark->sighting && mark->sighting->runtime;
}

static void learn(struct probes *probes, const struct mark *probe)
{
    probes->misses = probe->sighting ? 0 : probes->misses + 1;
    if (probe->sighting)
        keep(&probes->call, probe->at_ns, is_in_runtime(probe) ? NULL : probe->sighting);
}

/* Each probe is a random draw from the gaps, so the latest can stand for those that had none. */
static const struct probes *probes_for_gap(struct cpu_time *time, uint64_t at_ns)
{
    static const struct probes none;
    uint64_t after = time->sample.sighting ? time->sample.sighting->callers : 0;
    struct probes *place = &time->by_place[after % PROBED_PLACES];
    struct probes *side = &time->by_side[is_in_runtime(&time->sample)];

    if (time->probe_is_new) {
        if (place->after != after) {
            clear_mark(&place->call);
            *place = (struct probes){.after = after};
        }
        learn(place, &time->probe);
        learn(side, &time->probe);
        time->probe_is_new = false;
    }
    if (place->call.at_ns && place->after == after &&
        place->call.at_ns + PLACES_PROBE_LASTS_NS >= at_ns)
        return place;
    return side->call.at_ns + PROBE_LASTS_NS >= at_ns ? side : &none;
}

/* A runtime that waits in the kernel is sampled between its calls far more often than after one. */
static bool is_near_call(const struct cpu_time *time, const struct sighting *sample)
{
    return sample && (is_in_call(sample) || (sample->runtime && time->call.sighting &&
                                             sample->runtime == time->call.sighting->runtime));
}

static bool call_explains_gap(const struct cpu_time *time, uint64_t at_ns, uint64_t gap_periods)
{
    const struct mark *call = &time->call;

    if (!is_recent(time, call, at_ns,
                   INTERVALS_TO_STOP * (time->call_interval_ns / time->period_ns + 1)))
        return false;
    if (call->at_ns >= time->sample.at_ns)
        return true;
    if (is_in_runtime(call))
        return gap_periods <= LONGEST_GAP_IN_BRIEF_CALLS;
    return !time->call_is_sleep || time->slept_ns >= time->sample.at_ns;
}

/* `after` is the sample that ends the gap, or NULL. */
static struct mark kernel_mark(struct cpu_time *time, uint64_t at_ns, const struct mark *after,
                               uint64_t gap_periods)
{
    const struct probes *probes = probes_for_gap(time, at_ns);
    const struct mark *before = &time->sample;
    const struct sighting *call = time->call.sighting;
    bool after_is_nearer =
        after && (!before->sighting || after->at_ns - at_ns < at_ns - before->at_ns);

    /* Pages that were faulted in are soon given back, in calls that are too long to be seen. */
    bool has_own_call = call && !call->runtime && time->call.at_ns > time->fault.at_ns;
    bool has_probe = probes->call.sighting && !(is_recent(time, &time->fault, at_ns, FAULT_LASTS) &&
                                                time->fault.at_ns > probes->call.at_ns);

    if (time->silence.sighting)
        return new_mark(at_ns, time->silence.sighting,
                        is_in_call(time->silence.sighting) ? ELSEWHERE_IN_KERNEL : IN_PAGE_FAULT);
    if (2 * time->faults_ns >= (int64_t)time->period_ns && !has_own_call &&
        is_recent(time, &time->fault, at_ns, FAULT_LASTS)) {
        time->faults_ns -= (int64_t)time->period_ns;
        return new_mark(at_ns, time->fault.sighting, IN_PAGE_FAULT);
    }
    /* One probe that finds nothing may have come too late for a short call. */
    if (has_probe && probes->misses <= 1)
        return new_mark(at_ns, probes->call.sighting, ELSEWHERE_IN_KERNEL);
    if (after && is_near_call(time, after->sighting) &&
        (after_is_nearer || !is_near_call(time, before->sighting)))
        return new_mark(at_ns, after->sighting, ELSEWHERE_IN_KERNEL);
    if (call_explains_gap(time, at_ns, gap_periods))
        return new_mark(at_ns, time->call.sighting, ELSEWHERE_IN_KERNEL);
    if (is_recent(time, &time->fault, at_ns, FAULT_LASTS))
        return new_mark(at_ns, time->fault.sighting, IN_PAGE_FAULT);
    if (has_probe && is_recent(time, &probes->call, at_ns, CALL_LASTS))
        return new_mark(at_ns, probes->call.sighting, ELSEWHERE_IN_KERNEL);
    return new_mark(at_ns, (after_is_nearer ? after : before)->sighting, ELSEWHERE_IN_KERNEL);
}

static void add_mark(struct cpu_time *time, struct mark mark)
{
    time->unmarked_ns += (int64_t)(mark.at_ns - time->marked_ns - time->period_ns);
    time->marked_ns = mark.at_ns;
    g_array_append_val(time->marks, mark);
}

/* Returns false if the gap was not spent in the kernel. */
static bool fill_gap(struct cpu_time *time, const struct mark *sample, bool was_switched)
{
    int64_t period_ns = (int64_t)time->period_ns;
    int64_t gap_ns = (int64_t)(sample->at_ns - time->marked_ns);
    int64_t periods = (gap_ns + period_ns / 2) / period_ns;
    int64_t missing = MIN(periods, (time->unmarked_ns + gap_ns + period_ns / 2) / period_ns) - 1;
    bool is_late = !was_switched && ABS(gap_ns - periods * period_ns) >
                                        MIN((int64_t)TIMER_JITTER_NS, period_ns / 16);

    if (is_late || time->is_interrupted) {
        time->unmarked_ns -= MAX(periods - 1, -1) * period_ns;
        return false;
    }
    for (int64_t i = 0; i < missing; i++)
        add_mark(time, kernel_mark(time, time->marked_ns + gap_ns / (missing + 1), sample,
                                   (sample->at_ns - time->sample.at_ns) / period_ns));
    return missing > 0;
}

static void keep_call(struct cpu_time *time, uint64_t at_ns, struct sighting *call)
{
    uint64_t interval_ns =
        MIN(at_ns - MIN(time->call.at_ns, at_ns), CALL_LASTS * time->period_ns / INTERVALS_TO_STOP);

    time->call_interval_ns = (3 * time->call_interval_ns + interval_ns) / 4;
    keep(&time->call, at_ns, call);
    time->call_is_sleep = false;
}

static void end_silence(struct cpu_time *time, uint64_t at_ns)
{
    if (time->silence.sighting && is_in_call(time->silence.sighting))
        keep_call(time, at_ns, time->silence.sighting);
}

void cpu_time_add_sample(struct cpu_time *time, uint64_t at_ns, struct sighting *sample,
                         bool was_switched)
{
    struct mark mark =
        new_mark(MAX(at_ns, time->marked_ns), sample, is_in_call(sample) ? ELSEWHERE_IN_KERNEL : 0);

    /* It may have been back from the kernel when it was read. */
    if (time->silence.at_ns + time->period_ns > mark.at_ns)
        clear_mark(&time->silence);
    if (fill_gap(time, &mark, was_switched))
        end_silence(time, mark.at_ns);
    clear_mark(&time->silence);
    time->probe_is_new = false;
    time->silent_callers = 0;
    add_mark(time, mark);
    time->is_interrupted = false;
    keep(&time->sample, mark.at_ns, sample);
    if (is_near_call(time, sample))
        keep_call(time, mark.at_ns, sample);
}

void cpu_time_add_fault(struct cpu_time *time, uint64_t at_ns, struct sighting *fault)
{
    int64_t most_ns =
        (int64_t)(at_ns - MIN(time->marked_ns, at_ns) + FAULT_LASTS * time->period_ns);

    /* Faults that have cost less than they could must not explain a later call. */
    cpu_time_advance(time, at_ns);
    time->faults_ns = MIN(time->faults_ns + (int64_t)(fault->faults * LONGEST_FAULT_NS), most_ns);
    keep(&time->fault, at_ns, fault);
    clear_mark(&time->silence);
}

void cpu_time_add_silence(struct cpu_time *time, uint64_t at_ns, struct sighting *call)
{
    /* The gap so far belongs to the call at which it was found before. */
    if (time->silence.sighting) {
        cpu_time_advance(time, at_ns);
        end_silence(time, at_ns);
    }
    /* With no call beyond those of the latest fault, it is still in the function that faulted. */
    bool is_faulting = time->fault.sighting && time->fault.sighting->callers == call->callers;
    /* Among many calls, several timers in a row can run out in different ones. */
    bool is_doubtful = probes_for_gap(time, at_ns)->call.sighting &&
                       (call->may_be_running || call->callers != time->silent_callers);

    time->silent_callers = call->callers;
    if (!is_faulting && is_doubtful)
        clear_mark(&time->silence);
    else
        keep(&time->silence, at_ns, is_faulting ? time->fault.sighting : call);
}

void cpu_time_add_probe(struct cpu_time *time, uint64_t at_ns, struct sighting *call)
{
    /* Else the next sample has come while it was read. */
    if (at_ns < time->sample.at_ns + time->period_ns)
        return;
    keep(&time->probe, at_ns, call);
    time->probe_is_new = true;
}

void cpu_time_add_sleep(struct cpu_time *time, uint64_t at_ns, struct sighting *sleep)
{
    if (!is_in_call(sleep)) {
        keep(&time->fault, at_ns, sleep);
        return;
    }
    keep_call(time, at_ns, sleep);
    time->call_is_sleep = true;
}

void cpu_time_fall_asleep(struct cpu_time *time, uint64_t at_ns)
{
    time->slept_ns = at_ns;
}

/* The last few periods wait for the sample that ends them, which tells more. */
void cpu_time_advance(struct cpu_time *time, uint64_t at_ns)
{
    uint64_t longest_ns =
        (LONGEST_GAP_IN_BRIEF_CALLS + 2) * time->period_ns - MIN(time->unmarked_ns, 0);

    while (!time->is_interrupted && time->marked_ns + longest_ns < at_ns)
        add_mark(time, kernel_mark(time, time->marked_ns + time->period_ns, NULL,
                                   (at_ns - time->sample.at_ns) / time->period_ns));
}

void cpu_time_add_timer(struct cpu_time *time)
{
    time->unmarked_ns -= (int64_t)time->period_ns;
}

void cpu_time_interrupt(struct cpu_time *time, uint64_t at_ns)
{
    time->is_interrupted = true;
    clear_mark(&time->silence);
    time->marked_ns = MAX(time->marked_ns, at_ns);
}

/* Moves on to the last mark up to a time, or else the first. There must be one. */
static const struct mark *mark_before(struct cpu_time *time, uint64_t at_ns)
{
    GArray *marks = time->marks;

    while (time->next + 1 < marks->len &&
           g_array_index(marks, struct mark, time->next + 1).at_ns <= at_ns)
        time->next++;
    if (2 * time->next > marks->len) {
        g_array_remove_range(marks, 0, time->next);
        time->next = 0;
    }
    return &g_array_index(marks, struct mark, time->next);
}

static bool may_be_waiting(const struct mark *mark)
{
    return !mark->sighting || mark->sighting->runtime || is_in_call(mark->sighting);
}

/*
 * What a preempted thread waits for may end meanwhile, so its later sample says little. A sleep
 * since the earlier one has ended a wait too.
 */
static const struct mark *choose_mark(struct cpu_time *time, struct cpu_moment moment)
{
    const struct mark *before = mark_before(time, moment.at_ns);
    const struct mark *after = time->next + 1 < time->marks->len ? before + 1 : before;
    bool is_guess = before->kernel && !is_in_runtime(before);

    if (moment.is_preempted)
        return (is_guess || before->at_ns <= moment.woke_at_ns) && !may_be_waiting(after) ? after
                                                                                          : before;
    return before->at_ns + after->at_ns <= 2 * moment.at_ns ? after : before;
}

/* Time in the kernel can have been guessed to be in a call of code that the thread has left. */
static const struct sighting *sighting_since(const struct cpu_time *time, const struct mark *mark,
                                             uint64_t since_ns)
{
    const struct mark *end = &g_array_index(time->marks, struct mark, time->marks->len);

    for (const struct mark *later = mark; later < end && later <= mark + FAULT_LASTS; later++) {
        if (later->sighting && later->sighting->observation.time_ns >= since_ns)
            return later->sighting;
    }
    return mark->sighting;
}

bool cpu_time_observe(struct cpu_time *time, struct cpu_moment moment,
                      struct observation *observation)
{
    const struct mark *mark = time->marks->len ? choose_mark(time, moment) : NULL;
    /* A thread that ends within its first period has no sample, but it has had faults. */
    const struct sighting *sighting =
        mark && mark->sighting ? mark->sighting : time->call.sighting ?: time->fault.sighting;

    if (!sighting)
        return false;
    if (mark && mark->sighting && mark->kernel)
        sighting = sighting_since(time, mark, moment.place_since_ns);
    *observation = sighting->observation;
    observation->futex_owner = 0;
    if (mark && mark->kernel) {
        observation->flags |= OBSERVED_IN_KERNEL;
        observation->kernel_stack = mark->kernel;
    }
    return true;
}
