/* Threads that fight over cache lines. The change is that those accesses take no time. */
#include "query/sharing.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

/* The lines of one variable, or of one place. */
struct contended_data {
    const struct shared_line *worst;
    uint32_t lines;
    uint32_t threads;
    uint64_t true_ns;
    uint64_t false_ns;
};

static struct contended_data data_at(GArray *lines, uint32_t place)
{
    struct contended_data data = {0};

    for (guint i = 0; i < lines->len; i++) {
        const struct shared_line *line = shared_line_at(lines, i);

        if (!data.worst && line->place == place)
            data.worst = line;
        if (!data.worst || line->cause != data.worst->cause)
            continue;
        data.lines += line->process == data.worst->process;
        data.threads = MAX(MAX(data.threads, line->threads), 2);
        *(line->is_true ? &data.true_ns : &data.false_ns) += line->work_ns;
    }
    return data;
}

static char *describe_data(const struct profile *profile, struct contended_data data)
{
    if (!data.worst)
        return g_strdup("");

    const char *name =
        data.lines > 1 ? profile_string(profile, data.worst->cause) : data.worst->name;
    g_autofree char *what = data.worst->name ? g_strdup_printf("`%s`", name)
                                             : g_strdup("unnamed data (heap, stack or stripped)");
    if (data.true_ns > data.false_ns)
        return g_strdup_printf(
            "True sharing: %u threads use %s while it is being written, so its cache line "
            "moves from core to core; `ompbpf annotate` lists the accesses. ",
            data.threads, what);
    return g_strdup_printf(
        "False sharing: %u threads use neighbouring bytes of %s, which lie in one "
        "cache line, and it moves from core to core at each write; `ompbpf annotate` lists the "
        "offsets. ",
        data.threads, what);
}

/* Adds the lines that an atomic at this place was inlined into. Returns whether there is one. */
static bool add_atomics_callers(const struct profile *profile, struct proposal *proposal,
                                uint32_t place)
{
    const GArray *accesses = profile_shared_accesses(profile);
    bool found = false;

    for (guint i = 0; i < accesses->len; i++) {
        const struct shared_access *access = &g_array_index(accesses, struct shared_access, i);

        if (!access->is_atomic || place_of_access(profile, access) != place)
            continue;
        found = true;
        if (profile_frame(profile, place)->inlined)
            tally_add(
                proposal->places,
                place_of_stack(
                    profile, place_user_caller(profile, place_user_stack(profile, access->source))),
                access->work_ns);
    }
    return found;
}

static void submit(struct finder *finder, struct proposal *proposal, GArray *lines)
{
    static const char copies[] =
        "Give each thread its own copy and combine them at the end, as a reduction does.";

    /* One recording cannot see what the accesses would cost with a line each. */
    proposal->bound = BOUND_AT_MOST;
    proposal->place = tally_largest(proposal->places).id;

    struct contended_data data = data_at(lines, proposal->place);
    g_autofree char *seen = describe_data(finder->profile, data);
    if (!add_atomics_callers(finder->profile, proposal, proposal->place))
        proposal_submit(proposal, finder, "%s%s", seen,
                        data.true_ns > data.false_ns
                            ? copies
                            : "Work in a local variable, or keep each thread's data " G_STRINGIFY(
                                  CACHE_LINE_SIZE) " bytes apart.");
    else if (data.worst)
        proposal_submit(proposal, finder, "Threads contend for the data of an atomic update. %s%s",
                        seen, copies);
    else
        proposal_submit(
            proposal, finder,
            "Threads update one array with atomic instructions. %s If the array is too large for "
            "that, much of this time is cache misses that any update would have; `ompbpf scale` "
            "shows what contention adds.",
            copies);
}

void find_sharing(struct finder *finder)
{
    g_autoptr(GPtrArray) proposals =
        propose_each(finder, CAUSE_SHARING, CAUSE_SHARING, entry_subject, entry_subject);

    if (!proposals->len ||
        ((struct proposal *)proposals->pdata[0])->stake_ns < finder->threshold_ns)
        return;

    g_autoptr(GArray) lines = sharing_lines(finder->profile);
    for (guint i = 0; i < proposals->len &&
                      ((struct proposal *)proposals->pdata[i])->stake_ns >= finder->threshold_ns;
         i++)
        submit(finder, proposals->pdata[i], lines);
}
