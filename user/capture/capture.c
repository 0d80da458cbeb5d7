#include "capture/capture.h"

#include <poll.h>
#include <sched.h>
#include <sys/resource.h>

#include "capture/clock.h"
#include "capture/extra_event.h"
#include "capture/sleepers.h"
#include "capture/timers.h"

/* Every interrupt of a tick has arrived this long after it, on a machine that is not stalled. */
#define CLOSE_AFTER_NS NS_PER_MS
/* How long a tick stays open for a running thread that has not claimed it. */
#define MAX_LAG_NS NS_PER_SECOND
/*
 * Closing ticks can mean reading a large file's DWARF, while BPF fills its buffers with copies of
 * the stack. So the wake-ups of a new program, which load its pages, go first.
 */
#define CLOSING_INTERVAL_NS (200 * NS_PER_MS)
/* A large team's ticks are closed sooner, so that their records take no more than some 15 MB. */
#define SAMPLES_TO_QUEUE 32768
/* Each closing starts with cold caches, so a few records wait for the one that is planned. */
#define RECORDS_WORTH_CLOSING 4096
#define MIN_CLOSING_INTERVAL_NS (20 * NS_PER_MS)
#define SWEEP_INTERVAL_NS (MAX_LAG_NS + CLOSING_INTERVAL_NS)
/* Early on, the timers' phase is checked without waiting for the caller's timeout. */
#define FIRST_CHECK_NS (40 * NS_PER_MS)
/* Any process's fork, exec or mapping wakes the collector, so it rests after each. */
#define PROCESS_EVENTS_REST_NS (2 * NS_PER_MS)
#define COLLECTOR_NICE (-20)

struct capture {
    struct capture_options options;
    uint64_t period_ns;
    struct programs *programs;
    struct buffers *buffers;
    struct images *images;
    struct stacks *stacks;
    struct ticks *ticks;
    struct timers *timers;
    struct extra_event *extra_event;
    uint64_t start_ns;
    uint64_t closed_ns;
    uint64_t next_closing_ns; /* at the latest */
    uint64_t running_at_closing;
    uint64_t records_since_closing;
    uint64_t swept_ns;
    uint64_t next_check_ns;
    uint64_t skew_ns;
    bool has_targets;
    cpu_set_t spare_cpus;
};

static void on_record(void *data, const void *record, size_t size)
{
    struct capture *capture = data;
    const struct sample_record *sample = record;

    capture->records_since_closing++;
    switch (sample->type) {
    case RECORD_SAMPLE:
        if (sample->observation.flags & OBSERVED_BY_TIMER && capture->timers)
            timers_observe(capture->timers, sample->observation.cpu, sample->observation.time_ns);
        ticks_add(capture->ticks, sample, size);
        break;
    case RECORD_EVENT:
        ticks_add(capture->ticks, sample, size);
        break;
    case RECORD_STACK:
        stacks_define(capture->stacks, record);
        break;
    case RECORD_COPY:
        stacks_add_copy(capture->stacks, record, size);
        break;
    default:
        break;
    }
}

static void on_image_ending(void *data, struct image *image)
{
    struct capture *capture = data;

    capture->options.image_ended(capture->options.sink.data, image);
    stacks_forget_image(capture->stacks, image);
}

/* There are several descriptors for each CPU, and one for each mapped file. */
static void raise_file_limit(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

/* On a full node the work is the same, but stacks and files are lost if it has to queue. */
static void raise_priority(void)
{
    setpriority(PRIO_PROCESS, 0, COLLECTOR_NICE);
}

static bool open_parts(struct capture *capture, GError **error)
{
    const struct capture_options *options = &capture->options;
    struct programs_options programs = {capture->period_ns, options->event, on_record, capture};
    struct images_options images = {options->ignore_tables, on_image_ending, capture};

    if (options->event && !extra_event_check(options->event, error))
        return false;
    raise_file_limit();
    raise_priority();
    capture->programs = programs_load(&programs, error);
    if (!capture->programs)
        return false;
    capture->buffers = programs_buffers(capture->programs);
    capture->images = images_open(capture->programs, &images, error);
    if (!capture->images)
        return false;
    capture->stacks = stacks_new(capture->images);
    capture->ticks =
        ticks_new(capture->images, capture->stacks, capture->period_ns, &options->sink);
    capture->timers = timers_new(capture->programs, capture->period_ns);
    if (!options->event)
        return true;
    capture->extra_event =
        extra_event_open(options->event, options->frequency_hz, capture->programs, error);
    return capture->extra_event;
}

struct capture *capture_open(const struct capture_options *options, GError **error)
{
    struct capture *capture = g_new0(struct capture, 1);

    capture->options = *options;
    capture->period_ns = NS_PER_SECOND / options->frequency_hz;
    sched_getaffinity(0, sizeof(capture->spare_cpus), &capture->spare_cpus);
    if (open_parts(capture, error))
        return capture;
    capture_free(capture);
    return NULL;
}

void capture_free(struct capture *capture)
{
    if (!capture)
        return;
    extra_event_free(capture->extra_event);
    timers_free(capture->timers);
    ticks_free(capture->ticks);
    images_free(capture->images);
    stacks_free(capture->stacks);
    programs_free(capture->programs);
    g_free(capture);
}

struct image *capture_attach(struct capture *capture, pid_t pid, bool from_exec, GError **error)
{
    struct image *image = images_attach(capture->images, pid, from_exec, error);

    capture->has_targets |= image != NULL;
    return image;
}

static void want_allowed_cpus(struct capture *capture, struct thread_list threads)
{
    for (uint32_t i = 0; i < threads.count; i++) {
        cpu_set_t allowed;

        if (sched_getaffinity((pid_t)threads.entries[i].identity.tid, sizeof(allowed), &allowed))
            continue;
        for (unsigned cpu = 0; cpu < programs_cpu_count(capture->programs); cpu++) {
            if (CPU_ISSET(cpu, &allowed))
                programs_want_cpu(capture->programs, cpu);
        }
    }
}

static void keep_off_target_cpus(struct capture *capture)
{
    int before = CPU_COUNT(&capture->spare_cpus);

    for (unsigned cpu = 0; cpu < programs_cpu_count(capture->programs); cpu++) {
        if (programs_cpu_is_wanted(capture->programs, cpu))
            CPU_CLR(cpu, &capture->spare_cpus);
    }
    if (CPU_COUNT(&capture->spare_cpus) != before)
        sched_setaffinity(0, sizeof(capture->spare_cpus), &capture->spare_cpus);
}

/* Empties the buffers, and gives BPF the rows that it lacked. */
static void take_records(struct capture *capture)
{
    buffers_consume(capture->buffers);
    images_update(capture->images);
    programs_wake_for_rows(capture->programs, stacks_finish_copies(capture->stacks));
}

bool capture_start(struct capture *capture, GError **error)
{
    struct thread_list threads = programs_read_threads(capture->programs);

    want_allowed_cpus(capture, threads);
    sleepers_finish_stacks(capture->programs, capture->stacks, threads, UINT64_MAX);
    if (!timers_maintain(capture->timers, error))
        return false;
    keep_off_target_cpus(capture);
    take_records(capture);

    uint64_t first_tick = monotonic_ns() / capture->period_ns + 1;
    programs_settle(capture->programs, first_tick - 1);
    ticks_start(capture->ticks, first_tick);
    capture->start_ns = first_tick * capture->period_ns;
    capture->closed_ns = monotonic_ns();
    capture->next_closing_ns = capture->closed_ns + CLOSING_INTERVAL_NS;
    capture->next_check_ns = capture->start_ns + FIRST_CHECK_NS;
    return true;
}

uint64_t capture_start_ns(const struct capture *capture)
{
    return capture->start_ns;
}

static uint64_t last_claimed_by_all(const struct capture *capture, struct thread_list threads,
                                    uint64_t now)
{
    uint64_t tick = (now - CLOSE_AFTER_NS) / capture->period_ns;
    uint64_t at_least = (now - MIN(now, MAX_LAG_NS)) / capture->period_ns;

    for (uint32_t i = 0; i < threads.count; i++) {
        const struct thread_entry *entry = &threads.entries[i];

        if (entry->identity.image && !entry->off_cpu)
            tick = MIN(tick, entry->claimed);
    }
    return MAX(tick, at_least);
}

/* A recursive program can have a new stack at every tick. */
static void sweep_stacks(struct capture *capture, uint64_t closing_ns)
{
    if (closing_ns - capture->swept_ns < SWEEP_INTERVAL_NS || !stacks_sweep(capture->stacks))
        return;
    programs_resend_stacks(capture->programs);
    capture->swept_ns = monotonic_ns();
}

static void plan_next_closing(struct capture *capture, uint64_t closing_ns)
{
    uint64_t running = ticks_running(capture->ticks);
    uint64_t interval_ns = (closing_ns - capture->closed_ns) * SAMPLES_TO_QUEUE /
                           (running - capture->running_at_closing + 1);

    capture->next_closing_ns = closing_ns + MAX(interval_ns, MIN_CLOSING_INTERVAL_NS);
    capture->running_at_closing = running;
    capture->records_since_closing = 0;
    capture->closed_ns = closing_ns;
}

static bool is_closing_due(const struct capture *capture, uint64_t now)
{
    return now >= capture->next_closing_ns ||
           (now >= capture->closed_ns + CLOSING_INTERVAL_NS &&
            capture->records_since_closing >= RECORDS_WORTH_CLOSING);
}

/* The order matters: the buffers then hold all that the map shows, and the mappings cover both. */
static void close_ticks(struct capture *capture, bool is_last)
{
    uint64_t now = monotonic_ns();
    struct thread_list threads = programs_read_threads(capture->programs);
    uint64_t tick = last_claimed_by_all(capture, threads, now);

    if (is_last && threads.count == 0)
        tick = now / capture->period_ns + 1;
    take_records(capture);
    sleepers_finish_stacks(capture->programs, capture->stacks, threads, tick);
    /* One who woke before the stack was read has sent a copy by now. */
    take_records(capture);

    for (uint32_t i = 0; i < threads.count; i++) {
        if (threads.entries[i].identity.image)
            ticks_keep_thread(capture->ticks, &threads.entries[i].identity);
    }
    images_check_files(capture->images);
    sleepers_add_ticks(capture->images, capture->ticks, threads, tick);
    programs_settle(capture->programs, tick);
    while (!ticks_close(capture->ticks, tick))
        buffers_consume(capture->buffers);
    sweep_stacks(capture, now);
    images_retire(capture->images, threads);
    capture->has_targets = threads.count > 0;
    plan_next_closing(capture, now);
}

enum wakening {
    WOKEN_FOR_CALLER,
    WOKEN_FOR_SAMPLES,
};

/* Opens newly mapped files meanwhile. */
static enum wakening wait_until(struct capture *capture, int wake_fd, uint64_t deadline_ns)
{
    uint64_t rest_until_ns = 0;

    for (uint64_t now = monotonic_ns(); now < deadline_ns; now = monotonic_ns()) {
        bool is_resting = now < rest_until_ns;
        struct pollfd fds[] = {
            {wake_fd, POLLIN, 0},
            {buffers_wake_fd(capture->buffers), POLLIN, 0},
            {is_resting ? -1 : images_fd(capture->images), POLLIN, 0},
        };
        uint64_t until = is_resting ? MIN(rest_until_ns, deadline_ns) : deadline_ns;
        bool may_wait = buffers_begin_watch(capture->buffers);
        int ready =
            poll(fds, G_N_ELEMENTS(fds), may_wait ? (int)((until - now - 1) / NS_PER_MS + 1) : 0);

        buffers_end_watch(capture->buffers);
        if (ready < 0 || fds[0].revents)
            return WOKEN_FOR_CALLER;
        if (fds[1].revents || !may_wait)
            return WOKEN_FOR_SAMPLES;
        if (fds[2].revents) {
            images_update(capture->images);
            rest_until_ns = monotonic_ns() + PROCESS_EVENTS_REST_NS;
        }
    }
    return WOKEN_FOR_SAMPLES;
}

bool capture_run(struct capture *capture, int wake_fd, int timeout_ms, GError **error)
{
    uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

    for (bool is_over = false; !is_over;) {
        uint64_t next_task_ns = MIN(capture->next_check_ns, capture->next_closing_ns);
        enum wakening wakening = wait_until(capture, wake_fd, MIN(deadline_ns, next_task_ns));
        uint64_t now = monotonic_ns();

        take_records(capture);
        is_over = wakening == WOKEN_FOR_CALLER || now >= deadline_ns ||
                  !programs_follows_any(capture->programs);
        if (is_over || is_closing_due(capture, now))
            close_ticks(capture, false);
        if (!timers_maintain(capture->timers, error))
            return false;
        keep_off_target_cpus(capture);
        if (now >= capture->next_check_ns)
            capture->next_check_ns = UINT64_MAX;
    }
    return true;
}

void capture_finish(struct capture *capture)
{
    close_ticks(capture, true);
    capture->skew_ns = timers_skew_ns(capture->timers);
    g_clear_pointer(&capture->timers, timers_free);
    g_clear_pointer(&capture->extra_event, extra_event_free);
}

void capture_visit_images(struct capture *capture, image_handler *visit, void *data)
{
    images_visit(capture->images, visit, data);
}

bool capture_has_targets(const struct capture *capture)
{
    return capture->has_targets;
}

struct capture_quality capture_quality(const struct capture *capture)
{
    return (struct capture_quality){
        .dropped_ticks = programs_lost_ticks(capture->programs),
        .skipped_ticks = ticks_skipped(capture->ticks),
        .unseen_ticks = ticks_lost(capture->ticks),
        .skew_ns = capture->timers ? timers_skew_ns(capture->timers) : capture->skew_ns,
        .late_share = ticks_late_share(capture->ticks),
        .unfollowed_threads = programs_unfollowed_threads(capture->programs),
    };
}
