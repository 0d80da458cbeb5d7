/* What the kernel and /proc say of the followed threads, in one stream in the order of time. */
#pragma once

#include "abi/observation.h"
#include "base/time_units.h"
#include "target/process_events.h"

/* A thread that is preempted again after so short a turn has yielded. */
#define BRIEF_TURN_NS (100 * NS_PER_US)

enum task_news {
    TASK_SAMPLED, /* these seven come with a copy of the stack */
    TASK_FAULTED,
    TASK_FOUND_ASLEEP,
    TASK_FOUND_SILENT,    /* its timers give no samples. The copy is a frozen one */
    TASK_PROBED,          /* the same, just after one timer gave none */
    TASK_FOUND_YIELDING,  /* the same, as it gives its CPU away whenever it gets it */
    TASK_FOUND_PREEMPTED, /* the same, from the wait before those turns */
    TASK_FOUND_IN_PYTHON, /* its copy has the words of abi/python.h */
    TASK_FOUND_WOKEN,     /* it may have got a CPU too */
    TASK_GOT_CPU,
    TASK_FELL_ASLEEP,
    TASK_PREEMPTED,
    TASK_BORN, /* the rest but for the exit come with a change */
    TASK_RENAMED,
    TASK_MAPPED,
    TASK_EXITED,
    TASKS_UNSEEN, /* a buffer was full from then on. It has no thread */
};

struct stack_copy {
    struct unwind_registers registers;
    int32_t system_call; /* that it is in or returns from: a number, UNKNOWN_SYSTEM_CALL or none */
    __u64 arguments[3];
    uint32_t futex_owner;
    bool is_frozen;    /* it has no registers, and lies around the last known stack pointer */
    uint64_t faults;   /* that a fault stands for */
    uint64_t began_ns; /* a sleeper was read from then until the record's time */
    uint32_t size;
    uint8_t bytes[]; /* from the stack pointer on */
};

struct task_change {
    bool has_event; /* a process was born, ran a new program or mapped code */
    struct process_event event;
    pid_t creator; /* a thread */
    char name[sizeof(((struct thread_identity *)0)->name)];
    uint64_t unseen_until_ns;
};

struct task_record {
    uint64_t time_ns;
    pid_t pid;
    pid_t tid;
    enum task_news news;
    uint32_t cpu;
    uint64_t woken_ns;          /* a guess, between two looks */
    struct stack_copy *copy;    /* or NULL */
    struct task_change *change; /* or NULL */
};

static inline void task_record_clear(struct task_record *record)
{
    if (record->change)
        g_free(record->change->event.path);
    g_free(record->change);
    g_free(record->copy);
}
