/*
 * The programs. Between them they account for each followed thread at each tick, exactly once.
 *
 * A record is always sent before `claimed` moves past its ticks. So once the collector has read the
 * `threads` map, the buffers hold every tick that the map says was claimed.
 */
#include "bpf/copy.bpf.h"
#include "bpf/observe.bpf.h"
#include "bpf/python.bpf.h"
#include "bpf/wake_up.bpf.h"

#define SLEEPS_TO_DEFER 8

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct scratch {
    struct walk walk;
    struct sample_record sample;
    struct python_walk python;
    struct observation deferred;
};

/* One for each CPU, and another for the extra event, whose interrupt can arrive during a tick. */
struct {
    __uint(type, BPF_MAP_TYPE_ARRAY);
    __uint(max_entries, 1);
    __type(key, __u32);
    __type(value, struct scratch);
} scratches SEC(".maps");

/* A tracepoint's arguments come as one word each. */
struct switch_arguments {
    __u64 preempted;
    struct task_struct *previous;
    struct task_struct *next;
    __u64 previous_state;
};

struct thread_entry blank_entry;

/* The last tick whose timer has fired on this CPU, or would have if the CPU had not been idle. */
static __always_inline __u64 passed_tick(__u64 now)
{
    __u64 by_clock = (now - timer_latency_ns) / period_ns;
    __u64 by_timer = this_cpu()->last_tick;

    return by_timer > by_clock ? by_timer : by_clock;
}

static __always_inline bool send_sample(struct sample_record *sample)
{
    return sample->observation.flags & OBSERVED_SLOT
               ? send(sample, sizeof(*sample))
               : send(sample, offsetof(struct sample_record, observation.slot));
}

static __always_inline void count_loss(__u64 claimed, __u64 tick)
{
    __u64 settled = settled_tick > claimed ? settled_tick : claimed;

    if (tick > settled)
        __sync_fetch_and_add(&lost_ticks, tick - settled);
}

static __always_inline void claim(struct thread_entry *entry, struct sample_record *sample,
                                  __u64 tick)
{
    sample->type = RECORD_SAMPLE;
    sample->first_tick = entry->claimed + 1;
    sample->last_tick = tick;
    sample->identity = entry->identity;
    if (!send_sample(sample))
        count_loss(entry->claimed, tick);
    barrier();
    entry->claimed = tick;
}

/* Claims the ticks that the thread has slept through, up to the given one. */
static __always_inline void end_sleep(struct thread_entry *entry, struct scratch *scratch,
                                      __u64 now, __u64 tick)
{
    bool slept_through_tick = entry->off_cpu && entry->claimed < tick;

    entry->deferred_on = 0;
    release_copy(entry, slept_through_tick);
    if (slept_through_tick) {
        scratch->sample.observation = entry->last;
        scratch->sample.woken = tick_of_wake_up(entry, now);
        claim(entry, &scratch->sample, tick);
    }
    entry->off_cpu = false;
}

static __always_inline void read_memory(struct observation *observation, struct thread_entry *entry,
                                        struct scratch *scratch)
{
    if (observe_memory(observation, &entry->identity, &scratch->walk))
        observe_python(observation, entry, &scratch->walk.stack, &scratch->python);
}

/*
 * Most brief sleeps span no tick, and their stacks are never needed. So where such threads of one
 * process take turns on a CPU, a stack is read only at the tick, or when their memory leaves it.
 */
static __always_inline bool defer_reading(struct thread_entry *entry,
                                          const struct thread_entry *next, __u64 tick)
{
    struct cpu_state *cpu = this_cpu();
    __u64 *slot = &cpu->deferred[entry->identity.serial % MOST_DEFERRED];

    if (!next || next->identity.image != entry->identity.image || cpu->last_tick < tick ||
        entry->brief_sleeps < SLEEPS_TO_DEFER || next->brief_sleeps < SLEEPS_TO_DEFER ||
        (*slot && *slot != entry->task))
        return false;
    *slot = entry->task;
    cpu->deferred_image = entry->identity.image;
    entry->deferred_on = bpf_get_smp_processor_id() + 1;
    return true;
}

/* One that has run since, as on another CPU, is no longer marked. */
static __always_inline void read_deferred_thread(__u64 task, __u32 image, struct scratch *scratch)
{
    struct thread_entry *entry = bpf_map_lookup_elem(&threads, &task);
    __u32 cpu = bpf_get_smp_processor_id();

    if (!entry || entry->deferred_on != cpu + 1 || entry->identity.image != image)
        return;
    scratch->deferred = entry->last;
    read_memory(&scratch->deferred, entry, scratch);
    if (scratch->deferred.flags & OBSERVED_UNFINISHED)
        send_stack_now(cpu, entry, &scratch->deferred);
    if (__sync_val_compare_and_swap(&entry->deferred_on, cpu + 1, 0) == cpu + 1)
        entry->last = scratch->deferred;
}

static __always_inline void read_deferred(const struct thread_entry *current,
                                          struct scratch *scratch)
{
    struct cpu_state *cpu = this_cpu();

    if (!cpu->deferred_image)
        return;
    cpu->deferred_image = 0;
#pragma nounroll
    for (int i = 0; i < MOST_DEFERRED; i++) {
        __u64 task = cpu->deferred[i];

        cpu->deferred[i] = 0;
        if (task)
            read_deferred_thread(task, current->identity.image, scratch);
    }
}

static __always_inline struct sample_record *
sample_current(struct perf_context *context, struct thread_entry *entry, __u32 index, __u64 now)
{
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &index);
    bool in_kernel = interrupted_kernel(context);

    if (!scratch)
        return NULL;

    struct observation *observation = &scratch->sample.observation;
    observe_task(observation, &entry->identity, bpf_get_current_task_btf(), now,
                 OBSERVED_ON_CPU | OBSERVED_BY_TIMER | (in_kernel ? OBSERVED_IN_KERNEL : 0));
    read_memory(observation, entry, scratch);
    if (in_kernel)
        observation->kernel_stack = walk_kernel_stack(&scratch->walk, context);
    if (observation->flags & OBSERVED_UNFINISHED)
        send_stack_now(index, entry, observation);
    return &scratch->sample;
}

SEC("perf_event")
int on_tick(struct perf_context *context)
{
    __u64 now = bpf_ktime_get_ns();
    /* A timer can be a little early. */
    __u64 tick = (now + period_ns / 8) / period_ns;
    struct thread_entry *entry = entry_of(bpf_get_current_task_btf());

    this_cpu()->last_tick = tick;
    if (!entry || !entry->identity.image || entry->claimed >= tick)
        return 0;

    __u32 cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    if (!scratch)
        return 0;
    /* Now and then a switch is not traced; and the attach can take a waking thread for asleep. */
    if (entry->off_cpu)
        end_sleep(entry, scratch, now, tick - 1);
    read_deferred(entry, scratch);

    struct sample_record *sample = sample_current(context, entry, cpu, now);
    if (sample)
        claim(entry, sample, tick);
    return 0;
}

SEC("perf_event")
int on_event(struct perf_context *context)
{
    struct thread_entry *entry = entry_of(bpf_get_current_task_btf());

    if (!entry || !entry->identity.image)
        return 0;

    __u64 now = bpf_ktime_get_ns();
    struct sample_record *sample =
        sample_current(context, entry, cpu_count + bpf_get_smp_processor_id(), now);
    if (!sample)
        return 0;
    sample->type = RECORD_EVENT;
    sample->first_tick = sample->last_tick = now / period_ns;
    sample->events = context->sample_period;
    sample->identity = entry->identity;
    send_sample(sample);
    return 0;
}

static __always_inline __u32 flags_of_state(__u32 state)
{
    if (state == TASK_RUNNING)
        return OBSERVED_RUNNABLE;
    return state & (TASK_STOPPED_BIT | TASK_TRACED_BIT) ? OBSERVED_STOPPED : 0;
}

/* The stack has to be read now: when the thread returns, user memory may still be another's. */
static __always_inline void leave_cpu(struct thread_entry *entry, const struct thread_entry *next,
                                      struct scratch *scratch, __u64 now, __u64 tick, __u32 flags)
{
    struct task_struct *task = bpf_get_current_task_btf();

    if (entry->off_cpu)
        end_sleep(entry, scratch, now, tick);

    bool missed_timer = entry->claimed < tick;
    entry->wait_before_sleep_ns = counted_wait_ns(task);
    observe_task(&entry->last, &entry->identity, task, now, flags);
    if (missed_timer || !defer_reading(entry, next, tick)) {
        read_deferred(entry, scratch);
        read_memory(&entry->last, entry, scratch);
        if (entry->last.flags & OBSERVED_UNFINISHED && (missed_timer || !hold_copy(entry)))
            send_stack_now(bpf_get_smp_processor_id(), entry, &entry->last);
    }
    if (missed_timer) {
        scratch->sample.observation = entry->last;
        scratch->sample.observation.flags |= OBSERVED_ON_CPU;
        claim(entry, &scratch->sample, tick);
    }
    barrier();
    entry->off_cpu = true;
}

static __always_inline void enter_cpu(struct thread_entry *entry, struct scratch *scratch,
                                      __u64 now, __u64 tick)
{
    struct cpu_state *cpu = this_cpu();

    entry->brief_sleeps = now - entry->last.time_ns < period_ns / 2 ? entry->brief_sleeps + 1 : 0;
    end_sleep(entry, scratch, now, tick);
    if (!cpu->wanted) {
        cpu->wanted = true;
        wake_collector();
    }
}

SEC("tp_btf/sched_switch")
int on_switch(struct switch_arguments *arguments)
{
    if (!*followed_count(arguments->previous) && !*followed_count(arguments->next))
        return 0;

    __u32 cpu = bpf_get_smp_processor_id();
    struct scratch *scratch = bpf_map_lookup_elem(&scratches, &cpu);
    __u64 now = bpf_ktime_get_ns();
    __u32 state = arguments->preempted ? TASK_RUNNING : arguments->previous_state;

    if (!scratch)
        return 0;

    struct thread_entry *previous = entry_of(arguments->previous);
    struct thread_entry *next = entry_of(arguments->next);
    __u64 tick = passed_tick(now);

    if (previous && previous->identity.image)
        leave_cpu(previous, next, scratch, now, tick, flags_of_state(state));
    if (next && next->identity.image)
        enter_cpu(next, scratch, now, tick);
    return 0;
}

/* The collector runs this for each thread that it finds asleep, with the task's address. */
SEC("raw_tp")
int find_wake_up(const __u64 *arguments)
{
    __u64 key = arguments[0];
    const struct task_struct *task = (void *)key;
    const struct thread_entry *entry = bpf_map_lookup_elem(&threads, &key);
    bool is_queued = entry && entry->off_cpu && BPF_CORE_READ(task, __state) == TASK_RUNNING;

    found_wake_up = is_queued ? tick_of_wake_up(entry, bpf_ktime_get_ns()) : 0;
    return 0;
}

/* The collector runs this for each new address. To read /proc/kallsyms would take it 0.1 s. */
SEC("raw_tp")
int name_kernel_code(const __u64 *arguments)
{
    static const char format[] = "%ps";
    __u64 address = arguments[0];

    bpf_snprintf(found_name, sizeof(found_name), format, &address, sizeof(address));
    return 0;
}

/* 0 if the task is outside that namespace. */
static __always_inline __u32 id_at_level(const struct task_struct *task, __u32 level)
{
    /* A probed pointer is a plain number, to which Linux 6.1 lets any offset be added. */
    struct pid *pid = BPF_CORE_READ(task, thread_pid);
    char *number = (char *)pid + bpf_core_field_offset(struct pid, numbers) +
                   (__u64)level * bpf_core_type_size(struct upid);

    return level <= BPF_CORE_READ(pid, level) ? BPF_CORE_READ((struct upid *)number, nr) : 0;
}

static __always_inline __u32 next_serial(void)
{
    return __sync_fetch_and_add(&last_serial, 1) + 1;
}

static __always_inline void identify(struct thread_identity *identity,
                                     const struct task_struct *task)
{
    identity->serial = next_serial();
    identity->pid = id_at_level(task->group_leader, namespace_level);
    identity->tid = id_at_level(task, namespace_level);
    identity->own_tid = id_at_level(task, task->thread_pid->level);
    __builtin_memcpy(identity->name, task->comm, sizeof(identity->name));
}

static __always_inline void count_followed(const struct task_struct *task, __s32 change)
{
    __sync_fetch_and_add(followed_count(task), change);
    __sync_fetch_and_add(&followed_threads, change);
}

/* The entry counts once the caller has given it an image. */
static __always_inline struct thread_entry *follow(const struct task_struct *task, __u64 now)
{
    __u64 key = (__u64)task;

    if (bpf_map_update_elem(&threads, &key, &blank_entry, BPF_NOEXIST) == 0)
        count_followed(task, 1);

    struct thread_entry *entry = entry_of(task);
    if (!entry) {
        __sync_fetch_and_add(&unfollowed_threads, 1);
        return NULL;
    }
    entry->task = key;
    entry->claimed = passed_tick(now);
    identify(&entry->identity, task);
    return entry;
}

static __always_inline void forget(struct thread_entry *entry, const struct task_struct *task)
{
    __u64 key = (__u64)task;

    release_copy(entry, false);
    if (bpf_map_delete_elem(&threads, &key) == 0)
        count_followed(task, -1);
}

/* A child has its Python frames from its first sample on, before the collector has heard of it. */
static __always_inline __u32 fork_image(__u32 parent)
{
    const struct image_entry *inherited = bpf_map_lookup_elem(&images, &parent);
    __u32 image = next_serial();

    if (!inherited || !inherited->python.runtime)
        return image;
    bpf_map_update_elem(&images, &image, &(struct image_entry){.python = inherited->python},
                        BPF_NOEXIST);
    return image;
}

static __always_inline void forget_image(__u32 image)
{
    bpf_map_delete_elem(&images, &image);
}

SEC("tp_btf/sched_process_fork")
int on_fork(struct task_struct **arguments)
{
    const struct task_struct *parent = arguments[0];
    const struct task_struct *child = arguments[1];
    const struct thread_entry *creator = entry_of(parent);

    if (!creator || !creator->identity.image)
        return 0;

    __u64 now = bpf_ktime_get_ns();
    struct thread_entry *entry = follow(child, now);
    bool is_thread = child->tgid == parent->tgid;

    if (!entry)
        return 0;
    entry->last.time_ns = now;
    entry->last.flags = OBSERVED_RUNNABLE;
    entry->last.system_call = NO_SYSTEM_CALL;
    entry->off_cpu = true;
    entry->identity.creator = is_thread ? creator->identity.serial : 0;
    entry->identity.image_start_ns = is_thread ? creator->identity.image_start_ns : now;
    barrier();
    entry->identity.image =
        is_thread ? creator->identity.image : fork_image(creator->identity.image);
    return 0;
}

SEC("tp_btf/sched_process_exec")
int on_task_exec(struct task_struct **arguments)
{
    const struct task_struct *task = arguments[0];
    struct thread_entry *entry = entry_of(task);
    __u64 now = bpf_ktime_get_ns();

    if (!entry)
        return 0;
    if (!entry->identity.image)
        entry->claimed = passed_tick(now);
    forget_image(entry->identity.image);
    /* With no image, a tick that interrupts this leaves the entry alone. */
    entry->identity.image = 0;
    barrier();
    identify(&entry->identity, task);
    entry->identity.creator = 0;
    entry->identity.image_start_ns = now;
    barrier();
    entry->identity.image = next_serial();
    return 0;
}

/* The status that wait() will give the parent. */
static __always_inline void store_ending(const struct task_struct *task, __u32 image)
{
    int status = task->signal->flags & SIGNAL_GROUP_EXIT ? task->signal->group_exit_code
                                                         : task->group_leader->exit_code;

    bpf_map_update_elem(&endings, &image, &status, BPF_ANY);
}

SEC("tp_btf/sched_process_exit")
int on_task_exit(struct task_struct **arguments)
{
    const struct task_struct *task = arguments[0];
    struct thread_entry *entry = entry_of(task);

    if (!entry)
        return 0;
    if (task->signal->live.counter == 0) {
        store_ending(task, entry->identity.image);
        forget_image(entry->identity.image);
    }
    forget(entry, task);
    if (task->signal->live.counter == 0)
        wake_collector();
    return 0;
}

SEC("tp_btf/cpuhp_exit")
int on_hotplug_step(const __u64 *arguments)
{
    cpus[arguments[0] % MAX_CPUS].hotplugged = true;
    wake_collector();
    return 0;
}

static __always_inline void observe_sleeper(struct thread_entry *entry, struct task_struct *task,
                                            __u64 now)
{
    observe_task(&entry->last, &entry->identity, task, now,
                 OBSERVED_FROM_AFAR | flags_of_state(task->__state));
    entry->wait_before_sleep_ns = counted_wait_ns(task);
    barrier();
    entry->off_cpu = true;
}

/* Follows the threads of attach_pid. Run until it finds no more, as they can be creating others. */
SEC("iter/task")
int attach_threads(struct bpf_iter__task *context)
{
    struct task_struct *task = context->task;
    __u64 now = bpf_ktime_get_ns();

    namespace_level = bpf_get_current_task_btf()->thread_pid->level;
    if (!task || !task->mm || id_at_level(task->group_leader, namespace_level) != attach_pid)
        return 0;

    struct thread_entry *entry = entry_of(task);
    if (!entry) {
        entry = follow(task, now);
        if (!entry)
            return 0;
        if (task->flags & PF_EXITING) {
            forget(entry, task);
            return 0;
        }
        attached_threads++;
        entry->identity.image_start_ns = attach_ns;
        barrier();
        entry->identity.image = attach_image;
    }
    if (entry->identity.image && !entry->off_cpu && !is_on_cpu(task))
        observe_sleeper(entry, task, now);
    return 0;
}
