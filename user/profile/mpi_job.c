/*
 * A process that is seen in an MPI call is a rank. The slowest rank may never be seen in one, and
 * a script inherits its rank's number, so of the others with one number the busiest is the rank.
 */
#include "profile/mpi_job.h"

struct activity {
    bool calls_mpi;
    uint64_t work_ns;
    uint64_t all_ns;
};

static struct activity *measure_activities(const struct profile *profile, const GArray *totals)
{
    struct activity *activities = g_new0(struct activity, profile->processes->len + 1);

    for (guint i = 0; i < totals->len; i++) {
        const struct total *total = &g_array_index(totals, struct total, i);
        const struct context *context = profile_context(profile, total->context);
        struct activity *activity = &activities[profile_thread(profile, total->thread)->process];

        if (context->measure != MEASURE_TIME || !total->amount)
            continue;
        activity->calls_mpi |= context->state == STATE_MPI;
        activity->work_ns += context->state == STATE_WORK ? total->amount : 0;
        activity->all_ns += total->amount;
    }
    return activities;
}

/* Of two that only sleep, the later is the likelier: a script comes before what it starts. */
static bool is_likelier_rank(const struct activity *later, const struct activity *earlier)
{
    return !earlier ||
           (!earlier->calls_mpi && (later->calls_mpi || later->work_ns >= earlier->work_ns));
}

/* With no MPI call in sight, it takes `fewest` numbered processes to make a job. */
static struct mpi_job *find_job(const struct profile *profile, const GArray *totals,
                                uint32_t fewest)
{
    guint count = profile->processes->len;
    g_autofree struct activity *activities = measure_activities(profile, totals);
    g_autofree struct mpi_job *job = g_malloc0(sizeof(*job) + count * sizeof(*job->members));
    g_autoptr(GHashTable) likeliest = g_hash_table_new(NULL, NULL); /* rank -> struct activity */
    bool calls_mpi = false;

    for (guint i = 0; i < count; i++) {
        int32_t rank = profile_process(profile, i)->rank;

        if (rank != UNKNOWN && activities[i].all_ns &&
            is_likelier_rank(&activities[i], g_hash_table_lookup(likeliest, GINT_TO_POINTER(rank))))
            g_hash_table_insert(likeliest, GINT_TO_POINTER(rank), &activities[i]);
    }
    for (guint i = 0; i < count; i++) {
        const struct activity *first =
            g_hash_table_lookup(likeliest, GINT_TO_POINTER(profile_process(profile, i)->rank));

        calls_mpi |= activities[i].calls_mpi;
        if (first == &activities[i] || (!first && activities[i].calls_mpi))
            job->members[i] = (int32_t)job->size++;
        else /* The same rank of a later job takes the place of the first. */
            job->members[i] = activities[i].calls_mpi ? job->members[first - activities] : UNKNOWN;
    }
    return calls_mpi || job->size >= fewest ? g_steal_pointer(&job) : NULL;
}

struct mpi_job *mpi_job_find(const struct profile *profile, const GArray *totals)
{
    return find_job(profile, totals, 2);
}

struct mpi_job *mpi_job_of_part(const struct profile *profile)
{
    return find_job(profile, profile->totals, 1);
}
