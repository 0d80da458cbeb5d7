/* Threads fighting over cache lines. The gain is the time sampled on those accesses. */
#include "query/sharing.h"
#include "findings/finders/finders.h"

/* The lines of one variable, or of one place. */
struct cause {
    const struct shared_line *worst;
    uint32_t lines;
    GHashTable *threads;
    GHashTable *work_ns; /* by thread and context */
    uint64_t true_ns;
    uint64_t false_ns;
};

static void *key_of(uint32_t thread, uint32_t context)
{
    return GSIZE_TO_POINTER((uint64_t)thread << 32 | context);
}

static uint64_t look_up(GHashTable *amounts, void *key)
{
    return GPOINTER_TO_SIZE(g_hash_table_lookup(amounts, key));
}

static void add_line(struct cause *cause, const struct shared_line *line)
{
    cause->lines += line->process == cause->worst->process;
    *(line->is_true ? &cause->true_ns : &cause->false_ns) += line->work_ns;
    for (guint i = 0; i < line->accesses->len; i++) {
        const struct shared_access *access =
            &g_array_index(line->accesses, struct shared_access, i);
        void *key = key_of(access->thread, access->context);

        g_hash_table_insert(cause->work_ns, key,
                            GSIZE_TO_POINTER(look_up(cause->work_ns, key) + access->work_ns));
        if (line->process == cause->worst->process)
            g_hash_table_add(cause->threads, GUINT_TO_POINTER(access->thread));
    }
}

/* Accesses carry no times, so each stands for the same part of its total in any selection. */
static GHashTable *whole_totals(const struct profile *profile)
{
    GHashTable *amounts = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);

        g_hash_table_insert(amounts, key_of(total->thread, total->context),
                            GSIZE_TO_POINTER(total->amount));
    }
    return amounts;
}

/* Appends to `explained` the totals that are mostly this cause's. */
static uint64_t gain_of(const struct findings *findings, const struct cause *cause,
                        GHashTable *wholes, GArray *explained)
{
    const struct selection *selection = findings->summary->selection;
    double gain_ns = 0;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        void *key = key_of(total->thread, total->context);
        double shared_ns = (double)look_up(cause->work_ns, key);

        if (!shared_ns || findings->claimed[i])
            continue;
        double part = shared_ns / MAX((double)look_up(wholes, key), shared_ns);
        gain_ns += part * (double)findings_wall_ns(findings, total);
        if (part > 0.5)
            g_array_append_val(explained, i);
    }
    return (uint64_t)gain_ns;
}

static void report(struct findings *findings, const struct cause *cause, uint64_t gain_ns)
{
    const struct shared_line *worst = cause->worst;
    const char *name =
        cause->lines > 1 ? profile_string(findings->profile, worst->cause) : worst->name;
    g_autofree char *what = worst->name ? g_strdup_printf("`%s`", name)
                                        : g_strdup("unnamed data (heap, stack or stripped)");
    unsigned threads = MAX(g_hash_table_size(cause->threads), 2);

    if (cause->true_ns > cause->false_ns)
        findings_add(findings, "sharing", worst->place, gain_ns,
                     "True sharing: %u threads use %s while it is being written, so its cache line "
                     "moves from core to core. Give each thread its own copy and combine them at "
                     "the end, as a reduction does. `ompbpf annotate` lists the accesses.",
                     threads, what);
    else
        findings_add(findings, "sharing", worst->place, gain_ns,
                     "False sharing: %u threads use neighbouring bytes of %s, which lie in one "
                     "cache line, and it moves from core to core at each write. Keep each thread's "
                     "data %d bytes apart, or work in a local variable. `ompbpf annotate` lists "
                     "the offsets.",
                     threads, what, CACHE_LINE_SIZE);
}

static void consider(struct findings *findings, GArray *lines, guint worst, GHashTable *wholes)
{
    g_autoptr(GHashTable) threads = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) work_ns = g_hash_table_new(NULL, NULL);
    g_autoptr(GArray) explained = g_array_new(false, false, sizeof(guint));
    struct cause cause = {shared_line_at(lines, worst), 0, threads, work_ns, 0, 0};

    for (guint i = worst; i < lines->len; i++) {
        if (shared_line_at(lines, i)->cause == cause.worst->cause)
            add_line(&cause, shared_line_at(lines, i));
    }
    uint64_t gain_ns = gain_of(findings, &cause, wholes, explained);
    if (gain_ns < findings_threshold_ns(findings))
        return;
    for (guint i = 0; i < explained->len; i++)
        findings->claimed[g_array_index(explained, guint, i)] = true;
    report(findings, &cause, gain_ns);
}

void find_sharing(struct findings *findings)
{
    g_autoptr(GArray) lines = sharing_lines(findings->profile);
    g_autoptr(GHashTable) wholes = lines->len ? whole_totals(findings->profile) : NULL;
    g_autoptr(GHashTable) considered = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < lines->len; i++) {
        if (g_hash_table_add(considered, GUINT_TO_POINTER(shared_line_at(lines, i)->cause)))
            consider(findings, lines, i, wholes);
    }
}
