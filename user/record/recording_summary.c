#include "record/recording_summary.h"

#include <string.h>

#include "base/error.h"
#include "base/format.h"
#include "profile/mpi_job.h"
#include "profile/states.h"
#include "store/store.h"

#define SMALLEST_SHARE_SHOWN 0.01

/* Of an MPI job only the ranks count, and not the threads that the library starts in them. */
static bool *counted_threads(const struct profile *profile)
{
    g_autofree struct mpi_job *job = mpi_job_find(profile, profile->totals);
    bool *counted = g_new(bool, profile->threads->len + 1);

    for (guint i = 0; i < profile->threads->len; i++) {
        const struct thread *thread = profile_thread(profile, i);

        counted[i] = !job || thread->openmp ||
                     (mpi_job_has(job, thread->process) && thread_runs_program(profile, thread));
    }
    return counted;
}

static struct states sum_states(const struct profile *profile)
{
    g_autofree bool *counted = counted_threads(profile);
    struct states states = {0};

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure == MEASURE_TIME && counted[total->thread])
            states.ns[context->state] += total->amount;
    }
    return states;
}

static void explain_no_samples(struct profile *profile)
{
    const struct recording *recording = &profile->recording;

    if (recording->lost)
        profile_add_note(profile, "no samples: all were lost; try a lower -F");
    else
        profile_add_note(profile,
                         "no samples: the target or the recording ended before a tick, which comes "
                         "every %s; record a longer run, or raise -F",
                         format_duration(recording_period_ns(recording)).text);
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

void recording_summary_add_notes(struct profile *profile, enum shim offered)
{
    struct states states = sum_states(profile);

    if (states_total(&states) == 0)
        explain_no_samples(profile);
    else
        explain_missing_shim(profile, offered);
}

static void append_count(GString *text, uint64_t count, const char *noun)
{
    g_string_append_printf(text, "%s %s%s", format_count(count).text, noun, count == 1 ? "" : "s");
}

/* A thread that calls exec has a row for each program. */
static guint count_threads(const struct profile *profile)
{
    g_autoptr(GHashTable) tids = g_hash_table_new(NULL, NULL);
    g_autofree bool *counted = counted_threads(profile);

    for (guint i = 0; i < profile->threads->len; i++) {
        if (counted[i])
            g_hash_table_add(tids, GINT_TO_POINTER(profile_thread(profile, i)->tid));
    }
    return g_hash_table_size(tids);
}

static void append_extent(GString *text, const struct profile *profile, const char *path)
{
    const struct recording *recording = &profile->recording;

    g_string_append_printf(text, "recorded %s, ", format_duration(recording->wall_ns).text);
    append_count(text, count_threads(profile), "thread");
    g_string_append(text, ", ");
    append_count(text, recording->samples, "sample");
    if (recording->lost)
        g_string_append_printf(text, " (%s lost)", format_count(recording->lost).text);
    if (path)
        g_string_append_printf(text, ", in %s", path);
}

static void append_states(GString *text, const struct states *states)
{
    const char *separator = "\nthread time: ";

    for (enum state state = 0; state < STATE_COUNT; state++) {
        double share = (double)states->ns[state] / (double)states_total(states);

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

void recording_summary_print(const struct profile *profile, const char *path, const char *to_read)
{
    g_autoptr(GString) text = g_string_new(NULL);
    struct states states = sum_states(profile);
    bool has_samples = states_total(&states) > 0;

    append_extent(text, profile, path);
    if (has_samples)
        append_states(text, &states);
    for (guint i = 0; i < profile->notes->len; i++)
        g_string_append_printf(text, "\nnote: %s",
                               profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    if (has_samples && path)
        append_next_command(text, to_read);
    print_warning("%s", text->str);
}
