/* A set of CPUs. On a machine that has room for more than 1,024, a cpu_set_t cannot be read. */
#pragma once

#include <sched.h>
#include <stdbool.h>

#define CPU_MASK_CAPACITY 4096

/* All zeros is the empty set. */
struct cpu_mask {
    cpu_set_t parts[CPU_MASK_CAPACITY / CPU_SETSIZE];
};

/* From a list as sysfs prints it, such as "0,2-5". */
struct cpu_mask cpu_mask_parse(const char *list);

/* Such a list. Free with g_free. */
char *cpu_mask_text(const struct cpu_mask *mask);

static inline bool cpu_mask_has(const struct cpu_mask *mask, unsigned cpu)
{
    return CPU_ISSET_S(cpu, sizeof(*mask), mask->parts);
}

static inline void cpu_mask_add(struct cpu_mask *mask, unsigned cpu)
{
    CPU_SET_S(cpu, sizeof(*mask), mask->parts);
}

static inline void cpu_mask_remove(struct cpu_mask *mask, unsigned cpu)
{
    CPU_CLR_S(cpu, sizeof(*mask), mask->parts);
}

static inline void cpu_mask_add_all(struct cpu_mask *mask, const struct cpu_mask *others)
{
    CPU_OR_S(sizeof(*mask), mask->parts, mask->parts, others->parts);
}

static inline unsigned cpu_mask_count(const struct cpu_mask *mask)
{
    return CPU_COUNT_S(sizeof(*mask), mask->parts);
}

/* A tid of 0 is the caller. */
static inline bool cpu_mask_of_thread(struct cpu_mask *mask, pid_t tid)
{
    return sched_getaffinity(tid, sizeof(*mask), mask->parts) == 0;
}

/* Binds the calling thread. Fails if it can run on none of the CPUs. */
static inline bool cpu_mask_bind(const struct cpu_mask *mask)
{
    return sched_setaffinity(0, sizeof(*mask), mask->parts) == 0;
}
