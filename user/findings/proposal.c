#include "findings/proposal.h"

#include <math.h>

#include "findings/model.h"
#include "profile/place.h"

static void clear_setting(void *setting)
{
    g_free(((struct advised_setting *)setting)->value);
}

struct proposal *proposal_new(enum cause cause, enum bound bound)
{
    struct proposal *proposal = g_new(struct proposal, 1);

    *proposal = (struct proposal){
        .cause = cause,
        .bound = bound,
        .change = g_array_new(FALSE, FALSE, sizeof(guint)),
        .places = tally_new(),
        .settings = g_array_new(FALSE, FALSE, sizeof(struct advised_setting)),
    };
    g_array_set_clear_func(proposal->settings, clear_setting);
    return proposal;
}

void proposal_free(struct proposal *proposal)
{
    if (!proposal)
        return;
    g_array_unref(proposal->change);
    tally_free(proposal->places);
    g_array_unref(proposal->settings);
    g_free(proposal);
}

double finder_stake_ns(const struct finder *finder, const struct ledger_entry *entry)
{
    return MAX(model_stake_ns(finder->ledger, entry, finder->threads), 0);
}

void proposal_add(struct proposal *proposal, const struct finder *finder, guint entry,
                  uint32_t place)
{
    double stake_ns = finder_stake_ns(finder, ledger_entry(finder->ledger, entry));

    g_array_append_val(proposal->change, entry);
    proposal->stake_ns += stake_ns;
    if (place && stake_ns >= 1)
        tally_add(proposal->places, place, (uint64_t)stake_ns);
}

void proposal_merge(struct proposal *proposal, const struct proposal *from)
{
    g_autoptr(GArray) places = tally_sorted(from->places);

    g_array_append_vals(proposal->change, from->change->data, from->change->len);
    proposal->stake_ns += from->stake_ns;
    for (guint i = 0; i < places->len; i++)
        tally_add(proposal->places, g_array_index(places, struct share, i).id,
                  g_array_index(places, struct share, i).amount);
}

const struct ledger_entry *proposal_main_entry(const struct proposal *proposal,
                                               const struct finder *finder)
{
    const struct ledger_entry *main_entry = proposal_entry(proposal, finder, 0);

    for (guint i = 1; i < proposal->change->len; i++) {
        if (finder_stake_ns(finder, proposal_entry(proposal, finder, i)) >
            finder_stake_ns(finder, main_entry))
            main_entry = proposal_entry(proposal, finder, i);
    }
    return main_entry;
}

void proposal_set(struct proposal *proposal, const char *name, const char *value)
{
    struct advised_setting setting = {name, g_strdup(value)};

    g_array_append_val(proposal->settings, setting);
}

char *proposal_settings_text(const struct proposal *proposal)
{
    GString *text = g_string_new(NULL);

    for (guint i = 0; i < proposal->settings->len; i++) {
        const struct advised_setting *setting =
            &g_array_index(proposal->settings, struct advised_setting, i);

        g_string_append(text, i ? " and " : setting->value ? "Set " : "Unset ");
        g_string_append(text, setting->name);
        if (setting->value)
            g_string_append_printf(text, "=%s", setting->value);
    }
    return g_string_free(text, FALSE);
}

/*
 * A tick adds at most one period to a gain, so the binomial's variance is an upper bound. Ranks
 * are sampled at the same ticks and move in step, so more of them do not narrow it.
 */
static uint64_t sampling_error_ns(const struct profile *profile, double gain_ns, double program_ns)
{
    double period_ns = (double)recording_period_ns(&profile->recording);
    double variance = gain_ns / period_ns * MAX(1 - gain_ns / MAX(program_ns, 1), 0);

    return (uint64_t)(2 * period_ns * sqrt(MAX(variance, 1)));
}

static bool is_same_line(const struct frame *a, const struct frame *b)
{
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           a->address == b->address;
}

/* A region and the loop of its `parallel for` are two frames, but one place. */
static void add_place(GArray *places, const struct profile *profile, uint32_t place)
{
    for (guint i = 0; i < places->len; i++) {
        if (is_same_line(profile_frame(profile, g_array_index(places, uint32_t, i)),
                         profile_frame(profile, place)))
            return;
    }
    if (place)
        g_array_append_val(places, place);
}

/* A place with under a hundredth of the stake is within the sampling error of having none. */
GArray *proposal_places(const struct proposal *proposal, const struct profile *profile)
{
    g_autoptr(GArray) shares = tally_sorted(proposal->places);
    GArray *places = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    add_place(places, profile, proposal->place);
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        if (share->amount < tally_largest(proposal->places).amount / 100)
            break;
        add_place(places, profile, share->id);
    }
    return places;
}

struct finding proposal_finding(const struct proposal *proposal, const struct profile *profile,
                                double gain_ns, double program_ns, char *text)
{
    GArray *places = proposal_places(proposal, profile);

    return (struct finding){
        .cause = proposal->cause,
        .bound = proposal->bound,
        .place = places->len ? g_array_index(places, uint32_t, 0) : 0,
        .places = places,
        .settings = g_array_ref(proposal->settings),
        .change = g_array_ref(proposal->change),
        .gain_ns = (uint64_t)gain_ns,
        .error_ns = sampling_error_ns(profile, gain_ns, program_ns),
        .text = text,
    };
}

uint32_t entry_construct(G_GNUC_UNUSED const struct finder *finder, const struct ledger_key *key)
{
    return key->construct ?: key->region;
}

uint32_t entry_line(const struct finder *finder, const struct ledger_key *key)
{
    return place_of_stack(finder->profile, key->stack);
}

uint32_t entry_subject(G_GNUC_UNUSED const struct finder *finder, const struct ledger_key *key)
{
    return key->subject;
}

uint32_t entry_region(G_GNUC_UNUSED const struct finder *finder, const struct ledger_key *key)
{
    return key->region;
}

struct proposal *propose_all(const struct finder *finder, enum cause cause, enum bound bound,
                             entry_place *place)
{
    struct proposal *proposal = proposal_new(cause, bound);

    for (guint i = 0; i < finder->ledger->entries->len; i++) {
        const struct ledger_key *key = &ledger_entry(finder->ledger, i)->key;

        if (key->cause == cause)
            proposal_add(proposal, finder, i, place(finder, key));
    }
    return proposal;
}

static int by_stake(const void *left, const void *right)
{
    return largest_first((uint64_t)(*(struct proposal *const *)left)->stake_ns,
                         (uint64_t)(*(struct proposal *const *)right)->stake_ns);
}

GPtrArray *propose_each(const struct finder *finder, enum cause first, enum cause last,
                        entry_place *group, entry_place *place)
{
    GPtrArray *proposals = g_ptr_array_new_with_free_func((GDestroyNotify)proposal_free);
    g_autoptr(GHashTable) by_group = g_hash_table_new(NULL, NULL);

    for (guint i = 0; i < finder->ledger->entries->len; i++) {
        const struct ledger_key *key = &ledger_entry(finder->ledger, i)->key;

        if (key->cause < first || key->cause > last)
            continue;

        void *name = GUINT_TO_POINTER(group(finder, key));
        struct proposal *proposal = g_hash_table_lookup(by_group, name);
        if (!proposal) {
            proposal = proposal_new(first, BOUND_ESTIMATE);
            g_ptr_array_add(proposals, proposal);
            g_hash_table_insert(by_group, name, proposal);
        }
        proposal_add(proposal, finder, i, place(finder, key));
    }
    g_ptr_array_sort(proposals, by_stake);
    return proposals;
}

const struct capacity *finder_busiest(const struct finder *finder,
                                      bool (*test)(const struct capacity *),
                                      const struct process **process)
{
    const struct capacity *busiest = NULL;
    uint64_t most_ns = 0;

    for (guint i = 0; i < finder->summary->processes->len; i++) {
        const struct capacity *capacity = &finder->ledger->capacities[i];
        uint64_t ns = states_total(&summary_process(finder->summary, i)->states);

        if (!capacity->threads || !test(capacity) || ns < most_ns)
            continue;
        busiest = capacity;
        most_ns = ns;
        *process = profile_process(finder->profile, i);
    }
    return busiest;
}
