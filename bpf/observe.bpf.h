/* Fills an observation: the stack, the shim's slot, and what the thread sleeps on. */
#pragma once

#include "arch_task.bpf.h"
#include "bpf/walk.bpf.h"

#define FUTEX_COMMAND_MASK 0x7f
#define FUTEX_WAITERS 0x80000000U
#define MUTEX_CONTENDED 2

enum futex_command {
    FUTEX_WAIT = 0,
    FUTEX_LOCK_PI = 6,
    FUTEX_WAIT_BITSET = 9,
    FUTEX_WAIT_REQUEUE_PI = 11,
    FUTEX_LOCK_PI2 = 13,
};

/* Returns whether the thread may be waiting for a glibc mutex. */
static __always_inline bool describe_system_call(struct observation *observation,
                                                 const struct system_call *call)
{
    __u32 command = call->arguments[1] & FUTEX_COMMAND_MASK;
    __u32 value = call->arguments[2];

    observation->system_call = call->number;
    observation->futex = 0;
    observation->futex_owner = 0;
    if (!call->is_futex)
        return false;

    bool inherits_priority = command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2;
    if (!inherits_priority && command != FUTEX_WAIT && command != FUTEX_WAIT_BITSET &&
        command != FUTEX_WAIT_REQUEUE_PI) {
        observation->flags |= OBSERVED_FUTEX_WAKE;
        return false;
    }
    observation->flags |= OBSERVED_FUTEX_WAIT;
    observation->futex = call->arguments[0];
    return inherits_priority || value == MUTEX_CONTENDED || (value & FUTEX_WAITERS && value != ~0U);
}

static __always_inline __u64 unfinished_stack_id(const struct thread_identity *identity, __u64 now)
{
    return stack_hash_add(stack_hash_add(0, identity->serial), now) | 1;
}

/* Everything that can be had without reading the task's memory. It leaves the stack unfinished. */
static __always_inline void observe_task(struct observation *observation,
                                         struct thread_identity *identity, struct task_struct *task,
                                         __u64 now, __u32 flags)
{
    struct system_call call;

    if (!read_user_registers(task, &observation->registers, &call))
        observation->registers.known = 0;
    observation->time_ns = now;
    observation->flags = flags | OBSERVED_UNFINISHED;
    observation->stack = unfinished_stack_id(identity, now);
    observation->kernel_stack = 0;
    observation->python_stack = 0;
    observation->walked = 0;
    observation->first_pooled = 0;
    observation->thread_pointer = thread_pointer_of(task);
    observation->cpu = bpf_get_smp_processor_id();
    observation->allowed_cpus = task->nr_cpus_allowed;
    observation->migrations = task->se.nr_migrations;
    if (describe_system_call(observation, &call))
        observation->flags |= OBSERVED_OWNER_UNREAD;
    __builtin_memcpy(identity->name, task->comm, sizeof(identity->name));
}

static __always_inline __u32 mutex_owner(__u64 address)
{
    struct mutex_head head;

    return bpf_probe_read_user(&head, sizeof(head), (void *)address) || !head.lock ? 0 : head.owner;
}

/*
 * A mutex changes hands while its waiters sleep. So they leave its address with the image, and
 * every thread that is observed checks whether it is the owner.
 */
static __always_inline void observe_mutexes(struct observation *observation,
                                            struct image_entry *image, __u32 own_tid,
                                            bool may_await_mutex)
{
    bool is_watched = false;

    for (int i = 0; i < WATCHED_MUTEXES; i++) {
        barrier_var(image); /* else clang 18 adds the offset before it checks for NULL */
        __u64 mutex = image ? image->watched_mutexes[i] : 0;

        is_watched |= mutex == observation->futex;
        observation->owned_mutexes[i] = mutex && mutex_owner(mutex) == own_tid ? mutex : 0;
    }
    if (!may_await_mutex)
        return;
    observation->futex_owner = mutex_owner(observation->futex);
    if (image && observation->futex_owner && !is_watched)
        image->watched_mutexes[image->next_watched++ % WATCHED_MUTEXES] = observation->futex;
}

static __always_inline void observe_slot(struct observation *observation, __u64 table,
                                         __u32 own_tid)
{
    struct table_thread *slot = &observation->slot;

    for (__u32 probe = 0; probe < TABLE_MAX_PROBES; probe++) {
        __u64 index = table_slot_index(observation->thread_pointer, probe);
        __u64 address = table + TABLE_SLOTS_OFFSET + index * TABLE_SLOT_SIZE;

        if (bpf_probe_read_user(slot, sizeof(*slot), (void *)address) || !slot->thread_pointer)
            return;
        /* glibc gives a new thread the thread pointer of one that has ended. */
        if (slot->thread_pointer == observation->thread_pointer && slot->tid == own_tid) {
            observation->flags |= OBSERVED_SLOT;
            return;
        }
    }
}

/* Every version of libomp starts a thread's record with its stack's bounds and its pthread_t. */
static __always_inline void observe_thread_pool(struct observation *observation, __u64 thread_pool)
{
    const __u64 pthread_offset = 24;
    __u64 first = 0;

    bpf_probe_read_user(&first, sizeof(first), (void *)thread_pool);
    if (first)
        bpf_probe_read_user(&observation->first_pooled, sizeof(observation->first_pooled),
                            (void *)(first + pthread_offset));
}

/* Completes what observe_task() began, from the current task's memory. Returns whether Python runs.
 */
__noinline int observe_memory(struct observation *observation,
                              const struct thread_identity *identity, struct walk *walk)
{
    if (!observation || !identity || !walk)
        return 0;

    __u32 image_id = identity->image;
    struct image_entry *image = bpf_map_lookup_elem(&images, &image_id);

    observe_mutexes(observation, image, identity->own_tid,
                    observation->flags & OBSERVED_OWNER_UNREAD);
    if (image && image->table)
        observe_slot(observation, image->table, identity->own_tid);
    else if (image && image->thread_pool)
        observe_thread_pool(observation, image->thread_pool);

    /* The kernel's own helper threads in a process have no user stack. */
    __u64 stack = 0;
    walk->registers = observation->registers;
    if (observation->registers.ip)
        stack = walk_user_stack(walk, image_id, observation->registers.known,
                                observation->system_call >= 0);
    observation->flags &= ~OBSERVED_OWNER_UNREAD;
    if (stack && walk->stack.outcome == WALK_UNFINISHED) {
        observation->walked = stack;
        observation->registers = walk->registers;
    } else {
        observation->flags &= ~OBSERVED_UNFINISHED;
        observation->stack = stack;
    }
    return image && image->python.runtime;
}
