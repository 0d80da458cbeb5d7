#include "record/summary.h"

#include <inttypes.h>
#include <string.h>

#include "base/error.h"
#include "profile/store.h"

#define SMALLEST_SHARE_SHOWN 0.01

static uint64_t sum_states(const struct profile *profile, uint64_t states[STATE_COUNT])
{
    uint64_t all = 0;

    memset(states, 0, STATE_COUNT * sizeof(*states));
    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_TIME) {
            states[context->state] += total->amount;
            all += total->amount;
        }
    }
    return all;
}

static void explain_no_samples(struct profile *profile)
{
    const struct recording *recording = &profile->recording;
    double period_ms = (double)recording_period_ns(recording) / 1e6;

    if (recording->lost)
        profile_add_note(profile, "no samples: all %" PRIu64 " were lost; try a lower -F",
                         recording->lost);
    else
        profile_add_note(profile,
                         "no samples: the target or the recording ended before a tick, which comes "
                         "every %.3g ms; record a longer run, or raise -F",
                         period_ms);
}

static void explain_missing_shim(struct profile *profile, enum shim offered)
{
    bool has_exact_locks = false;

    for (guint i = 0; i < profile->processes->len; i++) {
        const struct process *process = profile_process(profile, i);
        const char *runtime = profile_string(profile, process->runtime);

        has_exact_locks |= process->exact_locks;
        if (offered == SHIM_PLAIN && process->source == SOURCE_STACKS &&
            g_strcmp0(runtime, "libomp") == 0)
            profile_add_note(profile, "libomp did not start the shim, so OpenMP's state comes from "
                                      "stacks; the program may have an OMPT tool of its own, clear "
                                      "its environment, or never call OpenMP");
    }
    if (offered == SHIM_LOCKS && !has_exact_locks)
        profile_add_note(profile, "lock operations were not counted: that takes a dynamically "
                                  "linked program started by `record --locks` or `run --locks`");
}

void summary_add_notes(struct profile *profile, enum shim offered)
{
    uint64_t states[STATE_COUNT];

    if (sum_states(profile, states) == 0)
        explain_no_samples(profile);
    else
        explain_missing_shim(profile, offered);
}

static void append_count(GString *text, uint64_t count, const char *noun)
{
    g_string_append_printf(text, "%" PRIu64 " %s%s", count, noun, count == 1 ? "" : "s");
}

/* A thread that calls exec has a row for each program. */
static guint count_threads(const struct profile *profile)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < profile->threads->len; i++)
        g_hash_table_add(tids, GINT_TO_POINTER(profile_thread(profile, i)->tid));
    return g_hash_table_size(tids);
}

static void append_extent(GString *text, const struct profile *profile, const char *path)
{
    const struct recording *recording = &profile->recording;

    g_string_append_printf(text, "recorded %.2f s, ", (double)recording->wall_ns / NS_PER_SECOND);
    append_count(text, count_threads(profile), "thread");
    g_string_append(text, ", ");
    append_count(text, recording->samples, "sample");
    if (recording->lost)
        g_string_append_printf(text, " (%" PRIu64 " lost)", recording->lost);
    if (path)
        g_string_append_printf(text, ", in %s", path);
}

static void append_states(GString *text, const uint64_t states[STATE_COUNT], uint64_t all)
{
    const char *separator = "\nthread time: ";

    for (enum state state = 0; state < STATE_COUNT; state++) {
        double share = (double)states[state] / (double)all;

        if (share >= SMALLEST_SHARE_SHOWN) {
            g_string_append_printf(text, "%s%.0f%% %s", separator, 100 * share, state_name(state));
            separator = ", ";
        }
    }
}

static void append_next_command(GString *text, const char *path)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "%+,-./:=@_";
    g_autofree char *word = path[strspn(path, plain)] ? g_shell_quote(path) : g_strdup(path);

    g_string_append(text, "\nnext: ompbpf report");
    if (strcmp(path, DEFAULT_PROFILE_PATH) != 0)
        g_string_append_printf(text, " %s%s", path[0] == '-' ? "./" : "", word);
}

void summary_print(const struct profile *profile, const char *path)
{
    g_autoptr(GString) text = g_string_new(NULL);
    uint64_t states[STATE_COUNT];
    uint64_t all = sum_states(profile, states);

    append_extent(text, profile, path);
    if (all)
        append_states(text, states, all);
    for (guint i = 0; i < profile->notes->len; i++)
        g_string_append_printf(text, "\nnote: %s",
                               profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    if (all && path)
        append_next_command(text, path);
    print_warning("%s", text->str);
}
