#include "store/merge/excerpt.h"

#include <string.h>

#include "profile/locks.h"
#include "profile/timeline_chunks.h"
#include "store/merge/import.h"

static const struct relation *const timeless_relations[] = {
    &strings_relation,   &notes_relation,
    &frames_relation,    &stacks_relation,
    &processes_relation, &threads_relation,
    &locks_relation,     &deadlocks_relation,
    &contexts_relation,  NULL,
};

struct cutter {
    struct profile *excerpt;
    uint64_t from_ns;
    uint64_t to_ns;
};

static void cut_chunk(const struct chunk *chunk, const GArray *runs, void *data)
{
    const struct cutter *cutter = data;
    uint32_t from = chunk_ticks_before(chunk, cutter->from_ns);
    uint32_t to = chunk_ticks_before(chunk, cutter->to_ns);
    g_autoptr(GArray) kept = g_array_new(FALSE, FALSE, sizeof(struct charge_run));

    for (guint i = 0; i < runs->len; i++) {
        struct charge_run run = g_array_index(runs, struct charge_run, i);

        if (!run_clip(&run, from, to))
            continue;
        run.first_tick -= from;
        g_array_append_val(kept, run);
        profile_add(cutter->excerpt, run.thread, run.context, run.ticks * run.amount);
    }
    if (!kept->len)
        return;

    struct chunk cut = {
        .start_ns = chunk->start_ns + from * chunk->period_ns - cutter->from_ns,
        .period_ns = chunk->period_ns,
        .ticks = to - from,
        .runs = chunk_encode(kept),
    };
    timeline_append(cutter->excerpt, &cut);
}

static struct recording recording_between(const struct recording *from, const struct recording *to)
{
    struct recording between = *to;

    between.complete = true;
    between.started_unix_ns += from->wall_ns;
    between.wall_ns -= from->wall_ns;
    between.collector_cpu_ns -= from->collector_cpu_ns;
    between.samples -= from->samples;
    between.complete_stacks -= from->complete_stacks;
    between.lost -= from->lost;
    return between;
}

static void forget_lock_counts(struct profile *profile)
{
    for (guint i = 0; i < profile->processes->len; i++)
        profile_process(profile, i)->exact_locks = false;
    for (uint32_t id = 1; id < profile_lock_count(profile); id++) {
        struct lock *lock = profile_lock(profile, id);

        lock->flags &= ~LOCK_COUNTED;
        memset(lock->counts, 0, sizeof(lock->counts));
    }
}

struct profile *profile_excerpt(struct profile *profile, const struct recording *from,
                                const struct recording *to, GError **error)
{
    g_autoptr(Profile) excerpt = profile_new();
    g_autoptr(Import) import = import_new(excerpt, profile, timeless_relations, error);
    struct cutter cutter = {excerpt, from->wall_ns, to->wall_ns};

    if (!import ||
        !timeline_visit_chunks(profile, from->wall_ns, to->wall_ns, cut_chunk, &cutter, error))
        return NULL;
    excerpt->recording = recording_between(from, to);
    forget_lock_counts(excerpt);
    return g_steal_pointer(&excerpt);
}
