#include "record/pipeline/processes.h"

#include <unistd.h>

#include "base/clock.h"
#include "base/prefetch.h"
#include "openmp/locks/deadlocks.h"
#include "openmp/locks/lock_tracker.h"
#include "openmp/stack/spin_waits.h"
#include "profile/locks.h"
#include "record/pipeline/fault_counter.h"
#include "record/pipeline/loss_notes.h"
#include "record/pipeline/region_calls.h"
#include "record/pipeline/threads.h"
#include "target/conditions/topology.h"

/* A program that has one thread, and calls exec within this much of its own time, is a launcher. */
#define MAX_LAUNCH_NS (20 * NS_PER_MS)

struct followed_process {
    struct code_points *points;
    struct profile *profile;
    const struct image *image;
    uint32_t index;
    struct attribution *attribution;
    struct lock_tracker *locks;
    struct deadlock_watch *deadlocks;
    struct region_counter *regions;
    struct fault_counter faults;
    struct classified_stack *lost_stack;
    struct classified_stack *unborn_stack;
    struct classified_stack *exec_stack;
    struct thread_view *views; /* each one's data is its struct sample */
    guint view_count;
    guint view_capacity;
    GArray *settled; /* struct sample: of the sleepers that snapshots leave out for now */
    uint64_t settled_until;
    bool has_settled_primary;
    bool has_runtime[RUNTIME_LLVM + 1];
    bool ran_unknown_code; /* while one of its files was lost */
    bool was_stopped;
    bool was_sampled; /* since the last update */
    bool table_is_overwritten;

    uint32_t thread_count;
    int64_t main_thread; /* its row, or UNKNOWN */
    uint64_t own_ns;     /* of its threads, but for waiting for a CPU */
    bool gave_rows_away;
};

static struct followed_process *launcher_of(const struct image *image)
{
    while (image->began_with_exec && image->previous) {
        image = image->previous;

        struct followed_process *former = image->data;
        if (former)
            return former->thread_count <= 1 && former->own_ns <= MAX_LAUNCH_NS ? former : NULL;
    }
    return NULL;
}

/* A shell's child, env, taskset and the like leave their rows to the program that they start. */
static void take_row(struct followed_process *process, const struct process *row)
{
    struct followed_process *launcher = launcher_of(process->image);
    GArray *rows = process->profile->processes;

    process->index = launcher ? launcher->index : rows->len;
    process->main_thread = launcher ? launcher->main_thread : UNKNOWN;
    if (launcher)
        launcher->gave_rows_away = true;
    else
        g_array_set_size(rows, rows->len + 1);
    *profile_process(process->profile, process->index) = *row;
}

struct followed_process *process_new(struct code_points *points, const struct image *image)
{
    struct followed_process *process = g_new0(struct followed_process, 1);
    struct profile *profile = code_points_profile(points);
    struct process row = {
        .pid = image->pid,
        .rank = image->rank,
        .host = profile_intern_string(profile, g_get_host_name()),
        .host_cpu_count = sysconf(_SC_NPROCESSORS_ONLN),
        .host_cores = profile_intern_string(profile, host_topology()->cores),
        .host_nodes = profile_intern_string(profile, host_topology()->nodes),
    };

    process->points = points;
    process->profile = profile;
    process->image = image;
    take_row(process, &row);
    process->settled = g_array_new(FALSE, FALSE, sizeof(struct sample));
    process->locks = lock_tracker_new(points, image, process->index);
    process->regions = region_counter_new(points, image, process->index);
    if (image->was_attached)
        fault_counter_start(&process->faults, image->pid);

    struct lock_namer namer = lock_tracker_namer(process->locks);
    process->attribution = attribution_new(profile, &namer);
    process->deadlocks = deadlock_watch_new(profile, process->index, &namer);
    process->lost_stack = classify_marker(profile, "[unknown]");
    process->unborn_stack = classify_marker(profile, "[thread start]");
    process->exec_stack = classify_marker(profile, "[exec]");
    return process;
}

static const char *runtime_name(struct followed_process *process)
{
    const GArray *mappings = process->image->space.mappings;
    bool *has = process->has_runtime;

    for (guint i = 0; i < mappings->len; i++) {
        struct module *module = g_array_index(mappings, struct mapping, i).module;

        if (!module || !module_may_run_openmp(module))
            continue;
        has[module_runtime(module)] = true;
        if (module_hides_runtime(module))
            loss_notes_add_file(process->profile, LOSS_HIDDEN_RUNTIME, module_name(module));
    }
    if (has[RUNTIME_GNU])
        return has[RUNTIME_LLVM] ? "libgomp+libomp" : "libgomp";
    return has[RUNTIME_LLVM] ? "libomp" : NULL;
}

/* A stray write can hit anything. One that hits the header is at least seen. */
static bool is_table_overwritten(struct followed_process *process,
                                 const struct table_header *header)
{
    const struct image *image = process->image;

    if (image->table && (header->magic != TABLE_MAGIC || header->address != image->table->address))
        process->table_is_overwritten = true;
    if (process->table_is_overwritten)
        loss_notes_add_process(process->profile, LOSS_OVERWRITTEN_TABLE, image->pid);
    return process->table_is_overwritten;
}

static void note_table_limits(struct followed_process *process, const struct table_header *header)
{
    const struct image *image = process->image;

    if (image->table_error)
        loss_notes_add_refusal(process->profile, image->pid, image->table_error->message);
    if (header->threads_without_slot)
        loss_notes_add_process(process->profile, LOSS_THREADS, image->pid);
    if (header->regions_without_row)
        loss_notes_add_process(process->profile, LOSS_REGIONS, image->pid);
}

static void note_unread_files(struct followed_process *process)
{
    const struct image *image = process->image;

    if (process->ran_unknown_code)
        loss_notes_add_file(process->profile, LOSS_GONE_FILE, image->lost_file);
    if (image->overwritten)
        loss_notes_add_file(process->profile, LOSS_OVERWRITTEN_FILE,
                            module_path(image->overwritten));
}

void process_update(struct followed_process *process)
{
    const struct image *image = process->image;
    struct process *row = profile_process(process->profile, process->index);
    struct table_header header =
        image->table ? shim_table_header(image->table) : (struct table_header){0};

    if (process->gave_rows_away)
        return;
    note_unread_files(process);
    if (image->python && !python_is_readable(image->python))
        loss_notes_add_process(process->profile, LOSS_UNKNOWN_PYTHON, image->pid);
    if (process->was_stopped)
        loss_notes_add_process(process->profile, LOSS_STOPPED, image->pid);
    if (image->command)
        row->command = profile_intern_string(process->profile, image->command);
    row->settings = profile_intern_string(process->profile, image->settings);
    /* Once it has ended, the cgroup's throttling is that of others. */
    if (image->quota && (process->was_sampled || !row->quota.is_known))
        row->quota = quota_watch_read(image->quota);
    process->was_sampled = false;
    row->rank = image->rank;
    row->ending = image->ending;
    profile_drop_disproved_deadlocks(process->profile);
    row->runtime = profile_intern_string(process->profile, runtime_name(process));
    if (is_table_overwritten(process, &header))
        return;
    /* Only BPF reads a thread's slot together with its stack. */
    if (header.features & TABLE_HAS_OMPT && process->profile->recording.sampler == SAMPLER_BPF)
        row->source = SOURCE_OMPT;
    row->exact_locks |= (header.features & TABLE_HAS_LOCKS) != 0;
    note_table_limits(process, &header);
    region_counter_update(process->regions);

    uint64_t uncounted_calls = lock_tracker_update(process->locks);
    if (uncounted_calls)
        loss_notes_add_lock_calls(process->profile, image->pid, uncounted_calls);
}

void process_free(struct followed_process *process)
{
    attribution_free(process->attribution);
    lock_tracker_free(process->locks);
    deadlock_watch_free(process->deadlocks);
    region_counter_free(process->regions);
    g_free(process->lost_stack);
    g_free(process->unborn_stack);
    g_free(process->exec_stack);
    g_array_unref(process->settled);
    g_free(process->views);
    g_free(process);
}

/* Late in exec, the old stack has gone and the new one has not begun. */
static bool is_between_programs(const struct sample *sample)
{
    return sample_is_in_exec(sample) && (!sample->stack || sample->stack->outcome != WALK_COMPLETE);
}

static bool has_unknown_code(const struct code_stack *stack)
{
    for (uint32_t i = 0; stack && i < stack->depth; i++) {
        if (!stack->frames[i].module)
            return true;
    }
    return !stack || stack->outcome != WALK_COMPLETE;
}

static void count_stack(struct followed_process *process, const struct sample *sample)
{
    struct recording *recording = &process->profile->recording;

    if (!sample->is_new || !sample_was_unwound(sample) || is_between_programs(sample))
        return;

    bool is_complete = sample->stack && sample->stack->outcome == WALK_COMPLETE;
    recording->samples++;
    recording->complete_stacks += is_complete;
    process->ran_unknown_code |= process->image->lost_file && has_unknown_code(sample->stack);
    if (sample->stack && sample->stack->outcome == WALK_32_BIT)
        loss_notes_add_process(process->profile, LOSS_32_BIT, process->image->pid);
}

static struct classified_stack *classify(struct followed_process *process,
                                         const struct sample *sample, bool is_main_thread)
{
    if (is_between_programs(sample))
        return process->exec_stack;
    if (sample->stack)
        return classify_stack(process->points, process->image, sample->stack, is_main_thread);
    return sample_has_run(sample) ? process->lost_stack : process->unborn_stack;
}

static struct recorded_thread *add_thread(struct followed_process *process,
                                          const struct followed_thread *followed)
{
    bool is_main = followed->identity.tid == followed->identity.pid;
    uint32_t index = process->profile->threads->len;

    if (is_main && process->main_thread != UNKNOWN)
        index = process->main_thread;
    else if (is_main)
        process->main_thread = index;
    process->thread_count++;
    return recorded_thread_new(process->profile, process->index, index, followed);
}

static void fill_view(struct followed_process *process, struct thread_view *view, uint64_t tick,
                      const struct sample *sample)
{
    if (!sample->thread->data)
        sample->thread->data = add_thread(process, sample->thread);

    struct recorded_thread *thread = sample->thread->data;
    struct classified_stack *stack = classify(process, sample, thread->memory.is_main);

    recorded_thread_view(thread, tick, sample, view);
    view->shape = &stack->shape;
    view->holds_gil = process->profile->recording.sampler == SAMPLER_PERF
                          ? stack->shape.is_interpreting
                          : sample->observation->flags & OBSERVED_HOLDS_GIL;
    view->spin = spin_of_sample(stack, sample, &thread->memory.last_try_failed);
    prefetch_bytes(stack, sizeof(*stack));
    if (sample->kernel_stack) {
        view->kernel_frames =
            code_points_kernel_frames(process->points, sample->kernel_stack, stack->hides_kernel);
        view->kernel_depth = sample->kernel_stack->depth;
    }
}

static struct thread_view *add_view(struct followed_process *process, uint64_t tick,
                                    const struct sample *sample)
{
    if (process->view_count == process->view_capacity) {
        process->view_capacity = 2 * process->view_capacity + 1;
        process->views = g_renew(struct thread_view, process->views, process->view_capacity);
    }
    fill_view(process, &process->views[process->view_count], tick, sample);
    return &process->views[process->view_count++];
}

bool process_add_sample(struct followed_process *process, uint64_t tick,
                        const struct sample *sample)
{
    add_view(process, tick, sample);
    count_stack(process, sample);
    process->was_stopped |= (sample->observation->flags & OBSERVED_STOPPED) != 0;
    return process->view_count == 1;
}

static void count_cpus(struct followed_process *process)
{
    struct cpu_mask allowed = {0};

    for (guint i = 0; i < process->view_count; i++) {
        const struct sample *sample = process->views[i].data;
        const struct recorded_thread *thread = sample->thread->data;

        cpu_mask_add_all(&allowed, &thread->allowed_cpus);
    }
    profile_process(process->profile, process->index)->cpu_count = cpu_mask_count(&allowed);
}

static void recall_sleepers_if_needed(struct followed_process *process, uint64_t tick)
{
    if (tick > process->settled_until) {
        g_array_set_size(process->settled, 0);
        process->has_settled_primary = false;
    }

    bool are_needed = process->has_settled_primary;
    for (guint i = 0; process->settled->len && i < process->view_count; i++)
        are_needed |= thread_may_involve_bystanders(&process->views[i]);
    for (guint i = 0; are_needed && i < process->settled->len; i++)
        add_view(process, tick, &g_array_index(process->settled, struct sample, i))
            ->is_charged_ahead = true;
}

/* The views from `count` on are of those that were recalled. */
static void settle_sleepers(struct followed_process *process, uint64_t tick, guint count)
{
    for (guint i = 0; i < process->view_count; i++) {
        const struct thread_view *view = &process->views[i];

        process->has_settled_primary |= i >= count && view->memory->is_primary;
        if (i >= count || !view->is_charged_ahead)
            continue;

        struct sample sample = *(const struct sample *)view->data;
        sample.is_new = false;
        sample.thread->is_settled = true;
        g_array_append_val(process->settled, sample);
        process->settled_until = tick + sample.still_ticks;
    }
}

void process_close_snapshot(struct followed_process *process, uint64_t tick,
                            struct code_keeper *code, struct sharing_watch *sharing)
{
    struct process *row = profile_process(process->profile, process->index);
    guint count = process->view_count;
    bool affinity_changed = false;

    recall_sleepers_if_needed(process, tick);

    struct thread_view *views = process->views;
    attribute_snapshot(process->attribution, tick, views, process->view_count);
    deadlock_watch_look(process->deadlocks, tick, views, process->view_count);
    for (guint i = 0; i < count; i++) {
        const struct sample *sample = views[i].data;

        affinity_changed |=
            recorded_thread_update(sample->thread->data, process->profile, &views[i]);
        if (!(views[i].cpu_flags & CONTEXT_RUNNABLE))
            process->own_ns += recording_period_ns(&process->profile->recording);
        if (views[i].state == STATE_WORK && views[i].cpu_flags & CONTEXT_IN_KERNEL)
            fault_counter_add_sample(&process->faults, row);
        code_keeper_add(code, &views[i], sample->stack);
    }
    sharing_watch_snapshot(sharing, process->image, tick, views, process->view_count);
    if (affinity_changed)
        count_cpus(process);
    if (!row->command)
        row->command = profile_thread(process->profile, views[0].thread)->name;
    settle_sleepers(process, tick, count);
    process->was_sampled = true;
    process->view_count = 0;
}

void process_add_event(struct followed_process *process, uint64_t tick, const struct sample *sample)
{
    struct thread_view view;

    fill_view(process, &view, tick, sample);
    attribute_event(process->attribution, tick, &view, sample->events);
}
