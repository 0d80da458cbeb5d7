/*
 * A cpu-clock event first fires one period after it is enabled. So a thread pinned to each CPU
 * enables that CPU's event at a point of the grid. Changing the period of a running event also
 * moves it, but by too much to be of use: a timer that has drifted is replaced instead.
 */
#include "sampler/bpf/timers.h"

#include <errno.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/cpu_mask.h"
#include "base/error.h"
#include "base/side_thread.h"
#include "target/perf.h"

#define DELAYS_KEPT 15
#define TYPICAL_LATENCY_NS (15 * NS_PER_US)
#define MAX_LATENCY_NS (50 * NS_PER_US)
#define TOLERANCE_NS ((int64_t)(25 * NS_PER_US))
#define SPIN_NS (150 * NS_PER_US)
#define ON_TIME_NS (2 * NS_PER_US)
#define MAX_ATTEMPTS 8
#define MAX_START_DELAY_NS (100 * NS_PER_MS)
#define FIRST_RESTART_PAUSE_NS (100 * NS_PER_MS)

struct timer {
    unsigned cpu;
    uint64_t period_ns;
    int fd;
    int replaced_fd;
    pthread_t starter;
    bool is_starting;
    bool has_starter;
    uint64_t started_ns;
    uint64_t restart_pause_ns;
    int64_t delays[DELAYS_KEPT];
    unsigned delay_count;
};

struct timers {
    struct programs *programs;
    uint64_t period_ns;
    unsigned count;
    struct timer *timers;
    struct cpu_mask tickless_cpus;
    int tick_keeper_fd;
    uint64_t skew_sum_ns;
    uint64_t skew_weight;
    uint64_t unweighed_ticks;
};

struct timers *timers_new(struct programs *programs, uint64_t period_ns)
{
    struct timers *timers = g_new0(struct timers, 1);
    g_autofree char *tickless = NULL;

    if (g_file_get_contents("/sys/devices/system/cpu/nohz_full", &tickless, NULL, NULL))
        timers->tickless_cpus = cpu_mask_parse(tickless);
    timers->tick_keeper_fd = -1;
    timers->programs = programs;
    timers->period_ns = period_ns;
    timers->count = programs_cpu_count(programs);
    timers->timers = g_new0(struct timer, timers->count);
    for (unsigned cpu = 0; cpu < timers->count; cpu++)
        timers->timers[cpu] = (struct timer){.cpu = cpu, .period_ns = period_ns, .fd = -1};
    programs_set_timer_latency(programs, MIN(TYPICAL_LATENCY_NS, period_ns / 2));
    return timers;
}

void timers_stop(struct timers *timers, unsigned cpu)
{
    struct timer *timer = &timers->timers[cpu];

    if (timer->fd >= 0)
        close(timer->fd);
    timer->fd = -1;
    timer->delay_count = 0;
}

void timers_free(struct timers *timers)
{
    if (!timers)
        return;
    for (unsigned cpu = 0; cpu < timers->count; cpu++)
        timers_stop(timers, cpu);
    if (timers->tick_keeper_fd >= 0)
        close(timers->tick_keeper_fd);
    g_free(timers->timers);
    g_free(timers);
}

/* Returns false if something else had the CPU at that instant. */
static bool wait_for_grid(uint64_t period_ns)
{
    uint64_t instant = ((monotonic_ns() + SPIN_NS) / period_ns + 1) * period_ns;
    uint64_t wake = instant - SPIN_NS;
    struct timespec until = {(time_t)(wake / NS_PER_SECOND), (long)(wake % NS_PER_SECOND)};
    uint64_t now;

    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    do
        now = monotonic_ns();
    while (now < instant);
    return now - instant < ON_TIME_NS;
}

/* Where the pinning or the priority is refused, the timer is only less exact. */
static void *start_on_grid(void *data)
{
    const struct timer *timer = data;
    struct cpu_mask cpu = {0};

    cpu_mask_add(&cpu, timer->cpu);
    cpu_mask_bind(&cpu);
    sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){.sched_priority = 1});
    prctl(PR_SET_TIMERSLACK, 1);
    uint64_t attempts = CLAMP(MAX_START_DELAY_NS / timer->period_ns, 1, MAX_ATTEMPTS);
    while (attempts-- && !wait_for_grid(timer->period_ns))
        continue;
    ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0);
    return NULL;
}

/*
 * The kernel throttles an event that fires too often between two scheduler ticks, which any timer
 * does on a nohz_full CPU. It keeps those ticks going while some event is set by frequency.
 */
static void keep_scheduler_ticking(struct timers *timers, unsigned cpu)
{
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_DUMMY,
        .sample_freq = 1,
        .freq = true,
        .disabled = true,
    };

    if (timers->tick_keeper_fd < 0 && cpu_mask_has(&timers->tickless_cpus, cpu))
        timers->tick_keeper_fd = perf_open_on_cpu(attributes, cpu);
}

static bool begin_start(struct timers *timers, struct timer *timer, GError **error)
{
    /* Ticks that wake an idle CPU knock its timer off the grid, unless they are excluded. */
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = timers->period_ns,
        .disabled = true,
        .pinned = true,
        .exclude_idle = true,
    };
    int fd = perf_open_with_program(attributes, timer->cpu, programs_tick_fd(timers->programs));

    if (fd < 0) {
        bool is_offline = errno == ENODEV;

        return is_offline || fail(error,
                                  "cannot start a timer on CPU %u: %s\n"
                                  "`ompbpf doctor` checks this machine",
                                  timer->cpu, g_strerror(errno));
    }
    keep_scheduler_ticking(timers, timer->cpu);
    timer->replaced_fd = timer->fd;
    timer->fd = fd;
    timer->is_starting = true;
    timer->has_starter = side_thread_start(&timer->starter, start_on_grid, timer) == 0;
    return true;
}

static void end_start(struct timer *timer)
{
    if (timer->has_starter)
        pthread_join(timer->starter, NULL);
    else
        ioctl(timer->fd, PERF_EVENT_IOC_ENABLE, 0);
    if (timer->replaced_fd >= 0) {
        close(timer->replaced_fd);
        timer->restart_pause_ns = MAX(FIRST_RESTART_PAUSE_NS, 2 * timer->restart_pause_ns);
    }
    timer->is_starting = false;
    timer->started_ns = monotonic_ns();
    timer->delay_count = 0;
}

void timers_observe(struct timers *timers, unsigned cpu, uint64_t time_ns)
{
    struct timer *timer = &timers->timers[cpu % timers->count];
    uint64_t early_ns = timers->period_ns / 8;

    if (time_ns < timer->started_ns)
        return;
    timer->delays[timer->delay_count++ % DELAYS_KEPT] =
        (int64_t)((time_ns + early_ns) % timers->period_ns) - (int64_t)early_ns;
    timers->unweighed_ticks++;
}

static int by_delay(const void *left, const void *right)
{
    int64_t difference = *(const int64_t *)left - *(const int64_t *)right;

    return (difference > 0) - (difference < 0);
}

static bool median_delay(const struct timer *timer, int64_t *median)
{
    int64_t sorted[DELAYS_KEPT];

    if (timer->delay_count < DELAYS_KEPT)
        return false;
    memcpy(sorted, timer->delays, sizeof(sorted));
    qsort(sorted, DELAYS_KEPT, sizeof(*sorted), by_delay);
    *median = sorted[DELAYS_KEPT / 2];
    return true;
}

/* Updates the skew, and returns how long after the grid a punctual timer's interrupt arrives. */
static int64_t measure(struct timers *timers)
{
    int64_t earliest = INT64_MAX;
    int64_t latest = INT64_MIN;

    for (unsigned cpu = 0; cpu < timers->count; cpu++) {
        int64_t delay;

        if (median_delay(&timers->timers[cpu], &delay)) {
            earliest = MIN(earliest, delay);
            latest = MAX(latest, delay);
        }
    }
    if (earliest > latest)
        return 0;
    timers->skew_sum_ns += (latest - earliest) * timers->unweighed_ticks;
    timers->skew_weight += timers->unweighed_ticks;
    timers->unweighed_ticks = 0;

    int64_t latency = CLAMP(earliest, 0, (int64_t)MAX_LATENCY_NS);
    programs_set_timer_latency(timers->programs, latency);
    return latency;
}

/* The pause between restarts doubles, for a machine on which no timer is ever punctual. */
static bool has_left_grid(struct timer *timer, int64_t latency, uint64_t now)
{
    int64_t delay;

    if (!median_delay(timer, &delay))
        return false;
    if (llabs(delay - latency) <= TOLERANCE_NS) {
        timer->restart_pause_ns = 0;
        return false;
    }
    return now - timer->started_ns >= timer->restart_pause_ns;
}

bool timers_maintain(struct timers *timers, GError **error)
{
    int64_t latency = measure(timers);
    uint64_t now = monotonic_ns();
    bool started = true;

    for (unsigned cpu = 0; started && cpu < timers->count; cpu++) {
        struct timer *timer = &timers->timers[cpu];

        if (timer->fd < 0 ? programs_cpu_is_wanted(timers->programs, cpu)
                          : has_left_grid(timer, latency, now))
            started = begin_start(timers, timer, error);
    }
    for (unsigned cpu = 0; cpu < timers->count; cpu++) {
        if (timers->timers[cpu].is_starting)
            end_start(&timers->timers[cpu]);
    }
    return started;
}

uint64_t timers_skew_ns(const struct timers *timers)
{
    return timers->skew_weight ? timers->skew_sum_ns / timers->skew_weight : 0;
}
