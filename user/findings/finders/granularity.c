/* Pieces of work that are small beside the cost of handing them out. The change removes that cost.
 */
#include "base/format.h"
#include "findings/activity/activity.h"
#include "findings/finders/finders.h"
#include "findings/finders/schedules.h"
#include "findings/finders/small_parts.h"
#include "profile/place.h"

/* A barrier takes about half a microsecond, so a shorter region cannot hold many. */
#define SHORT_REGION_NS 10000

/* One region's overhead. */
struct overhead {
    double by_cause_ns[CAUSE_COUNT];
    double tasks_ns;
    struct tally *dispatching; /* by construct */
};

static void add_entry(const struct finder *finder, struct overhead *overhead,
                      const struct ledger_entry *entry)
{
    double stake_ns = finder_stake_ns(finder, entry);

    overhead->by_cause_ns[entry->key.cause] += stake_ns;
    if (entry->key.cause != CAUSE_DISPATCH)
        return;
    tally_add(overhead->dispatching, entry_construct(finder, &entry->key), (uint64_t)stake_ns);
    if (place_handles_tasks(finder->profile, entry->key.stack))
        overhead->tasks_ns += stake_ns;
}

static char *advise_on_chunks(const struct finder *finder, struct proposal *proposal, uint32_t loop)
{
    struct schedule_in_use schedule = schedule_of(finder, loop);

    if (schedule.kind == SCHEDULE_STATIC || schedule.kind == SCHEDULE_GUIDED)
        return g_strdup_printf("The loop has %s, and its chunks are too small. Use a larger chunk.",
                               schedule.text);

    g_autofree char *advice = schedule_advise(&schedule, proposal, "static");
    return g_strdup_printf(
        "The loop has %s, and its chunks are too small. %s if the iterations take "
        "equally long, and else a chunk of many more iterations.",
        schedule.text, advice);
}

/* The line of another function that mostly leads to the region, or 0. */
static uint32_t usual_caller(const struct finder *finder, uint32_t region)
{
    const struct selection *selection = finder->summary->selection;
    const struct profile *profile = finder->profile;
    g_autoptr(Tally) callers = tally_new();

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        const struct context *context = profile_context(profile, total->context);

        if (context->measure != MEASURE_WALL || context->region != region)
            continue;

        uint32_t stack = place_user_stack(profile, context->stack);
        while (stack &&
               stack_leaf(profile, stack)->function == profile_frame(profile, region)->function)
            stack = place_user_caller(profile, stack);
        tally_add(callers, profile_stack(profile, stack)->frame, total->amount);
    }
    return tally_largest(callers).id;
}

static char *advise_on_forks(const struct finder *finder, const struct region_summary *region)
{
    uint32_t caller = usual_caller(finder, region->region);
    g_autofree char *place = place_text(finder->profile, caller);
    g_autofree char *called =
        caller ? g_strdup_printf(" (it is called from %s)", place) : g_strdup("");
    g_autofree char *often =
        region->calls > 0
            ? g_strdup_printf("%s times, for %s each", format_count(region->calls).text,
                              format_duration(region->call_ns).text)
            : g_strdup("very often, for little work each time");

    return g_strdup_printf(
        "It is opened %s. Share out a loop around it instead%s. If that loop must run "
        "in order, give each call more work, or run small calls on one thread.",
        often, called);
}

/* Whether the team meets at barriers inside the region, and not only at its end. */
static bool has_inner_barriers(const struct finder *finder, const struct region_summary *region,
                               const struct overhead *overhead)
{
    guint constructs = 0;

    for (guint i = 0; i < region->constructs->len; i++) {
        const struct frame *construct =
            profile_frame(finder->profile, construct_row(region->constructs, i)->construct);

        constructs +=
            !construct_is_whole_region(construct, profile_frame(finder->profile, region->region));
    }
    if (region->call_ns && region->call_ns < SHORT_REGION_NS)
        return false;
    /* A fork costs about what a barrier does, so a team that forks this little meets many times. */
    return (constructs || !region->constructs->len) &&
           overhead->by_cause_ns[CAUSE_FORKS] < overhead->by_cause_ns[CAUSE_BARRIERS] / 20;
}

static char *advise(const struct finder *finder, struct proposal *proposal,
                    const struct region_summary *region, const struct overhead *overhead)
{
    const double *ns = overhead->by_cause_ns;
    uint32_t dispatcher = tally_largest(overhead->dispatching).id;
    bool is_tasks = overhead->tasks_ns > proposal->stake_ns / 10;

    if (is_tasks || ns[CAUSE_DISPATCH] > ns[CAUSE_BARRIERS] + ns[CAUSE_FORKS]) {
        /* Larger pieces also make the work itself cheaper, which one recording cannot see. */
        proposal->bound = BOUND_AT_LEAST;
        proposal->place = dispatcher;
        return is_tasks ? g_strdup("Make the tasks larger: add a cut-off, or a grainsize.")
                        : advise_on_chunks(finder, proposal, dispatcher);
    }
    if (has_inner_barriers(finder, region, overhead))
        return g_strdup("Put more work between barriers: merge loops, or add `nowait` where the "
                        "next loop does not need the results.");
    proposal->place = region->region;
    return advise_on_forks(finder, region);
}

static char *describe(const struct finder *finder, struct proposal *proposal)
{
    const struct region_summary *region =
        summary_region(finder->summary, proposal_entry(proposal, finder, 0)->key.region);
    g_autoptr(Tally) dispatching = tally_new();
    struct overhead overhead = {.dispatching = dispatching};

    for (guint i = 0; i < proposal->change->len; i++)
        add_entry(finder, &overhead, proposal_entry(proposal, finder, i));

    g_autofree char *advice = advise(finder, proposal, region, &overhead);
    return g_strdup_printf(
        "This time goes to handing out the region's work and synchronising its threads. %s",
        advice);
}

void find_granularity(struct finder *finder)
{
    g_autoptr(GPtrArray) proposals =
        propose_each(finder, CAUSE_DISPATCH, CAUSE_FORKS, entry_region, entry_construct);

    submit_parts(finder, proposals, "regions", describe);
}
