#include "sampler/perf/tasks.h"

#include "base/clock.h"
#include "base/procfs.h"

/* An open tick can take a sample from a few time slices before it. */
#define KEPT_READINGS_NS (50 * NS_PER_MS)

struct task {
    struct thread_identity identity;
    struct history *history;
    struct thread_stack stack;
    struct python_trail *python; /* NULL until it is seen in the interpreter */
    uint32_t allowed_cpus;
    bool knows_cpus; /* they were asked for since the last claim */
    bool runs_python;
    bool is_unwatched; /* it may run on a CPU that has no events */
    bool was_ever_unwatched;
};

struct tasks {
    struct images *images;
    struct stacks *stacks;
    struct stack_reader *reader;
    uint64_t period_ns;
    const struct cpu_mask *watched_cpus;
    GPtrArray *all;
    GHashTable *alive; /* by tid */
    uint32_t last_serial;
    uint64_t maps_read_ns;
    uint64_t dropped_ticks;
    uint64_t unwatched_ticks;
};

static void free_task(void *task)
{
    history_free(((struct task *)task)->history);
    g_array_unref(((struct task *)task)->stack.recent);
    python_trail_free(((struct task *)task)->python);
    g_free(task);
}

struct tasks *tasks_new(struct images *images, struct stacks *stacks, uint64_t period_ns,
                        const struct cpu_mask *watched_cpus)
{
    struct tasks *tasks = g_new(struct tasks, 1);

    *tasks = (struct tasks){images,
                            stacks,
                            stack_reader_new(stacks),
                            period_ns,
                            watched_cpus,
                            g_ptr_array_new(),
                            .alive = g_hash_table_new(NULL, NULL)};
    return tasks;
}

void tasks_free(struct tasks *tasks)
{
    if (!tasks)
        return;
    g_ptr_array_set_free_func(tasks->all, free_task);
    g_ptr_array_unref(tasks->all);
    g_hash_table_unref(tasks->alive);
    stack_reader_free(tasks->reader);
    g_free(tasks);
}

struct image *tasks_attach(struct tasks *tasks, pid_t pid, bool from_exec)
{
    return images_attach(tasks->images, pid, from_exec ? 0 : ++tasks->last_serial);
}

static struct task *task_with(const struct tasks *tasks, pid_t tid)
{
    return g_hash_table_lookup(tasks->alive, GINT_TO_POINTER(tid));
}

static void ask_for_cpus(const struct tasks *tasks, struct task *task)
{
    struct cpu_mask allowed;

    task->knows_cpus = true;
    if (!cpu_mask_of_thread(&allowed, (pid_t)task->identity.tid))
        return;
    task->allowed_cpus = cpu_mask_count(&allowed);
    cpu_mask_add_all(&allowed, tasks->watched_cpus);
    task->is_unwatched = cpu_mask_count(&allowed) > cpu_mask_count(tasks->watched_cpus);
    task->was_ever_unwatched |= task->is_unwatched;
}

/* A thread belongs to what its process runs now. */
static struct task *add_task(struct tasks *tasks, const struct task_record *record,
                             enum task_state state)
{
    const struct image *image = images_followed(tasks->images, record->pid);
    const struct task *creator = record->change ? task_with(tasks, record->change->creator) : NULL;
    struct task *task = g_new0(struct task, 1);

    task->identity = (struct thread_identity){
        .serial = ++tasks->last_serial,
        .creator = creator && record->pid != record->tid ? creator->identity.serial : 0,
        .image = image && image->id ? image->id : ++tasks->last_serial,
        .pid = record->pid,
        .tid = record->tid,
        .own_tid = record->tid,
        .image_start_ns = image ? image->start_ns : record->time_ns,
    };
    if (creator) {
        memcpy(task->identity.name, creator->identity.name, sizeof(task->identity.name));
        task->allowed_cpus = creator->allowed_cpus;
    } else {
        g_autofree char *name = procfs_status(record->tid, "Name");

        g_strlcpy(task->identity.name, name ?: "", sizeof(task->identity.name));
    }
    task->history = history_new(tasks->period_ns, record->time_ns, state);
    task->stack.recent = g_array_new(FALSE, FALSE, sizeof(__u64));
    images_find(tasks->images, &task->identity);
    g_ptr_array_add(tasks->all, task);
    g_hash_table_insert(tasks->alive, GINT_TO_POINTER(record->tid), task);
    return task;
}

static void end_task(struct tasks *tasks, pid_t tid, uint64_t time_ns)
{
    struct task *task = task_with(tasks, tid);

    if (!task)
        return;
    history_add(task->history, &(struct task_record){time_ns, .news = TASK_EXITED}, NULL);
    g_hash_table_remove(tasks->alive, GINT_TO_POINTER(tid));
}

/* A thread that calls exec takes the process's id, and the others have ended by then. */
static void end_process(struct tasks *tasks, pid_t pid, uint64_t time_ns)
{
    bool was_main_thread = task_with(tasks, pid);

    end_task(tasks, pid, time_ns);
    for (guint i = 0; !was_main_thread && i < tasks->all->len; i++) {
        const struct task *task = tasks->all->pdata[i];

        if (task->identity.pid == (uint32_t)pid)
            end_task(tasks, (pid_t)task->identity.tid, time_ns);
    }
}

static void skip_all(struct tasks *tasks, const struct task_record *gap)
{
    for (guint i = 0; i < tasks->all->len; i++)
        history_skip(((struct task *)tasks->all->pdata[i])->history, gap->time_ns,
                     gap->change->unseen_until_ns);
    /* Every CPU's buffer can be full at once, and one reading covers all gaps before it. */
    if (gap->change->unseen_until_ns < tasks->maps_read_ns)
        return;
    tasks->maps_read_ns = monotonic_ns();
    images_tell(tasks->images, &(struct process_event){PROCESS_EVENTS_LOST,
                                                       .time_ns = gap->change->unseen_until_ns});
}

static void hear_change(struct tasks *tasks, const struct task_record *record)
{
    const struct task_change *change = record->change;
    struct task *task = task_with(tasks, record->tid);

    /* A thread that was born during the attach can have two sets of events. */
    if (record->news == TASK_BORN && task)
        return;
    if (change->has_event)
        images_tell(tasks->images, &change->event);
    if (record->news == TASKS_UNSEEN)
        skip_all(tasks, record);
    if (record->news == TASK_BORN)
        add_task(tasks, record, change->creator ? TASK_QUEUED : TASK_UNKNOWN);
    if (record->news != TASK_RENAMED)
        return;
    if (change->has_event) {
        end_process(tasks, record->pid, record->time_ns);
        task = add_task(tasks, record, TASK_RUNNING);
    }
    if (task)
        memcpy(task->identity.name, change->name, sizeof(change->name));
}

static void watch_python(struct task *task, struct drain *drain, const struct image *image,
                         const struct task_record *record)
{
    struct python_thread thread = {image->python->target, record->tid,
                                   .stack_pointer = unwind_stack_pointer(&record->copy->registers)};

    task->runs_python = true;
    drain_watch_python(drain, record->pid, &thread);
}

void tasks_hear(struct tasks *tasks, struct drain *drain, const struct task_record *record)
{
    struct task *task = task_with(tasks, record->tid);

    if (record->change) {
        hear_change(tasks, record);
        return;
    }
    if (record->news == TASK_EXITED) {
        end_task(tasks, record->tid, record->time_ns);
        drain_set_stack_top(drain, record->tid, 0);
        return;
    }
    /* The record of its birth was lost. */
    if (!task && record->news == TASK_SAMPLED)
        task = add_task(tasks, record, TASK_RUNNING);
    if (!task)
        return;

    struct image *image = record->copy ? images_find(tasks->images, &task->identity) : NULL;
    if (record->news == TASK_FOUND_IN_PYTHON) {
        if (!image || !python_is_readable(image->python))
            return;
        task->python = task->python ?: python_trail_new();
        python_trail_add(task->python, tasks->stacks, image, record);
        return;
    }

    uint64_t top = task->stack.top;
    struct sighting *sighting =
        image ? sighting_new(tasks->reader, image, record, &task->stack) : NULL;
    if (task->stack.top != top)
        drain_set_stack_top(drain, record->tid, task->stack.top);
    if (sighting && sighting->is_in_python && !task->runs_python)
        watch_python(task, drain, image, record);
    history_add(task->history, record, sighting);
    g_clear_pointer(&sighting, g_rc_box_release);
    if (record->news == TASK_SAMPLED && !task->knows_cpus)
        ask_for_cpus(tasks, task);
}

static bool is_stopped(pid_t tid)
{
    g_autofree char *state = procfs_status(tid, "State");

    return state && g_ascii_tolower(*state) == 't';
}

static void claim(struct tasks *tasks, struct task *task, struct claim_order order)
{
    bool is_alive = task_with(tasks, (pid_t)task->identity.tid) == task;

    if (is_alive && (!task->allowed_cpus || task->is_unwatched))
        ask_for_cpus(tasks, task);
    if (is_alive && history_take_long_absence(task->history, order.known_ns)) {
        ask_for_cpus(tasks, task);
        if (is_stopped((pid_t)task->identity.tid))
            history_mark_stopped(task->history);
    }
    if (task->is_unwatched)
        history_skip_absences(task->history, order.known_ns);
    order.python = task->python;
    order.identity = &task->identity;
    order.allowed_cpus = task->allowed_cpus;
    *(task->was_ever_unwatched ? &tasks->unwatched_ticks : &tasks->dropped_ticks) +=
        history_claim(task->history, &order);
    task->knows_cpus = false;
    if (task->python)
        python_trail_forget_before(task->python,
                                   order.last_tick * tasks->period_ns - KEPT_READINGS_NS);
}

void tasks_claim(struct tasks *tasks, struct ticks *ticks, uint64_t known_ns, uint64_t last_tick)
{
    guint kept = 0;

    stack_reader_settle(tasks->reader);
    for (guint i = 0; i < tasks->all->len; i++) {
        struct task *task = tasks->all->pdata[i];

        claim(tasks, task, (struct claim_order){ticks, .known_ns = known_ns, last_tick});
        images_keep(tasks->images, &task->identity);
        if (history_is_over(task->history)) {
            free_task(task);
            continue;
        }
        ticks_keep_thread(ticks, &task->identity);
        tasks->all->pdata[kept++] = task;
    }
    g_ptr_array_set_size(tasks->all, (gint)kept);
}

bool tasks_has(const struct tasks *tasks, pid_t tid)
{
    return task_with(tasks, tid);
}

bool tasks_any_alive(const struct tasks *tasks)
{
    return g_hash_table_size(tasks->alive) > 0;
}

uint64_t tasks_dropped_ticks(const struct tasks *tasks)
{
    return tasks->dropped_ticks;
}

uint64_t tasks_unwatched_ticks(const struct tasks *tasks)
{
    return tasks->unwatched_ticks;
}

uint64_t tasks_last_deep_stack_ns(const struct tasks *tasks)
{
    return stack_reader_last_deep_ns(tasks->reader);
}
