#include "sampler/bpf/sleepers.h"

#include <fcntl.h>
#include <unistd.h>

static bool sleeps_through(const struct thread_entry *entry, uint64_t tick)
{
    return entry->identity.image && entry->off_cpu && entry->claimed < tick;
}

static int open_memory(const struct thread_entry *entry)
{
    g_autofree char *path = g_strdup_printf("/proc/%u/mem", entry->identity.tid);

    return open(path, O_RDONLY | O_CLOEXEC);
}

void sleepers_finish_stacks(struct programs *programs, struct stacks *stacks,
                            struct thread_list threads, uint64_t tick)
{
    for (uint32_t i = 0; i < threads.count; i++) {
        const struct thread_entry *entry = &threads.entries[i];

        if (!sleeps_through(entry, tick) || !(entry->last.flags & OBSERVED_UNFINISHED) ||
            stacks_is_finished(stacks, &entry->last))
            continue;

        int memory_fd = open_memory(entry);
        if (memory_fd < 0)
            continue;

        const struct observation *last = &entry->last;
        struct unfinished_walk walk = {last->stack, last->walked, last->time_ns, last->registers,
                                       entry->identity};
        stacks_finish_sleeper(stacks, &walk, memory_fd);
        close(memory_fd);
        if (!programs_thread_still_sleeps(programs, entry))
            stacks_discard(stacks, &entry->last);
    }
}

static uint32_t read_mutex_owner(const struct thread_entry *entry)
{
    int memory_fd = open_memory(entry);
    struct mutex_head head;

    if (memory_fd < 0)
        return 0;

    bool is_read = pread(memory_fd, &head, sizeof(head), (off_t)entry->last.futex) == sizeof(head);
    close(memory_fd);
    return is_read && head.lock ? head.owner : 0;
}

/* What BPF could not read when the thread fell asleep. */
static void complete(struct observation *observation, const struct thread_entry *entry,
                     const struct image *image)
{
    if (!(observation->flags & OBSERVED_SLOT) && image->table &&
        shim_table_find_slot(image->table, observation->thread_pointer, entry->identity.own_tid,
                             &observation->slot))
        observation->flags |= OBSERVED_SLOT;
    if (observation->flags & OBSERVED_OWNER_UNREAD)
        observation->futex_owner = read_mutex_owner(entry);
}

void sleepers_add_ticks(struct images *images, struct ticks *ticks, struct thread_list threads,
                        uint64_t tick)
{
    for (uint32_t i = 0; i < threads.count; i++) {
        const struct thread_entry *entry = &threads.entries[i];

        if (!sleeps_through(entry, tick))
            continue;

        struct observation observation = entry->last;
        struct tick_claim claim = {entry->claimed + 1, tick, threads.woken[i], &entry->identity,
                                   &observation};
        complete(&observation, entry, images_find(images, &entry->identity));
        ticks_add(ticks, &claim);
    }
}
