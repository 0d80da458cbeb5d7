#include "store/merge/align.h"

#include <stdlib.h>

#include "base/format.h"
#include "store/merge/rank_clock.h"
#include "store/merge/read_ahead.h"
#include "store/store.h"

struct aligner {
    GHashTable *ranks; /* the numbers seen so far */
    struct rank_clock *reference;
    struct alignment *alignments; /* in the order of reading */
    bool has_several_jobs;
};

static void add_ranks(struct aligner *aligner, const struct profile *part,
                      const struct mpi_job *job)
{
    for (guint i = 0; i < part->processes->len; i++) {
        int32_t rank = profile_process(part, i)->rank;

        if (mpi_job_has(job, i))
            aligner->has_several_jobs |=
                rank == UNKNOWN || !g_hash_table_add(aligner->ranks, GINT_TO_POINTER(rank));
    }
}

static bool align_input(struct profile *part, size_t index, void *data, GError **error)
{
    struct aligner *aligner = data;
    g_autofree struct mpi_job *job = aligner->has_several_jobs ? NULL : mpi_job_of_part(part);

    if (!job)
        return true;
    add_ranks(aligner, part, job);

    g_autoptr(RankClock) clock = rank_clock_read(part, job, error);
    if (!clock)
        return false;
    if (aligner->reference)
        aligner->alignments[index] = rank_clock_align(aligner->reference, clock);
    else
        aligner->reference = g_steal_pointer(&clock);
    return true;
}

static void explain(struct profile *merged, const struct alignment *alignments, size_t count)
{
    uint64_t largest_ns[ALIGNMENT_BASIS_COUNT] = {0};

    for (const struct alignment *each = alignments; each < alignments + count; each++) {
        largest_ns[each->basis] =
            MAX(largest_ns[each->basis], (uint64_t)llabs(each->correction_ns));
        if (each->basis == ALIGNED_BY_UNCHECKED_CLOCK)
            profile_add_note(merged,
                             "Nothing shows whether the ranks' clocks agree: some recordings have "
                             "no end of MPI_Init or MPI_Finalize, and too few collective calls. "
                             "Blame across ranks is only as good as those clocks.");
    }
    if (largest_ns[ALIGNED_BY_COLLECTIVES])
        profile_add_note(merged,
                         "The ranks' clocks were up to %s apart, and were aligned by their "
                         "collective calls. Drift during the run is not corrected.",
                         format_duration(largest_ns[ALIGNED_BY_COLLECTIVES]).text);
    if (largest_ns[ALIGNED_BY_MPI_LIFE])
        profile_add_note(merged,
                         "The ranks' clocks were up to %s apart, and were aligned by the end of "
                         "MPI_Init or MPI_Finalize. That can be off by some milliseconds, and so "
                         "can blame across ranks. Drift during the run is not corrected.",
                         format_duration(largest_ns[ALIGNED_BY_MPI_LIFE]).text);
}

static int by_start(const void *left, const void *right, void *starts)
{
    uint64_t left_ns = ((const uint64_t *)starts)[*(const guint *)left];
    uint64_t right_ns = ((const uint64_t *)starts)[*(const guint *)right];

    return (left_ns > right_ns) - (left_ns < right_ns);
}

bool align_ranks(const char *const *inputs, uint64_t *starts, struct profile *merged,
                 GError **error)
{
    guint count = g_strv_length((char **)inputs);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autofree struct alignment *alignments = g_new0(struct alignment, count);
    g_autoptr(GHashTable) ranks = g_hash_table_new(NULL, NULL);
    struct aligner aligner = {.ranks = ranks, .alignments = alignments};
    g_autofree const char **sorted = g_new0(const char *, count + 1);

    /* So that the order of the inputs does not choose the reference. */
    for (guint i = 0; i < count; i++)
        g_array_append_val(order, i);
    g_array_sort_with_data(order, by_start, starts);
    for (guint i = 0; i < count; i++)
        sorted[i] = inputs[g_array_index(order, guint, i)];

    bool is_read = read_ahead(sorted, profile_read_part, align_input, &aligner, error);
    g_clear_pointer(&aligner.reference, rank_clock_free);
    if (!is_read || aligner.has_several_jobs)
        return is_read;
    for (guint i = 0; i < count; i++)
        starts[g_array_index(order, guint, i)] += alignments[i].correction_ns;
    explain(merged, alignments, count);
    return true;
}
