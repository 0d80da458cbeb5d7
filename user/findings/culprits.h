/*
 * Finds the places in the user's code that account for a cause. Where it is spread over places that
 * are each too small to report, it moves up to their callers until it is large enough.
 */
#pragma once

#include "findings/proposal.h"

struct culprit {
    struct proposal *proposal; /* an estimate, whose places are the lines where it came to rest */
    uint32_t callee;           /* the function of the system or MPI that it was mostly in, or 0 */
    uint32_t caller;           /* the user's function that mostly called the place's, or 0 */
    bool in_region;            /* most of the stake */
    bool in_callees;           /* most of the stake moved up from the user's other functions */
};

enum culprit_grain {
    CULPRITS_BY_FUNCTION,
    CULPRITS_BY_LINE,
};

typedef bool entry_test(const struct finder *finder, const struct ledger_key *key);

/*
 * A new array of struct culprit, each above the threshold, which frees their proposals. Takes the
 * cause's entries that have a stack, and pass the test if there is one.
 */
GArray *culprits_find(const struct finder *finder, enum cause cause, entry_test *test,
                      enum culprit_grain grain);

/* "FUNCTION (called from CALLER)", as a small helper's name says little. Free with g_free. */
char *culprit_name(const struct profile *profile, const struct culprit *culprit);
