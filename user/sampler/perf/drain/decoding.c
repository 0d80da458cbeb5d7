#include "sampler/perf/drain/decoding.h"

#include "arch_perf.h"
#include "sampler/perf/drain/looks.h"

/* It starts a sample, and ends every other record. */
struct record_id {
    uint32_t pid, tid;
    uint64_t time_ns;
};

struct timer_record {
    struct perf_event_header header;
    struct record_id id;
    uint64_t fault_address;
    uint64_t period;
    uint64_t abi; /* none, if no registers and no stack follow */
    struct sampled_registers registers;
    uint64_t room;
    uint8_t stack[]; /* and then how much of it was filled */
};

struct birth_record {
    struct perf_event_header header;
    uint32_t pid, parent, tid, creator;
};

struct name_record {
    struct perf_event_header header;
    uint32_t pid, tid;
    char name[];
};

void decoding_choose_fields(struct perf_event_attr *event, uint32_t copy_bytes)
{
    event->sample_type = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR |
                         PERF_SAMPLE_PERIOD | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    event->sample_regs_user = SAMPLED_REGISTERS;
    event->sample_stack_user = copy_bytes;
}

static void identify(struct task_record *record, const struct record_id *id)
{
    record->pid = (pid_t)id->pid;
    record->tid = (pid_t)id->tid;
    record->time_ns = id->time_ns;
}

static bool decode_sample(const struct timer_record *sample, GHashTable *stack_tops,
                          struct task_record *record)
{
    if (sample->abi == PERF_SAMPLE_REGS_ABI_NONE)
        return false;

    uint64_t filled = sample->room ? *(const uint64_t *)(sample->stack + sample->room) : 0;
    struct unwind_registers registers = registers_of_sample(&sample->registers);
    size_t size =
        size_below_top(stack_tops, (pid_t)sample->id.tid, unwind_stack_pointer(&registers), filled);
    struct stack_copy *copy = g_malloc(sizeof(*copy) + size);

    *copy = (struct stack_copy){registers, NO_SYSTEM_CALL, .size = size};
    memcpy(copy->bytes, sample->stack, size);
    if (sample->fault_address)
        copy->faults = sample->period;
    else if (returns_from_system_call(&sample->registers, copy->arguments))
        copy->system_call = UNKNOWN_SYSTEM_CALL;
    identify(record, &sample->id);
    record->news = sample->fault_address ? TASK_FAULTED : TASK_SAMPLED;
    record->copy = copy;
    return true;
}

static void add_change(const struct perf_event_header *header, struct task_record *record,
                       enum task_news news)
{
    record->news = news;
    record->change = g_new0(struct task_change, 1);
    record->change->has_event = process_event_decode(header, &record->change->event);
}

static enum task_news kind_of_switch(uint16_t details)
{
    if (!(details & PERF_RECORD_MISC_SWITCH_OUT))
        return TASK_GOT_CPU;
    return details & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT ? TASK_PREEMPTED : TASK_FELL_ASLEEP;
}

bool decode_record(const struct perf_event_header *header, GHashTable *stack_tops,
                   struct task_record *record)
{
    const struct birth_record *birth = (const void *)header;
    const struct name_record *renamed = (const void *)header;

    if (header->type == PERF_RECORD_SAMPLE)
        return decode_sample((const void *)header, stack_tops, record);
    identify(record, (const struct record_id *)((const char *)header + header->size) - 1);
    switch (header->type) {
    case PERF_RECORD_SWITCH:
        record->news = kind_of_switch(header->misc);
        return true;
    case PERF_RECORD_EXIT:
        record->news = TASK_EXITED;
        return true;
    case PERF_RECORD_FORK:
        add_change(header, record, TASK_BORN);
        record->pid = (pid_t)birth->pid;
        record->tid = (pid_t)birth->tid;
        record->change->creator = (pid_t)birth->creator;
        return true;
    case PERF_RECORD_COMM:
        add_change(header, record, TASK_RENAMED);
        record->tid = (pid_t)renamed->tid;
        g_strlcpy(record->change->name, renamed->name, sizeof(record->change->name));
        return true;
    case PERF_RECORD_MMAP2:
        add_change(header, record, TASK_MAPPED);
        return true;
    default:
        return false;
    }
}
