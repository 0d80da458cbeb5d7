/* What is common to the looks at threads that give no samples. */
#pragma once

#include "base/time_units.h"
#include "target/memory.h"

#define LOOK_COPY_BYTES (16 << 10)
/* Looks take a CPU from the target. They are frequent only while it hides for one part in this
 * many. */
#define ATTENTION_PER_HIDDEN_TIME 200
#define LONGEST_ATTENTION_NS NS_PER_SECOND

struct looks {
    uint64_t period_ns;
    GHashTable *stack_tops;
    uint64_t attentive_until_ns; /* until then there is a look at every tick */
    uint64_t known_ns;           /* all records up to then were heard before this look */
    uint64_t end_ns;             /* of this look, at the latest */
};

/*
 * Most of a copy lies above the thread's outermost frame, in its TLS or the environment. Returns
 * the size without that. `tops` has the addresses of those frames, by tid.
 */
static inline size_t size_below_top(GHashTable *tops, pid_t tid, uint64_t address, size_t size)
{
    uint64_t top = GPOINTER_TO_SIZE(g_hash_table_lookup(tops, GINT_TO_POINTER(tid)));

    return top < address ? size : MIN(top - address, size);
}

static inline size_t looks_read_stack(const struct looks *looks, pid_t tid, uint64_t start,
                                      void *to, size_t size)
{
    return memory_read(tid, start, to, size_below_top(looks->stack_tops, tid, start, size));
}

/* A thread has slept or been silent for hidden_ns. */
static inline void looks_attend(struct looks *looks, uint64_t now_ns, uint64_t hidden_ns)
{
    looks->attentive_until_ns =
        MIN(MAX(looks->attentive_until_ns, now_ns) + ATTENTION_PER_HIDDEN_TIME * hidden_ns,
            now_ns + LONGEST_ATTENTION_NS);
}
