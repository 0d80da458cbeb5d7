/* `ompbpf scale`: how a program's time changes with its team, and why it does not shrink in step.
 */
#pragma once

#include "experiment/scale/measured_run.h"
#include "findings/findings.h"

/* All the runs with one number of threads. */
struct scaled_team {
    unsigned threads;
    GPtrArray *runs;                    /* struct measured_run, borrowed; fastest first */
    const struct measured_run *typical; /* the one of median length, which the figures are from */
    double error_ns;                    /* NAN for a single run */
    double best_case_ns;                /* by the model, from the smallest team's run */
    /* struct loss, of either sign: they add up to its wall time less that of a perfect speed-up. */
    GArray *causes;
};

struct scaling {
    GArray *teams; /* struct scaled_team, smallest first; at least two */
    unsigned best_threads;
    struct analysis *largest;  /* of the largest team's typical run */
    struct findings *findings; /* of that, with measured inflation for the bounds on sharing */
    GPtrArray *notes;          /* borrowed */
};

/* Borrows runs, which are struct measured_run. Adds to notes. Fails with fewer than two teams. */
struct scaling *scaling_new(const GPtrArray *runs, GPtrArray *notes, GError **error);
void scaling_free(struct scaling *scaling);
typedef struct scaling Scaling;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Scaling, scaling_free)

static inline const struct scaled_team *scaling_team(const struct scaling *scaling, guint index)
{
    return &g_array_index(scaling->teams, struct scaled_team, index);
}

static inline const struct scaled_team *scaling_last_team(const struct scaling *scaling)
{
    return scaling_team(scaling, scaling->teams->len - 1);
}

/* Speed-ups are relative to the smallest team. */
double scaling_speedup(const struct scaling *scaling, double wall_ns);
double scaling_ideal_speedup(const struct scaling *scaling, const struct scaled_team *team);

/* A new array of the parts' keys, which are borrowed, by their wall time with the most threads. */
GPtrArray *scaling_parts(const struct scaling *scaling, enum part_kind kind);

/* Whether some region has more than one construct. */
bool scaling_has_inner_constructs(const struct scaling *scaling);

/* NULL if the team's typical run has no sample there. */
const struct measured_part *scaling_part(const struct scaled_team *team, enum part_kind kind,
                                         const char *key);

/* Each is NAN where a run has too few samples of the part to say. */
double scaling_part_speedup(const struct scaling *scaling, const struct scaled_team *team,
                            enum part_kind kind, const char *key);
double scaling_part_inflation(const struct scaling *scaling, enum part_kind kind, const char *key);
