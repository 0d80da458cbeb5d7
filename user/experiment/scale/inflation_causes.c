#include "experiment/scale/inflation_causes.h"

#include <math.h>

#include "base/cpu_mask.h"
#include "binary/architecture.h"
#include "binary/code/code.h"
#include "binary/code/disassembly.h"
#include "profile/hot_code.h"
#include "profile/shared_accesses.h"
#include "query/conditions.h"

/* The accesses that are caught on a shared line are a part of those that are slowed by it. */
#define SHARED_SHARE 0.1
/* How far from the team's own growth that of repeated work may lie, for noise. */
#define REPEAT_TOLERANCE 0.2
/* Two threads on one core cannot be slower than one after the other. */
#define MOST_SIBLING_INFLATION 2.0

/* Thread time of one construct's work. */
struct construct_work {
    double all_ns;
    double shared_ns;
    double atomic_ns;
    GHashTable *lines; /* a set of frames */
};

static bool is_in(const struct context *context, uint32_t construct)
{
    return (context->construct ?: context->region) == construct;
}

static void measure(const struct summary *summary, uint32_t construct, struct construct_work *work)
{
    const struct profile *profile = summary->profile;
    const GArray *accesses = profile_shared_accesses(profile);

    for (guint i = 0; i < summary->selection->totals->len; i++) {
        const struct total *total = selection_total(summary->selection, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure != MEASURE_TIME || context->state != STATE_WORK ||
            !is_in(context, construct))
            continue;
        work->all_ns += (double)total->amount;
        g_hash_table_add(work->lines,
                         GUINT_TO_POINTER(profile_stack(profile, context->stack)->frame));
    }
    for (guint i = 0; i < accesses->len; i++) {
        const struct shared_access *access = &g_array_index(accesses, struct shared_access, i);

        if (is_in(profile_context(profile, access->context), construct))
            *(access->is_atomic ? &work->atomic_ns : &work->shared_ns) += (double)access->work_ns;
    }
}

/* An interrupt waits for the running instruction, so its time shows on the next one. */
static bool follows_data_access(const struct code_part *part, const struct code *code,
                                uint32_t offset)
{
    const uint8_t *bytes = g_bytes_get_data(part->bytes, NULL);
    uint32_t index;

    if (!code_find(code, part->address + offset, &index) || !index)
        return false;

    struct range before = code_instruction(code, index - 1)->range;
    return disassemble(bytes + (before.start - part->address), before.end - before.start,
                       before.start)
        .uses_data;
}

/* The share of the work on these lines that is at loads and stores, other than of the stack. */
static double memory_share(const struct profile *profile, GHashTable *lines)
{
    const GArray *marks = profile_code_marks(profile);
    g_autoptr(GHashTable) decoded =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)code_free);
    double ns[2] = {0};

    for (guint i = 0;
         g_str_equal(profile_architecture(profile), native_architecture) && i < marks->len; i++) {
        const struct code_mark *mark = &g_array_index(marks, struct code_mark, i);
        const struct code_part *part = profile_code_part(profile, mark->part);
        void *key = GUINT_TO_POINTER(mark->part);

        if (!mark->work_ns ||
            !g_hash_table_contains(lines,
                                   GUINT_TO_POINTER(profile_stack(profile, mark->stack)->frame)))
            continue;
        if (!g_hash_table_contains(decoded, key))
            g_hash_table_insert(decoded, key,
                                code_decode(g_bytes_get_data(part->bytes, NULL),
                                            g_bytes_get_size(part->bytes), part->address));
        ns[follows_data_access(part, g_hash_table_lookup(decoded, key), mark->offset)] +=
            (double)mark->work_ns;
    }
    return ns[true] / MAX(ns[false] + ns[true], 1);
}

/* Whether the threads were on fewer cores than there were of them. */
static bool shares_cores(const struct summary *summary)
{
    g_autoptr(Conditions) conditions = conditions_new(summary);
    g_autoptr(GArray) cores =
        cpu_groups(summary->profile, summary_leading_process(summary)->host_cores);
    struct cpu_mask seen = cpu_mask_parse(conditions->seen_cpus);
    unsigned used = 0;

    for (guint i = 0; i < cores->len; i++) {
        struct cpu_mask both = seen;

        cpu_mask_add_all(&both, &g_array_index(cores, struct cpu_mask, i));
        used += cpu_mask_count(&both) <
                cpu_mask_count(&seen) + cpu_mask_count(&g_array_index(cores, struct cpu_mask, i));
    }
    return used && used < MIN(cpu_mask_count(&seen), summary_usual_threads(summary));
}

char *inflation_cause(const struct summary *summary, uint32_t construct, double inflation,
                      double growth)
{
    const struct frame *frame = profile_frame(summary->profile, construct);
    g_autoptr(GHashTable) lines = g_hash_table_new(NULL, NULL);
    struct construct_work work = {.lines = lines};

    measure(summary, construct, &work);
    if (work.atomic_ns > SHARED_SHARE * work.all_ns)
        return g_strdup("The threads contend for the data of an atomic update. Give each its own "
                        "copy, as a reduction does.");
    if (work.shared_ns > SHARED_SHARE * work.all_ns)
        return g_strdup("The threads were seen to share cache lines, which `ompbpf annotate` "
                        "lists. Keep each thread's data apart.");
    if (frame->construct == CONSTRUCT_BODY && fabs(inflation / growth - 1) < REPEAT_TOLERANCE)
        return g_strdup("It grows as the team does, and no construct shares it out, so every "
                        "thread seems to repeat it. "
                        "Check for a `parallel` that should be a `parallel for`, or use `single`.");
    if (inflation > (1 + REPEAT_TOLERANCE) * growth)
        return g_strdup("It is slower than on fewer threads, which neither memory bandwidth nor "
                        "shared cores explain. The threads likely "
                        "write the same cache lines. Give each a large block of neighbouring "
                        "elements, as schedule(static) without a chunk does.");
    if (memory_share(summary->profile, lines) > 0.5)
        return g_strdup("It is mostly loads and stores, so the threads likely compete for memory "
                        "bandwidth or cache. Fuse loops, work "
                        "in blocks that fit the cache, or use smaller types.");
    if (inflation <= MOST_SIBLING_INFLATION && shares_cores(summary))
        return g_strdup("Threads ran on SMT siblings, which share one core. Try one thread for "
                        "each core, with OMP_PLACES=cores.");
    return g_strdup("The profile does not show why. It could be memory bandwidth, shared caches or "
                    "cache lines, cores that are "
                    "shared or slow down when all are busy, or work that grows with the team.");
}
