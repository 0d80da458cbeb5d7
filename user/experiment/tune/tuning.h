/*
 * `ompbpf tune`. Of many noisy trials, the best one always looks like a gain. So the trials only
 * choose the settings, and fresh runs alone decide whether those help.
 */
#pragma once

#include "experiment/runner.h"
#include "experiment/timings.h"

struct trial {
    char **settings;
    GArray *timings; /* double */
    bool was_too_slow;
    char *failure; /* of a run, which rules the trial out; or NULL */
};

struct tuning {
    char **command;    /* borrowed */
    GPtrArray *trials; /* struct trial; the first changes nothing */
    /* The fresh runs, without and with the chosen settings. Both are NULL if none were chosen. */
    struct trial *unchanged;
    struct trial *chosen;
    bool was_cut_short;
    GPtrArray *notes;
};

/* Fails if the first run does. */
struct tuning *tuning_run(struct runner *runner, char **command, unsigned rounds, GError **error);
void tuning_free(struct tuning *tuning);
typedef struct tuning Tuning;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Tuning, tuning_free)

static inline struct trial *tuning_trial(const struct tuning *tuning, guint index)
{
    return tuning->trials->pdata[index];
}

static inline bool trial_has_time(const struct trial *trial)
{
    return trial && trial->timings->len && !trial->failure && !trial->was_too_slow;
}

/* Whether the fresh runs show a gain that is neither chance nor negligible. */
bool tuning_has_gain(const struct tuning *tuning);
