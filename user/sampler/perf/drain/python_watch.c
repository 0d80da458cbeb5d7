#include "sampler/perf/drain/python_watch.h"

#include "base/clock.h"

/* A new thread is still near the top of its stack, where its pthread_t lies. */
#define NEW_STACK_BYTES (128 << 10)
#define TRIALS 8

struct watched_thread {
    struct python_thread python;
    pid_t pid;
    int trials_left; /* while it is not known to be Python's; then 0 */
    bool is_running;
    bool has_run; /* since it was read */
};

struct python_watch {
    GHashTable *threads; /* by tid */
};

struct python_watch *python_watch_new(void)
{
    struct python_watch *watch = g_new(struct python_watch, 1);

    watch->threads = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    return watch;
}

void python_watch_free(struct python_watch *watch)
{
    g_hash_table_unref(watch->threads);
    g_free(watch);
}

void python_watch_add(struct python_watch *watch, pid_t pid, const struct python_thread *thread)
{
    struct watched_thread watched = {*thread, pid, .has_run = true};

    g_hash_table_insert(watch->threads, GINT_TO_POINTER(thread->tid),
                        g_memdup2(&watched, sizeof(watched)));
}

/* The collector would name a new thread too, but it can be busy for longer than that lives. */
static void inherit(struct python_watch *watch, const struct task_record *birth)
{
    const struct watched_thread *creator =
        g_hash_table_lookup(watch->threads, GINT_TO_POINTER(birth->change->creator));

    if (!creator || creator->trials_left)
        return;

    struct watched_thread heir = {creator->python, birth->pid,
                                  .trials_left = birth->pid == creator->pid ? TRIALS : 0};
    heir.python.tid = birth->tid;
    g_hash_table_insert(watch->threads, GINT_TO_POINTER(birth->tid),
                        g_memdup2(&heir, sizeof(heir)));
}

/* Returns false once it is given up, as for one of OpenMP's workers. */
static bool try_heir(struct watched_thread *thread, const struct stack_copy *copy)
{
    __u64 words[MAX_FRAMES];
    bool lacks_callers;

    thread->python.stack_pointer = unwind_stack_pointer(&copy->registers);
    thread->python.state = 0;
    python_walk(&thread->python, words, &lacks_callers);

    bool is_pythons =
        thread->python.state && thread->python.id - thread->python.stack_pointer < NEW_STACK_BYTES;
    thread->trials_left = is_pythons ? 0 : thread->trials_left - 1;
    return is_pythons || thread->trials_left;
}

void python_watch_hear(struct python_watch *watch, const struct task_record *record)
{
    void *tid = GINT_TO_POINTER(record->tid);
    struct watched_thread *thread = g_hash_table_lookup(watch->threads, tid);

    if (!thread && record->news == TASK_BORN)
        inherit(watch, record);
    if (!thread)
        return;
    if ((thread->trials_left && record->copy && !try_heir(thread, record->copy)) ||
        record->news == TASK_EXITED || (record->news == TASK_RENAMED && record->change->has_event))
        g_hash_table_remove(watch->threads, tid);
    else if (record->news == TASK_GOT_CPU || record->news == TASK_SAMPLED)
        thread->is_running = thread->has_run = true;
    else if (record->news == TASK_FELL_ASLEEP || record->news == TASK_PREEMPTED)
        thread->is_running = false;
}

static void look_at(G_GNUC_UNUSED void *tid, void *data, void *records)
{
    struct watched_thread *thread = data;
    __u64 words[MAX_FRAMES];
    bool lacks_callers;

    if (!thread->has_run || thread->trials_left)
        return;
    thread->has_run = thread->is_running;

    uint64_t began_ns = monotonic_ns();
    uint32_t size = python_walk(&thread->python, words, &lacks_callers) * sizeof(*words);

    /* It was read as it changed, or is too deep to be compared from its root. */
    if (lacks_callers)
        return;

    struct task_record record = {monotonic_ns(), thread->pid, thread->python.tid,
                                 TASK_FOUND_IN_PYTHON,
                                 .copy = g_malloc(sizeof(*record.copy) + size)};
    *record.copy = (struct stack_copy){.began_ns = began_ns, .size = size};
    memcpy(record.copy->bytes, words, size);
    g_array_append_val((GArray *)records, record);
}

bool python_watch_look(struct python_watch *watch, GArray *records)
{
    guint before = records->len;

    g_hash_table_foreach(watch->threads, look_at, records);
    return records->len > before;
}
