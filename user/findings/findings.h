/*
 * "Fix first": what to change, and the wall time that it would gain.
 *
 * The ledger says where the time went. A finder proposes to remove some of its entries and gives
 * the advice, and the model says what that would gain.
 */
#pragma once

#include "findings/ledger/ledger.h"

enum bound {
    BOUND_ESTIMATE,
    BOUND_AT_LEAST,
    BOUND_AT_MOST,
};

/* As the JSON spells it. */
const char *bound_name(enum bound bound);

/* "about", "at least" or "at most". */
const char *bound_words(enum bound bound);

struct advised_setting {
    const char *name;
    char *value; /* NULL to unset it */
};

struct finding {
    enum cause cause;
    enum bound bound;
    uint32_t place;    /* a frame, or 0 */
    GArray *places;    /* uint32_t: every place that the fix has to touch, that one first */
    GArray *settings;  /* struct advised_setting; empty unless they are the fix */
    GArray *change;    /* guint: the entries of the ledger that the fix removes */
    uint64_t gain_ns;  /* wall time */
    uint64_t error_ns; /* from sampling alone: two standard deviations */
    char *text;        /* what happens there, and what to try */
};

struct findings {
    struct ledger *ledger; /* NULL under a thread filter; there are no findings then */
    uint32_t threads;      /* the team that they are for, or 0 for the recorded one */
    double wall_ns;        /* of the program with that team, which the gains are parts of */
    double threshold_ns;   /* the smallest gain that is listed */
    GArray *list;          /* struct finding: a deadlock first, and then the largest gain */
    GArray *candidates;    /* if the list is empty, the best that were too small for it */
};

/* Borrows summary. */
struct findings *findings_new(const struct summary *summary, uint32_t threads);
void findings_free(struct findings *findings);
typedef struct findings Findings;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Findings, findings_free)

/* Takes over what the finding holds. */
void findings_add(struct findings *findings, struct finding finding);

static inline const struct finding *finding_at(const GArray *list, guint index)
{
    return &g_array_index(list, struct finding, index);
}
