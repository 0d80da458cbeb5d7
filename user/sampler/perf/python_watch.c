#include "sampler/perf/python_watch.h"

#include "base/clock.h"

struct watched_thread {
    struct python_thread python;
    pid_t pid;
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

void python_watch_hear(struct python_watch *watch, const struct task_record *record)
{
    void *tid = GINT_TO_POINTER(record->tid);
    struct watched_thread *thread = g_hash_table_lookup(watch->threads, tid);

    if (!thread)
        return;
    if (record->news == TASK_EXITED || (record->news == TASK_RENAMED && record->change->has_event))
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

    if (!thread->has_run)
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
