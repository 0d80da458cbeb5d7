/* How a finder proposes a change, and how that becomes a finding. */
#pragma once

#include "findings/findings.h"

struct finder {
    const struct ledger *ledger;
    const struct summary *summary;
    struct profile *profile;
    double threads;
    double wall_ns;      /* with those threads, and nothing changed */
    double program_ns;   /* the part of that which is the program's */
    double threshold_ns; /* the smallest gain worth listing */
    bool wants_candidates;
    GArray *found;
};

struct proposal {
    enum cause cause;
    enum bound bound;
    GArray *change; /* guint: entries of the ledger */
    double stake_ns;
    double cost_ns;       /* that the fix adds */
    uint32_t place;       /* if it is not the heaviest of places */
    struct tally *places; /* by stake */
    GArray *settings;
    bool is_urgent; /* it is listed whatever its gain */
};

struct proposal *proposal_new(enum cause cause, enum bound bound);
void proposal_free(struct proposal *proposal);
typedef struct proposal Proposal;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Proposal, proposal_free)

/* Adds an entry to the change. place may be 0. */
void proposal_add(struct proposal *proposal, const struct finder *finder, guint entry,
                  uint32_t place);

/* name is static. A NULL value unsets it. */
void proposal_set(struct proposal *proposal, const char *name, const char *value);

/* "Set A=1 and unset B", for the proposal's settings. Free with g_free. */
char *proposal_settings_text(const struct proposal *proposal);

/* A new array, as in struct finding. */
GArray *proposal_places(const struct proposal *proposal, const struct profile *profile);

/* For a gain that is known already. Takes the text. */
struct finding proposal_finding(const struct proposal *proposal, const struct profile *profile,
                                double gain_ns, double program_ns, char *text);

/* Makes a finding of it, if the model gives it enough of a gain. */
void proposal_submit(const struct proposal *proposal, struct finder *finder, const char *format,
                     ...) G_GNUC_PRINTF(3, 4);

/* Which place of an entry a fix has to touch, or which group it is in. */
typedef uint32_t entry_place(const struct finder *finder, const struct ledger_key *key);

/* Its construct, or else its region. */
uint32_t entry_construct(const struct finder *finder, const struct ledger_key *key);
/* The line of the user's code. */
uint32_t entry_line(const struct finder *finder, const struct ledger_key *key);
uint32_t entry_subject(const struct finder *finder, const struct ledger_key *key);
uint32_t entry_region(const struct finder *finder, const struct ledger_key *key);

/* One proposal to remove all of a cause. */
struct proposal *propose_all(const struct finder *finder, enum cause cause, enum bound bound,
                             entry_place *place);

/*
 * A new array of proposals, one for each group of the entries with the causes from first to last.
 * The largest stake comes first.
 */
GPtrArray *propose_each(const struct finder *finder, enum cause first, enum cause last,
                        entry_place *group, entry_place *place);

/* Adds the entries and places of `from` to the proposal. */
void proposal_merge(struct proposal *proposal, const struct proposal *from);

static inline const struct ledger_entry *proposal_entry(const struct proposal *proposal,
                                                        const struct finder *finder, guint index)
{
    return ledger_entry(finder->ledger, g_array_index(proposal->change, guint, index));
}

/* The entry with the largest stake. The proposal must have one. */
const struct ledger_entry *proposal_main_entry(const struct proposal *proposal,
                                               const struct finder *finder);

double finder_stake_ns(const struct finder *finder, const struct ledger_entry *entry);

/* Of the counted processes for which the test holds, the one with most thread time; or NULL. */
const struct capacity *finder_busiest(const struct finder *finder,
                                      bool (*test)(const struct capacity *),
                                      const struct process **process);
