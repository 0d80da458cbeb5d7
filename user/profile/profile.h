/*
 * The model of one recording, in memory. Not thread-safe.
 *
 * Strings, frames, stacks and contexts are interned: equal values have equal ids, ids are dense,
 * id 0 means "none", and nothing is ever removed. Every measurement is an amount charged to a
 * thread and a context. Times are whole nanoseconds, so that sums are exact.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/time_units.h"
#include "binary/constructs/kinds.h"
#include "profile/ending.h"

#define UNKNOWN (-1)

enum state {
    STATE_WORK,
    STATE_RUNTIME,
    STATE_BARRIER,
    STATE_TASKWAIT,
    STATE_LOCK,
    STATE_IDLE,
    STATE_BLOCKED,
    STATE_PREEMPTED,
    STATE_MPI,
    STATE_COUNT,
};

const char *state_name(enum state state);

static inline bool state_is_wait(enum state state)
{
    return (state >= STATE_BARRIER && state <= STATE_IDLE) || state == STATE_MPI;
}

/* Stands for the callers that a stack lacks. */
#define MARKER_TRUNCATED "[truncated]"

enum frame_kind {
    FRAME_FUNCTION,
    FRAME_REGION,    /* a parallel region's body; `function` encloses it in the source */
    FRAME_TASK,      /* a task's body, likewise */
    FRAME_MARKER,    /* no code: `function` is the whole label, such as "[truncated]" */
    FRAME_CONSTRUCT, /* a loop or the like in a region. No recorded stack holds one */
    FRAME_KIND_COUNT,
};

enum frame_origin {
    ORIGIN_PROGRAM,
    ORIGIN_SYSTEM, /* libc, the loader, the vdso and the language's support libraries */
    ORIGIN_RUNTIME,
    ORIGIN_MPI,
    ORIGIN_KERNEL,
};

/* One line of one function. The strings are ids from profile_intern_string(). */
struct frame {
    uint64_t address;       /* only for a body or construct with no pragma_line: where it starts */
    uint32_t function;      /* "module+0xSTART" where there is no symbol */
    uint32_t file;          /* 0 if unknown */
    uint32_t module;        /* the file's base name */
    uint32_t line;          /* being run, or making the call; 0 if unknown */
    uint32_t function_line; /* the function's first */
    uint32_t pragma_line;   /* of a region, task or construct */
    uint32_t chunk;         /* of a loop; 0 if it has none, or that is unknown */
    uint16_t construct;     /* enum construct_kind */
    uint16_t schedule;      /* enum loop_schedule */
    uint16_t kind;          /* enum frame_kind */
    uint16_t origin;        /* enum frame_origin */
    uint16_t inlined;
    uint16_t hidden; /* inside the OpenMP or MPI runtime, or called by it: --runtime-frames */
    uint16_t is_python;
    uint16_t
        is_installed; /* its module or Python file lies among a system's or Python's packages */
    uint32_t unused;
};

/* Stacks form a tree. A parent's id is lower than its children's; 0 is the empty stack. */
struct stack {
    uint32_t parent;
    uint32_t frame;
};

enum measure {
    /* Where a thread was. Each thread is charged one period of this at each tick of its life. */
    MEASURE_TIME,
    /*
     * Waiting, charged to the thread and stack that caused it. `state`, `region`, `team_size` and
     * `lock` are the waiter's; `stack`, `construct`, `cause_state` and the CPU flags are the
     * culprit's. With no culprit it is charged to the waiter, with CONTEXT_UNATTRIBUTED and the
     * stack
     * "[unattributed]".
     */
    MEASURE_BLAME,
    /*
     * Wall time. At each tick a process is charged one period for each region that is some
     * thread's innermost, on the thread that opened it and with the stack that ends in the region.
     * If none is open the period goes to region 0, with the primary thread's stack, state and CPU
     * flags, and `team_size` counts the OpenMP threads alive.
     */
    MEASURE_WALL,
    /* Occurrences of the extra event of `record -e`. The amount is a count. */
    MEASURE_EVENT,
    MEASURE_COUNT,
};

enum context_flag {
    CONTEXT_ON_CPU = 1 << 0,
    CONTEXT_IN_KERNEL = 1 << 1, /* on a CPU, in kernel mode */
    CONTEXT_RUNNABLE = 1 << 2,  /* off its CPU, but not asleep */
    CONTEXT_INFERRED = 1 << 3,  /* a lock wait, or its blame, whose holder was not known */
    CONTEXT_UNATTRIBUTED = 1 << 4,
    CONTEXT_STOPPED = 1 << 5,        /* by a signal or a debugger */
    CONTEXT_MAYBE_PARALLEL = 1 << 6, /* wall time with no region in sight, but with cut stacks */
    CONTEXT_OTHER_RANK = 1 << 7, /* blame that has passed through MPI; see query/mpi/rank_blame.h */
};

struct context {
    uint32_t stack;     /* stitched, with hidden frames, and with no leaf for the state */
    uint32_t region;    /* the innermost open region, as profile_region_of() gives it, or 0 */
    uint32_t construct; /* a frame: the part of the region that the stack is in, or the region */
    uint32_t lock;      /* the awaited lock's id in profile/locks.h, or 0 */
    /*
     * A stack that ends where a lock was taken, or 0. In blame for a lock, it is the holder's. In
     * thread time, it is that of the critical section that the thread is in.
     */
    uint32_t lock_site;
    uint32_t team_size;  /* of the region; for an idle worker, of its pool with the primary */
    uint32_t is_resting; /* a worker with no team, while its primary uses another runtime */
    uint8_t measure;
    uint8_t state;
    uint8_t cause_state;
    uint8_t flags;
};

struct total {
    uint32_t thread;
    uint32_t context;
    uint64_t amount;
};

enum source {
    SOURCE_STACKS,
    SOURCE_OMPT,
};

static inline const char *source_name(enum source source)
{
    return source == SOURCE_OMPT ? "ompt" : "stacks";
}

enum sampler_kind {
    SAMPLER_BPF,
    SAMPLER_PERF, /* the threads of a tick were not seen at one instant */
};

static inline const char *sampler_name(enum sampler_kind sampler)
{
    return sampler == SAMPLER_PERF ? "perf" : "bpf";
}

#define MILLICPUS_PER_CPU 1000

/* What a process's cgroups allowed, and how they held it back while it was recorded. */
struct quota {
    bool is_known;
    uint32_t millicpus;    /* the tightest of its cgroup's and the ancestors'; 0 for no limit */
    uint64_t throttled_ns; /* summed over CPUs, for the whole of the most throttled cgroup */
    uint64_t periods;      /* that cgroup's */
    uint64_t throttled_periods;
};

/* One program: a process that calls exec gets another row, with the same pid. */
struct process {
    int32_t pid;
    int32_t rank; /* or UNKNOWN */
    uint32_t host;
    uint32_t command;
    uint32_t runtime; /* "libomp", "libgomp", "libgomp+libomp", or 0 */
    enum source source;
    bool exact_locks;         /* it ran with the lock wrappers */
    uint32_t cpu_count;       /* CPUs that any of its threads was allowed on */
    uint32_t host_cpu_count;  /* CPUs online on its host; 0 if unknown */
    struct ending ending;     /* unknown for a program that called exec */
    uint64_t page_faults;     /* in most of the recording; 0 if unknown */
    uint64_t repeated_faults; /* those of them that did not raise its peak of memory */
    uint32_t memory_falls;    /* how often it was seen to have less memory than before */

    /* Its conditions. Each string is 0 if unknown; target/conditions/ says how they are spelled. */
    uint32_t settings;
    uint32_t host_cores;
    uint32_t host_nodes;
    struct quota quota;
};

struct thread {
    uint32_t process;
    int32_t tid;
    uint32_t name;
    bool openmp;        /* a worker or a primary thread; hidden helpers are not */
    int32_t thread_num; /* in its outermost team, or UNKNOWN */
    uint32_t cpu_count; /* CPUs that it was allowed on; 0 if unknown */
    int32_t bound_cpu;  /* the one CPU, if cpu_count is 1; else UNKNOWN */

    /* The sets of CPUs are strings such as "0,2-5", or 0 if unknown. */
    uint32_t allowed_cpus; /* when it was last seen */
    uint32_t seen_cpus;
    uint32_t migrations; /* unknown if seen_cpus is */
    uint64_t running_ns; /* on a CPU whose steal time is known */
    uint64_t stolen_ns;  /* the part of that which a hypervisor took */

    /* As of the last tick, for live views. Not stored. */
    struct {
        bool alive;
        uint32_t cpu;
        uint32_t context;
        uint64_t parallel_id; /* 0 if unknown */
    } latest;
};

/* How often a process entered a region. A region with no row has an unknown count. */
struct region_calls {
    uint32_t process;
    uint32_t region;
    uint64_t calls;
};

struct recording {
    bool complete;         /* false if ompbpf died or failed before it had saved everything */
    uint8_t stop_cause;    /* enum stop_cause */
    struct ending ending;  /* of the command that ompbpf launched */
    uint32_t architecture; /* a string; read it with profile_architecture() */
    uint8_t sampler;       /* enum sampler_kind; perf, if it took any part of a merged profile */
    uint32_t frequency_hz;
    uint64_t started_unix_ns;
    uint64_t wall_ns;
    uint64_t skew_ns; /* typical distance between the CPUs' timers */
    uint64_t collector_cpu_ns;
    uint64_t samples;         /* stacks unwound */
    uint64_t complete_stacks; /* of those, the ones that reached their thread's root */
    uint64_t lost;            /* thread-ticks that were not observed */
    uint32_t event;           /* the name of the extra event, or 0 */
};

/* Processes and threads are indexed from 0. Their rows may be changed in place. */
struct profile {
    struct recording recording;
    GArray *processes;    /* struct process */
    GArray *threads;      /* struct thread */
    GArray *totals;       /* struct total, one for each thread and context; see profile_add() */
    GArray *region_calls; /* struct region_calls */
    GArray *notes;        /* string ids: what the reader should know about the recording */
    GArray *origins;      /* uint64_t: a random token for each recording, so none is merged twice */

    /* These are read and changed through locks.h, hot_code.h and shared_accesses.h. */
    GArray *locks;
    GArray *deadlock_steps;
    GArray *code_parts;
    GArray *code_marks;
    GArray *code_sources;
    GArray *shared_accesses;
    struct intern_table *code_part_ids;
    struct intern_table *code_mark_ids;

    struct profile_index *index;
    struct totals_index *totals_index;
    struct timeline *timeline;
};

struct profile *profile_new(void);
void profile_free(struct profile *profile);
typedef struct profile Profile;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Profile, profile_free)

/* Strings are stored as text_printable() makes them. NULL and id 0 stand for each other. */
uint32_t profile_intern_string(struct profile *profile, const char *text);
uint32_t profile_intern_frame(struct profile *profile, const struct frame *frame);
uint32_t profile_intern_marker(struct profile *profile, const char *label);
uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t frame);
uint32_t profile_intern_context(struct profile *profile, const struct context *context);

/* These pointers stay valid until the profile is freed. */
const char *profile_string(const struct profile *profile, uint32_t id);
const struct frame *profile_frame(const struct profile *profile, uint32_t id);
const struct stack *profile_stack(const struct profile *profile, uint32_t id);
const struct context *profile_context(const struct profile *profile, uint32_t id);

/* One more than the highest id. */
uint32_t profile_string_count(const struct profile *profile);
uint32_t profile_frame_count(const struct profile *profile);
uint32_t profile_stack_count(const struct profile *profile);
uint32_t profile_context_count(const struct profile *profile);

/* The one frame that stands for all lines of a frame's source function, its bodies included. */
uint32_t profile_function_of(struct profile *profile, uint32_t frame);
/* The one frame that stands for all lines of a region's or task's body. Its line is the pragma's.
 */
uint32_t profile_region_of(struct profile *profile, uint32_t frame);

/* Adds to a total, and leaves the timeline alone. */
void profile_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount);

/* The same for a total that is not there yet. For millions, the search would be most of the cost.
 */
static inline void profile_add_new(struct profile *profile, struct total total)
{
    g_array_append_val(profile->totals, total);
}

/* Adds to a total and to the timeline. Ticks count from the recording's start, and never go back.
 */
void profile_charge(struct profile *profile, uint64_t tick, uint32_t thread, uint32_t context,
                    uint64_t amount);

/* The same for several, and faster: a large team's totals lie far beyond the CPU's caches. */
void profile_charge_all(struct profile *profile, uint64_t tick, const struct total *charges,
                        size_t count);

/* The same amount at each of a few ticks from this one on. */
void profile_charge_ahead(struct profile *profile, uint64_t tick, uint32_t ticks,
                          struct total charge);

void profile_set_region_calls(struct profile *profile, uint32_t process, uint32_t region,
                              uint64_t calls);
void profile_forget_region_calls(struct profile *profile, uint32_t process, uint32_t region);

/* What the recorded code is for, as `uname -m` spells it. */
const char *profile_architecture(const struct profile *profile);

/* Stores how the launched command ended, in the recording and in the last row of its process. */
void profile_set_command_ending(struct profile *profile, int32_t pid, struct ending ending);

/* A note that is there already is not added again. */
void profile_add_note(struct profile *profile, const char *format, ...) G_GNUC_PRINTF(2, 3);

/*
 * Other modules keep their part of a profile here, under an address of their own as the key. It is
 * freed with the profile. Attaching is allowed on a const profile, for parts made on first use.
 */
void profile_attach(const struct profile *profile, const void *key, void *part,
                    GDestroyNotify free_part);
void *profile_attachment(const struct profile *profile, const void *key); /* or NULL */

static inline uint64_t recording_period_ns(const struct recording *recording)
{
    return NS_PER_SECOND / recording->frequency_hz;
}

/* A recording that was stopped before its first tick has no start: 0. */
static inline uint64_t earlier_start(uint64_t left_unix_ns, uint64_t right_unix_ns)
{
    return left_unix_ns && right_unix_ns ? MIN(left_unix_ns, right_unix_ns)
                                         : MAX(left_unix_ns, right_unix_ns);
}

static inline struct process *profile_process(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->processes, struct process, index);
}

static inline struct thread *profile_thread(const struct profile *profile, uint32_t index)
{
    return &g_array_index(profile->threads, struct thread, index);
}
