#include "record/pipeline/threads.h"

#include <stdlib.h>
#include <sys/syscall.h>

#include "target/conditions/topology.h"

static void update_name(struct recorded_thread *thread, struct profile *profile,
                        const struct thread_identity *identity)
{
    memcpy(thread->name, identity->name, sizeof(identity->name));
    profile_thread(profile, thread->index)->name = profile_intern_string(profile, thread->name);
}

struct recorded_thread *recorded_thread_new(struct profile *profile, uint32_t process,
                                            uint32_t index, const struct followed_thread *followed)
{
    const struct thread_identity *identity = &followed->identity;
    struct recorded_thread *thread = g_new0(struct recorded_thread, 1);
    struct thread row = {
        .process = process,
        .tid = (int32_t)identity->tid,
        .thread_num = UNKNOWN,
        .bound_cpu = UNKNOWN,
    };

    thread->index = index;
    thread->earlier_migrations = identity->creator ? 0 : UNKNOWN;
    thread->memory = (struct thread_memory){
        .serial = identity->serial,
        .creator = identity->creator,
        .own_tid = identity->own_tid,
        .is_main = identity->tid == identity->pid,
    };
    g_array_set_size(profile->threads, MAX(profile->threads->len, index + 1));
    *profile_thread(profile, index) = row;
    update_name(thread, profile, identity);
    return thread;
}

bool sample_is_in_exec(const struct sample *sample)
{
    int32_t call = sample->observation->system_call;

    return call == SYS_execve || call == SYS_execveat;
}

static uint8_t cpu_flags(const struct sample *sample)
{
    uint32_t flags = sample->observation->flags;

    if (flags & OBSERVED_ON_CPU)
        return CONTEXT_ON_CPU | (flags & OBSERVED_IN_KERNEL ? CONTEXT_IN_KERNEL : 0);
    if (flags & OBSERVED_RUNNABLE || sample->was_woken)
        return CONTEXT_RUNNABLE;
    return flags & OBSERVED_STOPPED ? CONTEXT_STOPPED : 0;
}

static enum system_call_kind system_call_kind(const struct observation *observation)
{
    if (observation->flags & OBSERVED_FUTEX_WAIT)
        return CALL_FUTEX_WAIT;
    if (observation->flags & OBSERVED_FUTEX_WAKE)
        return CALL_FUTEX_WAKE;
    return observation->system_call < 0 ? NO_CALL : CALL_OTHER;
}

void recorded_thread_view(struct recorded_thread *thread, uint64_t tick,
                          const struct sample *sample, struct thread_view *view)
{
    const struct observation *observation = sample->observation;

    if (sample->is_new)
        thread->observed_tick = tick;
    *view = (struct thread_view){
        .memory = &thread->memory,
        .thread = thread->index,
        .slot = observation->flags & OBSERVED_SLOT ? &observation->slot : NULL,
        .cpu_flags = cpu_flags(sample),
        .still_ticks = sample->still_ticks,
        .was_woken = sample->was_woken,
        .call = system_call_kind(observation),
        .thread_pointer = observation->thread_pointer,
        .first_pooled = observation->first_pooled,
        .observed_ns = observation->time_ns,
        .observed_tick = thread->observed_tick,
        .mutex =
            {
                .awaited = observation->futex,
                .owner = observation->futex_owner,
                .owner_is_current = observation->flags & (OBSERVED_ON_CPU | OBSERVED_OWNER_UNREAD),
                .owned = observation->owned_mutexes,
                .owned_count = WATCHED_MUTEXES,
            },
        .data = sample,
    };
}

/* Returns false if the set is only a stand-in of the right size. */
static bool find_allowed_cpus(struct cpu_mask *allowed, const struct sample *sample)
{
    const struct cpu_mask *online = &host_topology()->online;
    uint32_t count = sample->observation->allowed_cpus;
    uint32_t cpu = sample->observation->cpu;

    if (cpu_mask_of_thread(allowed, (pid_t)sample->thread->identity.tid) &&
        cpu_mask_count(allowed) <= count && (!sample_has_cpu(sample) || cpu_mask_has(allowed, cpu)))
        return true;

    /* It has exited or moved again. */
    *allowed = *online;
    if (count >= cpu_mask_count(online) && cpu_mask_has(online, cpu))
        return true;
    *allowed = (struct cpu_mask){0};
    for (uint32_t i = 0; i < count; i++)
        cpu_mask_add(allowed, cpu / count * count + i);
    return count == 1 && sample_has_cpu(sample);
}

/* A sample gives the number of CPUs. Which they are is asked only when that changes. */
static bool update_affinity(struct recorded_thread *thread, struct profile *profile,
                            const struct sample *sample)
{
    const struct observation *observation = sample->observation;
    struct thread *row = profile_thread(profile, thread->index);
    uint32_t count = observation->allowed_cpus;
    bool is_on_cpu = observation->flags & OBSERVED_ON_CPU;

    if (!count || (count == thread->allowed_count &&
                   (!is_on_cpu || cpu_mask_has(&thread->allowed_cpus, observation->cpu))))
        return false;
    thread->allowed_count = count;

    bool is_known = find_allowed_cpus(&thread->allowed_cpus, sample);
    g_autofree char *list = is_known ? cpu_mask_text(&thread->allowed_cpus) : NULL;
    row->allowed_cpus = profile_intern_string(profile, list);
    row->cpu_count = cpu_mask_count(&thread->allowed_cpus);
    row->bound_cpu = list && row->cpu_count == 1 ? (int32_t)strtol(list, NULL, 10) : UNKNOWN;
    return true;
}

static void update_migrations(struct recorded_thread *thread, struct thread *row,
                              const struct observation *observation)
{
    if (thread->earlier_migrations == UNKNOWN)
        thread->earlier_migrations = observation->migrations;
    row->migrations = observation->migrations - (uint32_t)thread->earlier_migrations;
}

bool recorded_thread_update(struct recorded_thread *thread, struct profile *profile,
                            const struct thread_view *view)
{
    const struct sample *sample = view->data;
    const struct thread_identity *identity = &sample->thread->identity;
    const struct table_thread *slot = view->slot;
    struct thread *row = profile_thread(profile, thread->index);
    bool is_in_ompt_team = slot && slot->status.state != TABLE_STATE_NONE && view->team;

    /* Late in exec it has the next program's name. */
    if (memcmp(thread->name, identity->name, sizeof(identity->name)) != 0 &&
        !sample_is_in_exec(sample))
        update_name(thread, profile, identity);
    row->openmp = thread_is_openmp(&thread->memory);
    if (is_in_ompt_team && slot->thread_num < MAX_THREADS)
        row->thread_num = (int32_t)slot->thread_num;
    row->latest.alive = true;
    row->latest.context = view->context;
    row->latest.parallel_id = is_in_ompt_team ? table_parallel_serial(slot->parallel_id) : 0;
    if (view->cpu_flags & CONTEXT_ON_CPU || sample->is_new)
        row->latest.cpu = sample->observation->cpu;
    update_migrations(thread, row, sample->observation);
    return update_affinity(thread, profile, sample);
}
