#include <poll.h>

#include "base/clock.h"
#include "base/cpu_mask.h"
#include "sampler/bpf/extra_event.h"
#include "sampler/bpf/pages.h"
#include "sampler/bpf/sleepers.h"
#include "sampler/bpf/timers.h"
#include "sampler/methods.h"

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

struct bpf_sampler {
    struct sampler base;
    struct sampler_options options;
    uint64_t period_ns;
    struct programs *programs;
    struct buffers *buffers;
    struct pages *pages;
    struct images *images;
    struct stacks *stacks;
    struct ticks *ticks;
    struct timers *timers;
    struct extra_event *extra_event;
    GPtrArray *early_python_stacks; /* struct stack_record */
    uint64_t start_ns;
    uint64_t closed_ns;
    uint64_t next_closing_ns; /* at the latest */
    uint64_t running_at_closing;
    uint64_t records_since_closing;
    uint64_t swept_ns;
    uint64_t next_check_ns;
    uint64_t skew_ns;
    bool has_targets;
    struct cpu_mask given_cpus;
    struct cpu_mask spare_cpus; /* those of them that the target has not used */
};

static void take_sample(struct bpf_sampler *sampler, const struct sample_record *record)
{
    const struct observation *observation = &record->observation;
    struct tick_claim claim = {record->first_tick, record->last_tick, record->woken,
                               &record->identity, observation};

    if (record->type == RECORD_EVENT) {
        ticks_add_event(sampler->ticks, &claim, record->events);
        return;
    }
    if (observation->flags & OBSERVED_BY_TIMER && sampler->timers)
        timers_observe(sampler->timers, observation->cpu, observation->time_ns);
    ticks_add(sampler->ticks, &claim);
}

static void take_stack(struct bpf_sampler *sampler, const struct stack_record *record)
{
    struct walked_stack stack = {record->id, record->image, record->outcome, record->depth,
                                 record->frames};

    stacks_define(sampler->stacks, &stack);
}

/* False if no sample has mentioned its image yet. */
static bool name_python_stack(struct bpf_sampler *sampler, const struct stack_record *record)
{
    struct image *image = images_with_id(sampler->images, record->image);

    if (!image || !python_is_readable(image->python))
        return false;

    g_autofree struct python_stack *python = python_name_frames(
        image->python, image->pid, record->frames, record->depth, record->outcome != WALK_COMPLETE);
    stacks_define_python(sampler->stacks, record->id, image, python);
    return true;
}

static void take_python_stack(struct bpf_sampler *sampler, const struct stack_record *record)
{
    if (!name_python_stack(sampler, record))
        g_ptr_array_add(sampler->early_python_stacks,
                        g_memdup2(record, offsetof(struct stack_record, frames) +
                                              record->depth * sizeof(*record->frames)));
}

static void name_early_python_stacks(struct bpf_sampler *sampler)
{
    for (guint i = sampler->early_python_stacks->len; i-- > 0;) {
        if (name_python_stack(sampler, sampler->early_python_stacks->pdata[i]))
            g_ptr_array_remove_index_fast(sampler->early_python_stacks, i);
    }
}

static void take_copy(struct bpf_sampler *sampler, const struct copy_record *record)
{
    struct unfinished_walk walk = {record->id, record->walked, record->time_ns, record->registers,
                                   record->identity};
    struct stack_bytes copy = {record->address, record->size, record->bytes};

    stacks_add_copy(sampler->stacks, &walk, &copy);
}

static void on_record(void *data, const void *record)
{
    struct bpf_sampler *sampler = data;
    enum record_type type = *(const __u32 *)record;

    sampler->records_since_closing++;
    if (type == RECORD_SAMPLE || type == RECORD_EVENT)
        take_sample(sampler, record);
    else if (type == RECORD_STACK)
        take_stack(sampler, record);
    else if (type == RECORD_COPY)
        take_copy(sampler, record);
    else if (type == RECORD_PYTHON_STACK)
        take_python_stack(sampler, record);
}

static void on_image_changed(void *sampler, struct image *image)
{
    pages_publish_image(((struct bpf_sampler *)sampler)->pages, image);
}

static void on_mapped(void *sampler, struct image *image, struct mapping *added)
{
    pages_unload_hidden(((struct bpf_sampler *)sampler)->pages, image, added);
}

static void on_code_passed(void *pages, struct image *image, uint64_t address)
{
    pages_load(pages, image, address);
}

static void on_image_ending(void *data, struct image *image)
{
    struct bpf_sampler *sampler = data;

    sampler->options.image_ended(sampler->options.sink.data, image);
    stacks_forget_image(sampler->stacks, image);
    pages_forget_image(sampler->pages, image);
}

static bool open_parts(struct bpf_sampler *sampler, GError **error)
{
    const struct sampler_options *options = &sampler->options;
    struct programs_options programs = {sampler->period_ns, options->event, on_record, sampler};

    if (options->event && !extra_event_check(options->event, error))
        return false;
    sampler->programs = programs_load(&programs, error);
    if (!sampler->programs)
        return false;
    sampler->buffers = programs_buffers(sampler->programs);
    sampler->pages = pages_new(sampler->programs);

    struct images_options images = {
        .cpu_count = programs_cpu_count(sampler->programs),
        .ignore_tables = options->ignore_tables,
        .changed = on_image_changed,
        .mapped = on_mapped,
        .ending = on_image_ending,
        .data = sampler,
    };
    sampler->images = images_open(&images, error);
    if (!sampler->images)
        return false;
    sampler->stacks = stacks_new(sampler->images, on_code_passed, sampler->pages);
    sampler->ticks =
        ticks_new(sampler->images, sampler->stacks, sampler->period_ns, &options->sink);
    sampler->timers = timers_new(sampler->programs, sampler->period_ns);
    if (!options->event)
        return true;
    sampler->extra_event =
        extra_event_open(options->event, options->frequency_hz, sampler->programs, error);
    return sampler->extra_event;
}

static void free_sampler(struct sampler *base)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;

    extra_event_free(sampler->extra_event);
    timers_free(sampler->timers);
    ticks_free(sampler->ticks);
    images_free(sampler->images);
    stacks_free(sampler->stacks);
    pages_free(sampler->pages);
    programs_free(sampler->programs);
    g_ptr_array_unref(sampler->early_python_stacks);
    cpu_mask_bind(&sampler->given_cpus);
    g_free(sampler);
}

static struct image *attach(struct sampler *base, pid_t pid, bool from_exec, GError **error)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;

    images_update(sampler->images);

    struct image *image = images_followed(sampler->images, pid);
    if (!image) {
        uint32_t id = from_exec ? 0 : programs_new_image(sampler->programs);

        image = images_attach(sampler->images, pid, id);
        if (!programs_follow(sampler->programs, pid, id, image->start_ns, error))
            return NULL;
    }
    sampler->has_targets = true;
    return image;
}

static void want_allowed_cpus(struct bpf_sampler *sampler, struct thread_list threads)
{
    for (uint32_t i = 0; i < threads.count; i++) {
        struct cpu_mask allowed;

        if (!cpu_mask_of_thread(&allowed, (pid_t)threads.entries[i].identity.tid))
            continue;
        for (unsigned cpu = 0; cpu < programs_cpu_count(sampler->programs); cpu++) {
            if (cpu_mask_has(&allowed, cpu))
                programs_want_cpu(sampler->programs, cpu);
        }
    }
}

/* Once no CPU is spare, the scheduler knows best which one is idle. */
static void keep_off_target_cpus(struct bpf_sampler *sampler)
{
    unsigned before = cpu_mask_count(&sampler->spare_cpus);

    for (unsigned cpu = 0; cpu < programs_cpu_count(sampler->programs); cpu++) {
        if (programs_cpu_is_wanted(sampler->programs, cpu))
            cpu_mask_remove(&sampler->spare_cpus, cpu);
    }
    if (cpu_mask_count(&sampler->spare_cpus) != before && !cpu_mask_bind(&sampler->spare_cpus))
        cpu_mask_bind(&sampler->given_cpus);
}

/* A CPU has no perf events when it comes online, not even those that it had before. */
static bool follow_hotplug(struct bpf_sampler *sampler, GError **error)
{
    for (unsigned cpu = 0; cpu < programs_cpu_count(sampler->programs); cpu++) {
        if (!programs_take_hotplug(sampler->programs, cpu))
            continue;
        timers_stop(sampler->timers, cpu);
        if (!images_watch_cpu(sampler->images, cpu, error) ||
            (sampler->extra_event && !extra_event_watch_cpu(sampler->extra_event, cpu, error)))
            return false;
    }
    return true;
}

/* Empties the buffers, and gives BPF the rows that it lacked. */
static void take_records(struct bpf_sampler *sampler)
{
    buffers_consume(sampler->buffers);
    images_update(sampler->images);
    stacks_finish_copies(sampler->stacks);
    name_early_python_stacks(sampler);
    pages_await_reports(sampler->pages);
}

static bool start(struct sampler *base, GError **error)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;
    struct thread_list threads = programs_read_threads(sampler->programs);

    want_allowed_cpus(sampler, threads);
    sleepers_finish_stacks(sampler->programs, sampler->stacks, threads, UINT64_MAX);
    if (!timers_maintain(sampler->timers, error))
        return false;
    keep_off_target_cpus(sampler);
    take_records(sampler);

    uint64_t first_tick = monotonic_ns() / sampler->period_ns + 1;
    programs_settle(sampler->programs, first_tick - 1);
    ticks_start(sampler->ticks, first_tick);
    sampler->start_ns = first_tick * sampler->period_ns;
    sampler->closed_ns = monotonic_ns();
    sampler->next_closing_ns = sampler->closed_ns + CLOSING_INTERVAL_NS;
    sampler->next_check_ns = sampler->start_ns + FIRST_CHECK_NS;
    return true;
}

static uint64_t start_ns(const struct sampler *base)
{
    const struct bpf_sampler *sampler = (const struct bpf_sampler *)base;

    return sampler->start_ns;
}

static uint64_t last_claimed_by_all(const struct bpf_sampler *sampler, struct thread_list threads,
                                    uint64_t now)
{
    uint64_t tick = (now - CLOSE_AFTER_NS) / sampler->period_ns;
    uint64_t at_least = (now - MIN(now, MAX_LAG_NS)) / sampler->period_ns;

    for (uint32_t i = 0; i < threads.count; i++) {
        const struct thread_entry *entry = &threads.entries[i];

        if (entry->identity.image && !entry->off_cpu)
            tick = MIN(tick, entry->claimed);
    }
    return MAX(tick, at_least);
}

/* A recursive program can have a new stack at every tick. */
static void sweep_stacks(struct bpf_sampler *sampler, uint64_t closing_ns)
{
    if (closing_ns - sampler->swept_ns < SWEEP_INTERVAL_NS || !stacks_sweep(sampler->stacks))
        return;
    programs_resend_stacks(sampler->programs);
    sampler->swept_ns = monotonic_ns();
}

static void plan_next_closing(struct bpf_sampler *sampler, uint64_t closing_ns)
{
    uint64_t running = ticks_running(sampler->ticks);
    uint64_t interval_ns = (closing_ns - sampler->closed_ns) * SAMPLES_TO_QUEUE /
                           (running - sampler->running_at_closing + 1);

    sampler->next_closing_ns = closing_ns + MAX(interval_ns, MIN_CLOSING_INTERVAL_NS);
    sampler->running_at_closing = running;
    sampler->records_since_closing = 0;
    sampler->closed_ns = closing_ns;
}

static bool is_closing_due(const struct bpf_sampler *sampler, uint64_t now)
{
    return now >= sampler->next_closing_ns ||
           (now >= sampler->closed_ns + CLOSING_INTERVAL_NS &&
            sampler->records_since_closing >= RECORDS_WORTH_CLOSING);
}

static void find_ending(void *data, struct image *image)
{
    const struct bpf_sampler *sampler = data;
    int status;

    if (image->id && !image->ending.kind &&
        programs_wait_status(sampler->programs, image->id, &status))
        image->ending = ending_of_wait_status(status);
}

/* The order matters: the buffers then hold all that the map shows, and the mappings cover both. */
static void close_ticks(struct bpf_sampler *sampler, bool is_last)
{
    uint64_t now = monotonic_ns();
    struct thread_list threads = programs_read_threads(sampler->programs);
    uint64_t tick = last_claimed_by_all(sampler, threads, now);

    if (is_last && threads.count == 0)
        tick = now / sampler->period_ns + 1;
    take_records(sampler);
    sleepers_finish_stacks(sampler->programs, sampler->stacks, threads, tick);
    /* One who woke before the stack was read has sent a copy by now. */
    take_records(sampler);

    for (uint32_t i = 0; i < threads.count; i++) {
        if (threads.entries[i].identity.image)
            ticks_keep_thread(sampler->ticks, &threads.entries[i].identity);
    }
    images_check_files(sampler->images);
    sleepers_add_ticks(sampler->images, sampler->ticks, threads, tick);
    programs_settle(sampler->programs, tick);
    while (!ticks_close(sampler->ticks, tick))
        take_records(sampler);
    stacks_prune_walks(sampler->stacks, tick * sampler->period_ns);
    sweep_stacks(sampler, now);
    for (uint32_t i = 0; i < threads.count; i++)
        images_keep(sampler->images, &threads.entries[i].identity);
    name_early_python_stacks(sampler);
    g_ptr_array_set_size(sampler->early_python_stacks, 0);
    images_visit(sampler->images, find_ending, sampler);
    images_retire(sampler->images);
    sampler->has_targets = threads.count > 0;
    plan_next_closing(sampler, now);
}

enum wakening {
    WOKEN_FOR_CALLER,
    WOKEN_FOR_SAMPLES,
};

/* Opens newly mapped files meanwhile. */
static enum wakening wait_until(struct bpf_sampler *sampler, int wake_fd, uint64_t deadline_ns)
{
    uint64_t rest_until_ns = 0;

    for (uint64_t now = monotonic_ns(); now < deadline_ns; now = monotonic_ns()) {
        bool is_resting = now < rest_until_ns;
        struct pollfd fds[] = {
            {wake_fd, POLLIN, 0},
            {buffers_wake_fd(sampler->buffers), POLLIN, 0},
            {is_resting ? -1 : images_fd(sampler->images), POLLIN, 0},
        };
        uint64_t until = is_resting ? MIN(rest_until_ns, deadline_ns) : deadline_ns;
        bool may_wait = buffers_begin_watch(sampler->buffers);
        int ready =
            poll(fds, G_N_ELEMENTS(fds), may_wait ? (int)((until - now - 1) / NS_PER_MS + 1) : 0);

        buffers_end_watch(sampler->buffers);
        if (ready < 0 || fds[0].revents)
            return WOKEN_FOR_CALLER;
        if (fds[1].revents || !may_wait)
            return WOKEN_FOR_SAMPLES;
        if (fds[2].revents) {
            images_update(sampler->images);
            rest_until_ns = monotonic_ns() + PROCESS_EVENTS_REST_NS;
        }
    }
    return WOKEN_FOR_SAMPLES;
}

static bool run(struct sampler *base, int wake_fd, int timeout_ms, GError **error)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;
    uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

    for (bool is_over = false; !is_over;) {
        uint64_t next_task_ns = MIN(sampler->next_check_ns, sampler->next_closing_ns);
        enum wakening wakening = wait_until(sampler, wake_fd, MIN(deadline_ns, next_task_ns));
        uint64_t now = monotonic_ns();

        if (!follow_hotplug(sampler, error))
            return false;
        take_records(sampler);
        is_over = wakening == WOKEN_FOR_CALLER || now >= deadline_ns ||
                  !programs_follows_any(sampler->programs);
        if (is_over || is_closing_due(sampler, now))
            close_ticks(sampler, false);
        if (!timers_maintain(sampler->timers, error))
            return false;
        keep_off_target_cpus(sampler);
        if (now >= sampler->next_check_ns)
            sampler->next_check_ns = UINT64_MAX;
    }
    return true;
}

static void finish(struct sampler *base)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;

    close_ticks(sampler, true);
    sampler->skew_ns = timers_skew_ns(sampler->timers);
    g_clear_pointer(&sampler->timers, timers_free);
    g_clear_pointer(&sampler->extra_event, extra_event_free);
}

static void visit_images(struct sampler *base, image_handler *visit, void *data)
{
    struct bpf_sampler *sampler = (struct bpf_sampler *)base;

    images_visit(sampler->images, visit, data);
}

static bool has_targets(const struct sampler *base)
{
    const struct bpf_sampler *sampler = (const struct bpf_sampler *)base;

    return sampler->has_targets;
}

static struct sampler_quality quality(const struct sampler *base)
{
    const struct bpf_sampler *sampler = (const struct bpf_sampler *)base;

    return (struct sampler_quality){
        .dropped_ticks = programs_lost_ticks(sampler->programs),
        .skipped_ticks = ticks_skipped(sampler->ticks),
        .unseen_ticks = ticks_lost(sampler->ticks),
        .skew_ns = sampler->timers ? timers_skew_ns(sampler->timers) : sampler->skew_ns,
        .late_share = ticks_late_share(sampler->ticks),
        .unfollowed_threads = programs_unfollowed_threads(sampler->programs),
    };
}

static const char *kernel_name(struct sampler *base, uint64_t address)
{
    return programs_kernel_name(((struct bpf_sampler *)base)->programs, address);
}

struct sampler *bpf_sampler_open(const struct sampler_options *options, GError **error)
{
    static const struct sampler_methods methods = {
        free_sampler, attach,       start,       start_ns, run,
        finish,       visit_images, has_targets, quality,  kernel_name,
    };
    struct bpf_sampler *sampler = g_new0(struct bpf_sampler, 1);

    sampler->base.methods = &methods;
    sampler->options = *options;
    sampler->early_python_stacks = g_ptr_array_new_with_free_func(g_free);
    sampler->period_ns = NS_PER_SECOND / options->frequency_hz;
    cpu_mask_of_thread(&sampler->given_cpus, 0);
    sampler->spare_cpus = sampler->given_cpus;
    if (open_parts(sampler, error))
        return &sampler->base;
    free_sampler(&sampler->base);
    return NULL;
}
