/* Threads that wait for a teammate with more to do. The change is an even split. */
#include "findings/finders/finders.h"
#include "findings/finders/schedules.h"
#include "findings/finders/small_parts.h"
#include "profile/place.h"
#include "query/source/culprit_lines.h"

static char *advise_on_loop(const struct finder *finder, struct proposal *proposal, uint32_t loop)
{
    struct schedule_in_use schedule = schedule_of(finder, loop);

    if (schedule.kind == SCHEDULE_DYNAMIC && schedule.chunk == 1)
        return g_strdup_printf(
            "The loop has %s already, so single iterations are too long. Split the "
            "longest, run them first, or collapse the loop with an inner one.",
            schedule.text);
    if (schedule.kind == SCHEDULE_DYNAMIC)
        return g_strdup_printf("The loop has %s. Use a smaller chunk.", schedule.text);
    if (schedule.kind == SCHEDULE_RUNTIME)
        return g_strdup("The loop has schedule(runtime). Make that dynamic, with a small chunk, in "
                        "OMP_SCHEDULE or where the program calls omp_set_schedule().");
    if (schedule.kind == SCHEDULE_STATIC && schedule.chunk == 1)
        return g_strdup_printf(
            "The loop has %s, so either the cost of its iterations alternates, or neighbours write "
            "to the same cache lines and one thread loses more. Use blocks, as plain "
            "schedule(static) does; `ompbpf scale` shows what the shared lines cost.",
            schedule.text);

    /* Guided gains nothing where the long iterations come first. */
    g_autofree char *advice = schedule_advise(&schedule, proposal, "dynamic");
    return g_strdup_printf(
        "The loop has %s. %s, with a chunk if an iteration takes less than a few microseconds.",
        schedule.text, advice);
}

static char *advise(const struct finder *finder, struct proposal *proposal, uint32_t construct,
                    bool is_in_tasks)
{
    const struct frame *frame = profile_frame(finder->profile, construct);

    if (frame->construct == CONSTRUCT_TASKLOOP)
        return g_strdup("Make more tasks: use a smaller grainsize, or a larger num_tasks.");
    if (is_in_tasks)
        return g_strdup("Split the longest tasks, or create them earlier.");
    if (frame->construct == CONSTRUCT_SECTIONS)
        return g_strdup("Split the longest section, or share its work among the team.");
    if (frame->schedule)
        return advise_on_loop(finder, proposal, construct);
    return g_strdup("Give each thread the same amount of this work, or share it out in a loop with "
                    "schedule(dynamic).");
}

static char *describe(const struct finder *finder, struct proposal *proposal)
{
    g_autoptr(Tally) stragglers = tally_new();
    uint64_t in_tasks_ns = 0;

    for (guint i = 0; i < proposal->change->len; i++) {
        const struct ledger_entry *entry = proposal_entry(proposal, finder, i);

        if (!entry->key.stack)
            continue;
        tally_add(stragglers, place_culprit(finder->profile, entry->key.stack),
                  (uint64_t)entry->lost_ns);
        in_tasks_ns +=
            place_is_in_task(finder->profile, entry->key.stack) ? (uint64_t)entry->lost_ns : 0;
    }

    g_autoptr(GArray) lines = culprit_lines(finder->profile, stragglers);
    g_autofree char *advice = advise(finder, proposal, tally_largest(proposal->places).id,
                                     in_tasks_ns > tally_total(stragglers) / 2);
    if (!tally_total(stragglers))
        return g_strdup_printf(
            "Threads get unequal work here, and wait for it %s. %s",
            finder->profile->recording.sampler == SAMPLER_PERF ? "in turn" : "at a later barrier",
            advice);

    struct share straggler = g_array_index(lines, struct share, 0);
    uint32_t line = profile_frame(finder->profile, straggler.id)->line;
    g_autofree char *where = line ? g_strdup_printf(", above all on line %u", line) : g_strdup("");
    return g_strdup_printf(
        "Threads wait for a teammate that is still working, %.0f%% of that time in %s%s. %s",
        100 * (double)straggler.amount / (double)tally_total(stragglers),
        place_function(finder->profile, straggler.id), where, advice);
}

/* A task runs at whichever barrier comes next, so a region's tasks are one matter. */
static uint32_t uneven_part(const struct finder *finder, const struct ledger_key *key)
{
    bool is_taskloop =
        profile_frame(finder->profile, key->construct)->construct == CONSTRUCT_TASKLOOP;

    return key->subject == UNEVEN_TASKS && !is_taskloop ? key->region
                                                        : entry_construct(finder, key);
}

static uint32_t task_or_construct(const struct finder *finder, const struct ledger_key *key)
{
    uint32_t stack =
        key->subject == UNEVEN_TASKS && uneven_part(finder, key) == key->region ? key->stack : 0;

    while (stack && stack_leaf(finder->profile, stack)->kind != FRAME_TASK)
        stack = profile_stack(finder->profile, stack)->parent;
    return stack ? profile_region_of(finder->profile, profile_stack(finder->profile, stack)->frame)
                 : entry_construct(finder, key);
}

void find_imbalance(struct finder *finder)
{
    g_autoptr(GPtrArray) proposals =
        propose_each(finder, CAUSE_IMBALANCE, CAUSE_IMBALANCE, uneven_part, task_or_construct);

    submit_parts(finder, proposals, "constructs", describe);
}
