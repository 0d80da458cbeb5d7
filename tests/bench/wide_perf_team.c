/*
 * The same as wide_team.c for the perf sampler, with --wrap=tasks_hear and a team of 128. Each copy
 * of the worker has its switches, and at each of its samples one of its earlier stacks. So only the
 * reading of 128 CPUs' buffers is left out, and a copy of each stack stands in for that.
 */
#include "sampler/perf/tasks.h"

#define TEAM_SIZE 128
#define PROBED_THREADS 64
#define HISTORY 2048
#define UNUSED_IDS (1 << 23) /* above every tid */

void real_tasks_hear(struct tasks *tasks, struct drain *drain,
                     const struct task_record *record) __asm__("__real_tasks_hear");
void widened_tasks_hear(struct tasks *tasks, struct drain *drain,
                        const struct task_record *record) __asm__("__wrap_tasks_hear");

static struct stack_copy *history[HISTORY];
static uint64_t remembered;

static struct stack_copy *duplicate(const struct stack_copy *copy)
{
    return g_memdup2(copy, sizeof(*copy) + copy->size);
}

static const struct stack_copy *draw(void)
{
    static uint64_t state;

    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    return history[(state >> 33) % MIN(remembered, HISTORY)];
}

/*
 * Of any team, silence_watch.c reads one yielder and probes one thread at each look. A large team
 * has a thread to probe at every look, and this worker at about one in PROBED_THREADS.
 */
static pid_t threads_with(enum task_news news)
{
    if (news == TASK_FOUND_YIELDING || news == TASK_FOUND_PREEMPTED)
        return 2;
    return news == TASK_PROBED ? PROBED_THREADS + 1 : TEAM_SIZE;
}

void widened_tasks_hear(struct tasks *tasks, struct drain *drain, const struct task_record *record)
{
    real_tasks_hear(tasks, drain, record);
    if (record->tid == record->pid || record->news == TASK_MAPPED)
        return;
    if (record->news == TASK_SAMPLED) {
        g_free(history[remembered % HISTORY]);
        history[remembered++ % HISTORY] = duplicate(record->copy);
    }
    for (pid_t number = 2; number < threads_with(record->news); number++) {
        struct task_record copy = *record;

        copy.tid = UNUSED_IDS + number;
        if (record->copy)
            copy.copy = duplicate(record->news == TASK_SAMPLED ? draw() : record->copy);
        real_tasks_hear(tasks, drain, &copy);
        g_free(copy.copy);
    }
}
