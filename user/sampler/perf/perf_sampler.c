#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/procfs.h"
#include "base/rights.h"
#include "sampler/methods.h"
#include "sampler/perf/drain/drain.h"
#include "sampler/perf/tasks.h"

#define TAKING_INTERVAL_NS (20 * NS_PER_MS)
/* A deep stack's outer frames are read from the thread's memory, which must not have moved far. */
#define DEEP_TAKING_INTERVAL_NS (4 * NS_PER_MS)
#define DEEP_STACKS_LAST_NS (200 * NS_PER_MS)
#define CLOSING_INTERVAL_NS (200 * NS_PER_MS)
#define SWEEP_INTERVAL_NS NS_PER_SECOND
/* A tick stays open for the sample after it, the look at a sleeper, and Python's readings. */
#define OPEN_PERIODS 18
#define SHORTEST_OPEN_NS (20 * NS_PER_MS)
#define LONGEST_OPEN_NS (200 * NS_PER_MS)

struct perf_sampler {
    struct sampler sampler;
    struct sampler_options options;
    uint64_t period_ns;
    struct rings *rings;
    struct drain *drain;
    struct images *images;
    struct stacks *stacks;
    struct ticks *ticks;
    struct tasks *tasks;
    bool awaits_exec;
    bool sleepers_are_hidden;
    uint64_t start_ns;
    uint64_t known_ns; /* every record up to then has been heard */
    uint64_t closed_ns;
    uint64_t swept_ns;
};

static struct perf_sampler *perf_of(const struct sampler *sampler)
{
    return (struct perf_sampler *)sampler;
}

static void on_image_ending(void *data, struct image *image)
{
    struct perf_sampler *perf = data;

    perf->options.image_ended(perf->options.sink.data, image);
    stacks_forget_image(perf->stacks, image);
}

static void stop_events(struct perf_sampler *perf)
{
    g_clear_pointer(&perf->drain, drain_free);
    g_clear_pointer(&perf->rings, rings_free);
}

static void free_sampler(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_of(sampler);

    stop_events(perf);
    tasks_free(perf->tasks);
    ticks_free(perf->ticks);
    images_free(perf->images);
    stacks_free(perf->stacks);
    g_free(perf);
}

static void take_records(struct perf_sampler *perf)
{
    g_autoptr(GArray) records = drain_take(perf->drain, &perf->known_ns);

    for (guint i = 0; i < records->len; i++) {
        tasks_hear(perf->tasks, perf->drain, &g_array_index(records, struct task_record, i));
        task_record_clear(&g_array_index(records, struct task_record, i));
    }
    perf->awaits_exec &= !records->len;
}

static bool fail_to_follow(pid_t pid, GError **error)
{
    if (errno == EACCES || errno == EPERM)
        return fail(error,
                    "cannot attach to process %d: it is not yours, or is a privileged program\n"
                    "run: %s",
                    pid, sudo_command_line());
    if (errno == EMFILE)
        return fail(error,
                    "cannot attach to process %d: that takes two descriptors for each of its "
                    "threads on each CPU\nraise `ulimit -Hn`, or start it with `ompbpf record --`",
                    pid);
    return fail(error, "cannot attach to process %d: %s", pid, g_strerror(errno));
}

/* Returns how many threads are new, or -1. Those that these start are followed by themselves. */
static int follow_threads(struct perf_sampler *perf, pid_t pid, GError **error)
{
    g_autoptr(GArray) threads = procfs_threads(pid);
    int count = 0;

    take_records(perf);
    for (guint i = 0; i < threads->len; i++) {
        struct task_record birth = {.pid = pid, g_array_index(threads, pid_t, i), TASK_BORN};

        if (tasks_has(perf->tasks, birth.tid))
            continue;
        if (!rings_follow(perf->rings, birth.tid, false)) {
            if (errno == ESRCH)
                continue;
            fail_to_follow(pid, error);
            return -1;
        }
        birth.time_ns = monotonic_ns();
        birth.change = g_new0(struct task_change, 1);
        drain_insert(perf->drain, &birth);
        count++;
    }
    return count;
}

static struct image *attach(struct sampler *sampler, pid_t pid, bool from_exec, GError **error)
{
    struct perf_sampler *perf = perf_of(sampler);

    take_records(perf);

    struct image *image = images_followed(perf->images, pid);
    if (image)
        return image;
    image = tasks_attach(perf->tasks, pid, from_exec);
    perf->awaits_exec |= from_exec;
    if (from_exec)
        return rings_follow(perf->rings, pid, true) || fail_to_follow(pid, error) ? image : NULL;

    int found = follow_threads(perf, pid, error);
    /* Once more, for those that were born to a thread before it was followed. */
    if (found < 0 || follow_threads(perf, pid, error) < 0)
        return NULL;
    /* For what was mapped before the events could tell. */
    images_read_maps(perf->images, image);
    return image;
}

static bool start(struct sampler *sampler, G_GNUC_UNUSED GError **error)
{
    struct perf_sampler *perf = perf_of(sampler);

    take_records(perf);

    uint64_t first_tick = monotonic_ns() / perf->period_ns + 1;
    ticks_start(perf->ticks, first_tick);
    perf->start_ns = first_tick * perf->period_ns;
    perf->closed_ns = monotonic_ns();
    return true;
}

static uint64_t start_ns(const struct sampler *sampler)
{
    return perf_of(sampler)->start_ns;
}

static bool has_targets(const struct sampler *sampler)
{
    return perf_of(sampler)->awaits_exec || tasks_any_alive(perf_of(sampler)->tasks);
}

static void close_ticks(struct perf_sampler *perf, bool is_last)
{
    uint64_t open_ns = CLAMP(OPEN_PERIODS * perf->period_ns, SHORTEST_OPEN_NS, LONGEST_OPEN_NS);
    uint64_t tick = (perf->known_ns - (is_last ? 0 : open_ns)) / perf->period_ns;

    perf->closed_ns = perf->known_ns;
    perf->sleepers_are_hidden = drain_sleepers_are_hidden(perf->drain);
    tasks_claim(perf->tasks, perf->ticks, perf->known_ns, tick);
    images_check_files(perf->images);
    while (!ticks_close(perf->ticks, tick))
        take_records(perf);
    if (perf->closed_ns - perf->swept_ns >= SWEEP_INTERVAL_NS && stacks_sweep(perf->stacks))
        perf->swept_ns = monotonic_ns();
    images_retire(perf->images);
}

static bool run(struct sampler *sampler, int wake_fd, int timeout_ms, G_GNUC_UNUSED GError **error)
{
    struct perf_sampler *perf = perf_of(sampler);
    uint64_t deadline_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS;

    for (bool is_over = false; !is_over;) {
        struct pollfd fds[] = {{wake_fd, POLLIN, 0}, {drain_fd(perf->drain), POLLIN, 0}};
        bool is_deep = tasks_last_deep_stack_ns(perf->tasks) + DEEP_STACKS_LAST_NS > perf->known_ns;
        uint64_t rest_ns = MIN(deadline_ns - MIN(monotonic_ns(), deadline_ns),
                               is_deep ? DEEP_TAKING_INTERVAL_NS : TAKING_INTERVAL_NS);
        int ready = ppoll(fds, G_N_ELEMENTS(fds), &(struct timespec){0, (long)rest_ns}, NULL);

        take_records(perf);
        is_over =
            ready < 0 || fds[0].revents || perf->known_ns >= deadline_ns || !has_targets(sampler);
        if (is_over || perf->known_ns >= perf->closed_ns + CLOSING_INTERVAL_NS)
            close_ticks(perf, false);
    }
    return true;
}

static void finish(struct sampler *sampler)
{
    struct perf_sampler *perf = perf_of(sampler);

    take_records(perf);
    close_ticks(perf, true);
    perf->awaits_exec = false;
    stop_events(perf);
}

static void visit_images(struct sampler *sampler, image_handler *visit, void *data)
{
    images_visit(perf_of(sampler)->images, visit, data);
}

static struct sampler_quality quality(const struct sampler *sampler)
{
    const struct perf_sampler *perf = perf_of(sampler);

    return (struct sampler_quality){
        .dropped_ticks = tasks_dropped_ticks(perf->tasks),
        .skipped_ticks = ticks_skipped(perf->ticks),
        .unwatched_ticks = tasks_unwatched_ticks(perf->tasks),
        .sleepers_are_hidden = perf->sleepers_are_hidden,
    };
}

static const char *kernel_name(G_GNUC_UNUSED struct sampler *sampler, uint64_t address)
{
    return address == KERNEL_PAGE_FAULT ? "[page_fault]" : NULL;
}

struct sampler *perf_sampler_open(const struct sampler_options *options, GError **error)
{
    static const struct sampler_methods methods = {
        free_sampler, attach,       start,       start_ns, run,
        finish,       visit_images, has_targets, quality,  kernel_name,
    };
    struct perf_sampler *perf = g_new0(struct perf_sampler, 1);
    struct images_options images = {
        .ignore_tables = options->ignore_tables, .ending = on_image_ending, .data = perf};

    perf->sampler.methods = &methods;
    perf->options = *options;
    perf->period_ns = NS_PER_SECOND / options->frequency_hz;
    if ((options->event &&
         !fail(error, "-e works only with the BPF sampler\nleave it out, or record as root")) ||
        !(perf->rings = rings_open(perf->period_ns, error)) ||
        !(perf->drain = drain_start(perf->rings, perf->period_ns, error)) ||
        !(perf->images = images_open(&images, error))) {
        free_sampler(&perf->sampler);
        return NULL;
    }
    perf->stacks = stacks_new(perf->images, NULL, NULL);
    perf->ticks = ticks_new(perf->images, perf->stacks, perf->period_ns, &options->sink);
    perf->tasks = tasks_new(perf->images, perf->stacks, perf->period_ns, rings_cpus(perf->rings));
    return &perf->sampler;
}
