#include "record/pipeline/collector.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"
#include "binary/architecture.h"
#include "profile/chunk.h"
#include "record/pipeline/cpu_use.h"
#include "record/pipeline/loss_notes.h"
#include "record/pipeline/processes.h"
#include "record/pipeline/threads.h"
#include "sampler/lock_records.h"
#include "sampler/sampler.h"
#include "target/tables/handover.h"

#define NOTEWORTHY_LATE_SHARE 0.1
#define OVERDUE_NS (100 * NS_PER_MS)

struct collector {
    struct profile *profile;
    struct sampler *sampler;
    struct code_points *points;
    struct code_keeper *code;
    struct sharing_watch *sharing;
    struct cpu_use *cpu_use;  /* from the start on */
    GPtrArray *attached;      /* struct image, until the start */
    GPtrArray *processes;     /* those that have not ended */
    overdue_handler *overdue; /* or NULL */
    void *overdue_data;
    uint64_t overdue_ns;
    GPtrArray *sampled; /* those in the snapshot being made */
};

static struct followed_process *process_of(struct collector *collector, struct image *image)
{
    if (!image->data) {
        image->data = process_new(collector->points, image);
        g_ptr_array_add(collector->processes, image->data);
    }
    return image->data;
}

static void update_profile(struct collector *collector);

static void on_snapshot(void *data, uint64_t tick, const struct sample *samples, size_t count)
{
    struct collector *collector = data;
    struct recording *recording = &collector->profile->recording;

    for (size_t i = 0; i < count; i++) {
        struct followed_process *process = process_of(collector, samples[i].thread->image);

        if (process_add_sample(process, tick, &samples[i]))
            g_ptr_array_add(collector->sampled, process);

        const struct recorded_thread *thread = samples[i].thread->data;
        cpu_use_add(collector->cpu_use, thread->index, &samples[i]);
    }
    for (guint i = 0; i < collector->sampled->len; i++)
        process_close_snapshot(collector->sampled->pdata[i], tick, collector->code,
                               collector->sharing);
    g_ptr_array_set_size(collector->sampled, 0);
    recording->wall_ns = (tick + 1) * recording_period_ns(recording);
    if (collector->overdue && monotonic_ns() > collector->overdue_ns) {
        update_profile(collector);
        collector->overdue(collector->overdue_data);
        collector->overdue_ns = monotonic_ns() + OVERDUE_NS;
    }
}

static void on_event(void *data, uint64_t tick, const struct sample *sample)
{
    process_add_event(process_of(data, sample->thread->image), tick, sample);
}

static void on_thread_ended(void *data, struct followed_thread *followed)
{
    const struct collector *collector = data;
    struct recorded_thread *thread = followed->data;

    if (thread && collector->sampler)
        profile_thread(collector->profile, thread->index)->latest.alive = false;
    g_free(thread);
}

static void note_missing_counts(void *profile, struct image *image)
{
    if (image->should_have_counts && !image->table)
        loss_notes_add_process(profile, LOSS_NO_TABLE, image->pid);
}

static void note_unclaimed_table(void *profile, pid_t creator)
{
    loss_notes_add_process(profile, LOSS_NO_TABLE, creator);
}

static void on_image_ended(void *data, struct image *image)
{
    struct collector *collector = data;

    note_missing_counts(collector->profile, image);
    if (!image->data)
        return;
    if (collector->sampler)
        process_update(image->data);
    g_ptr_array_remove_fast(collector->processes, image->data);
    process_free(image->data);
}

/* Only the load shows whether a kernel has all that BPF needs. */
static struct sampler *open_sampler(struct sampler_options *options, bool is_given,
                                    struct profile *profile, GError **error)
{
    g_autoptr(GError) refusal = NULL;
    struct sampler *sampler = sampler_open(options, &refusal);

    if (!sampler && options->kind == SAMPLER_BPF && !is_given) {
        options->kind = SAMPLER_PERF;
        if ((sampler = sampler_open(options, NULL)))
            profile_add_note(profile, "The perf sampler was used, as the kernel did not take the "
                                      "BPF programs. `--sampler bpf` says why.");
    }
    if (!sampler)
        g_propagate_error(error, g_steal_pointer(&refusal));
    return sampler;
}

struct collector *collector_open(const struct collector_options *options, struct profile *profile,
                                 GError **error)
{
    struct collector *collector = g_new0(struct collector, 1);
    struct sampler_options sampler = {
        .frequency_hz = options->frequency_hz,
        .event = options->event,
        .ignore_tables = options->ignore_tables,
        .sink = {on_snapshot, on_event, on_thread_ended, collector},
        .image_ended = on_image_ended,
        .kind = options->sampler.kind,
    };

    profile->recording.frequency_hz = options->frequency_hz;
    profile->recording.event = profile_intern_string(profile, options->event);
    profile->recording.architecture = profile_intern_string(profile, native_architecture);
    collector->profile = profile;
    collector->attached = g_ptr_array_new();
    collector->processes = g_ptr_array_new();
    collector->sampled = g_ptr_array_new();
    collector->sampler = open_sampler(&sampler, options->sampler.is_given, profile, error);
    profile->recording.sampler = sampler.kind;
    collector->points = code_points_new(profile, collector->sampler);
    if (!collector->sampler) {
        collector_free(collector);
        return NULL;
    }
    chunk_keep_freed_buffers();
    collector->code = code_keeper_new(collector->points);
    collector->sharing = sharing_watch_new(collector->points);
    return collector;
}

void collector_free(struct collector *collector)
{
    if (!collector)
        return;
    /* With no sampler, what ends from here on leaves the profile alone. */
    sampler_free(g_steal_pointer(&collector->sampler));
    handover_end(NULL, NULL);
    cpu_use_free(collector->cpu_use);
    sharing_watch_free(collector->sharing);
    code_keeper_free(collector->code);
    code_points_free(collector->points);
    g_ptr_array_unref(collector->attached);
    g_ptr_array_unref(collector->processes);
    g_ptr_array_unref(collector->sampled);
    g_free(collector);
}

bool collector_attach(struct collector *collector, pid_t pid, GError **error)
{
    struct image *image = sampler_attach(collector->sampler, pid, false, error);

    if (image)
        g_ptr_array_add(collector->attached, image);
    return image;
}

static bool is_own_ancestor(pid_t pid)
{
    pid_t ancestor = getppid();

    while (ancestor > 0 && ancestor != pid) {
        g_autofree char *parent = procfs_status(ancestor, "PPid");

        ancestor = parent ? (pid_t)strtol(parent, NULL, 10) : 0;
    }
    return ancestor == pid;
}

/* A parent first, so that what it starts meanwhile is followed. Some may have exited by now. */
void collector_attach_descendants(struct collector *collector, pid_t pid)
{
    /* Then sudo, or the reader of a pipe, would wait for the recording, and it for them. */
    if (is_own_ancestor(pid))
        return;

    g_autoptr(GArray) children = procfs_children(pid);
    for (guint i = 0; i < children->len; i++) {
        pid_t child = g_array_index(children, pid_t, i);

        if (procfs_live_thread(child) > 0 && collector_attach(collector, child, NULL))
            collector_attach_descendants(collector, child);
    }
}

bool collector_attach_at_exec(struct collector *collector, pid_t pid, GError **error)
{
    return sampler_attach(collector->sampler, pid, true, error);
}

bool collector_start(struct collector *collector, GError **error)
{
    if (!sampler_start(collector->sampler, error))
        return false;
    collector->cpu_use = cpu_use_new(collector->profile);
    for (guint i = 0; i < collector->attached->len; i++)
        process_of(collector, collector->attached->pdata[i]);
    g_ptr_array_set_size(collector->attached, 0);
    collector->profile->recording.started_unix_ns =
        clock_ns(CLOCK_REALTIME) - monotonic_ns() + sampler_start_ns(collector->sampler);
    return true;
}

/* Exact counts need no sample, so a process that lived between two ticks has them too. */
static void follow_if_it_used_locks(void *collector, struct image *image)
{
    if (lock_records_count(image->table))
        process_of(collector, image);
}

static void explain_losses(struct profile *profile, const struct sampler_quality *quality)
{
    if (quality->dropped_ticks)
        profile_add_note(
            profile,
            "The buffers were full for a time, as ompbpf was stopped or short "
            "of CPU. The samples that did not fit are counted as lost. A lower -F may help.");
    if (quality->skipped_ticks)
        profile_add_note(
            profile, "ompbpf could not keep up with so many threads at this rate, and "
                     "left out whole ticks. Their samples are counted as lost. Try a lower -F.");
    if (quality->unwatched_ticks)
        profile_add_note(profile, "Some threads left the CPUs that the launcher gave their rank, "
                                  "and were not seen there. Their samples are counted as lost.");
    if (quality->sleepers_are_hidden)
        profile_add_note(profile,
                         "The kernel does not show where this program's threads sleep "
                         "(see kernel.yama.ptrace_scope), so their waits count as "
                         "`blocked`. Use sudo or, if that setting is 1, `ompbpf record --`.");
    if (quality->unfollowed_threads)
        profile_add_note(profile,
                         "More than %d threads were alive at once. The rest, and what they "
                         "started, are not in this profile.",
                         MAX_THREADS);
}

static void update_profile(struct collector *collector)
{
    struct recording *recording = &collector->profile->recording;
    struct sampler_quality quality = sampler_quality(collector->sampler);

    sampler_visit_images(collector->sampler, follow_if_it_used_locks, collector);
    for (guint i = 0; i < collector->processes->len; i++)
        process_update(collector->processes->pdata[i]);
    cpu_use_update(collector->cpu_use);
    recording->lost = quality.dropped_ticks + quality.skipped_ticks + quality.unseen_ticks +
                      quality.unwatched_ticks;
    recording->skew_ns = quality.skew_ns;
    recording->collector_cpu_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    explain_losses(collector->profile, &quality);
    handover_discard_unclaimed(note_unclaimed_table, collector->profile);
    loss_notes_write(collector->profile);
}

void collector_on_overdue(struct collector *collector, overdue_handler *handle, void *data)
{
    collector->overdue = handle;
    collector->overdue_data = data;
}

bool collector_run(struct collector *collector, int wake_fd, int timeout_ms, GError **error)
{
    collector->overdue_ns = monotonic_ns() + (uint64_t)timeout_ms * NS_PER_MS + OVERDUE_NS;

    bool has_run = sampler_run(collector->sampler, wake_fd, timeout_ms, error);

    code_keeper_update(collector->code, false);
    update_profile(collector);
    return has_run;
}

bool collector_has_targets(const struct collector *collector)
{
    return sampler_has_targets(collector->sampler);
}

void collector_finish(struct collector *collector)
{
    sampler_finish(collector->sampler);
    handover_end(note_unclaimed_table, collector->profile);
    sampler_visit_images(collector->sampler, note_missing_counts, collector->profile);
    code_keeper_update(collector->code, true);
    update_profile(collector);

    struct sampler_quality quality = sampler_quality(collector->sampler);
    if (quality.unfollowed_threads)
        profile_add_note(collector->profile, "Threads left out: %u.", quality.unfollowed_threads);
    if (quality.late_share > NOTEWORTHY_LATE_SHARE)
        profile_add_note(collector->profile,
                         "The timers missed %.0f%% of their ticks, which were filled in from the "
                         "next sample: the kernel throttled them, or the machine stalled. A lower "
                         "-F may help.",
                         100 * quality.late_share);
    collector->profile->recording.complete = true;
}
