/*
 * When a sleeper was woken, from the scheduler's own count of how long each task has waited for a
 * CPU. A program on sched_wakeup would tell the same, and double the cost to other processes.
 */
#pragma once

#include "bpf/maps.bpf.h"

static __always_inline bool kernel_counts_waits(void)
{
    return bpf_core_field_exists(((struct sched_info *)0)->run_delay) &&
           bpf_core_field_exists(((struct sched_entity *)0)->cfs_rq);
}

/* The field's size differs between kernels. */
static __always_inline bool is_on_cpu(const struct task_struct *task)
{
    return BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu);
}

/* Up to the task's last arrival on a CPU, or its last move to another queue. */
static __always_inline __u64 counted_wait_ns(const struct task_struct *task)
{
    return kernel_counts_waits() ? task->sched_info.run_delay : 0;
}

/*
 * For a task that is awake: the last tick before it was woken, or 0 if that is not known. The
 * scheduler has a clock of its own, so only differences carry over.
 */
__noinline __u64 tick_of_wake_up(const struct thread_entry *entry, __u64 now)
{
    if (!entry || !kernel_counts_waits())
        return 0;

    const struct task_struct *task = (void *)entry->task;
    __u64 counted_until = BPF_CORE_READ(task, sched_info.last_queued);
    if (!counted_until && is_on_cpu(task))
        counted_until = BPF_CORE_READ(task, sched_info.last_arrival);
    if (!counted_until)
        return 0;

    __u64 waited_ns = BPF_CORE_READ(task, sched_info.run_delay) - entry->wait_before_sleep_ns;
    __u64 awake_ns = BPF_CORE_READ(task, se.cfs_rq, rq, clock) - counted_until + waited_ns;
    return (now - awake_ns - timer_latency_ns) / period_ns;
}
