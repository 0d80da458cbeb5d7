#include "diff/diff.h"

#include <math.h>

#include "diff/diff_match.h"
#include "diff/run_faults.h"

/* Three, not two: a profile has hundreds of rows, and each is a chance of a false alarm. */
#define DEVIATIONS 3
/* Runs of one program differ by a few percent, however many samples they have. */
#define SMALL_SHARE_OF_ROW 0.05
#define SMALL_SHARE_OF_WHOLE 0.02
/* On a busy machine they differ by more. Past this share, preemption is the program's own doing. */
#define MAX_DISTURBANCE 0.1

struct change diff_judge(const struct diff *diff, struct estimate old, struct estimate new,
                         uint64_t whole_ns)
{
    struct change change = {
        .old_ns = old.ns,
        .new_ns = new.ns,
        .error_ns =
            (uint64_t)MIN(DEVIATIONS * sqrt(old.variance + new.variance), (double)INT64_MAX),
    };
    double size = (double)change_size_ns(&change);

    if (size <= (double)change.error_ns)
        change.verdict = VERDICT_WITHIN_ERROR;
    else if (size < (SMALL_SHARE_OF_ROW + diff->disturbance) * (double)old.ns ||
             size < SMALL_SHARE_OF_WHOLE * (double)whole_ns)
        change.verdict = VERDICT_SMALL;
    else
        change.verdict = VERDICT_SIGNIFICANT;
    return change;
}

struct change_list {
    const struct diff *diff;
    GArray *changes;
    uint64_t whole_ns;
};

static void add_change(const struct diff_item *old, const struct diff_item *new, void *data)
{
    static const struct estimate nothing;
    struct change_list *list = data;
    struct change change = diff_judge(list->diff, old ? old->time : nothing,
                                      new ? new->time : nothing, list->whole_ns);

    change.old = old;
    change.new = new;
    g_array_append_val(list->changes, change);
}

static int by_importance(const void *left_row, const void *right_row)
{
    const struct change *left = left_row, *right = right_row;
    int order =
        largest_first(left->verdict == VERDICT_SIGNIFICANT, right->verdict == VERDICT_SIGNIFICANT);

    return order ? order : largest_first(change_size_ns(left), change_size_ns(right));
}

/* A profile of format 1 has regions, but no constructs to compare with. */
static bool lacks_constructs(const struct diff_side *side)
{
    return side->summary->regions->len && !side->summary->constructs->len;
}

static GArray *compare_table(const struct diff *diff, enum diff_table table, uint64_t whole_ns)
{
    struct change_list list = {diff, g_array_new(FALSE, FALSE, sizeof(struct change)), whole_ns};

    if (table == DIFF_CONSTRUCTS && (lacks_constructs(&diff->old) || lacks_constructs(&diff->new)))
        return list.changes;
    diff_match(diff->old.items[table], diff->new.items[table], add_change, &list);
    g_array_sort(list.changes, by_importance);
    return list.changes;
}

static void demote(struct change *change)
{
    change->verdict = MIN(change->verdict, VERDICT_SMALL);
}

/* A neighbour on the machine moves time between the states: to preempted, and to waiting for that.
 */
static struct change compare_state(const struct diff *diff, enum state state, uint64_t whole_ns)
{
    struct change change =
        diff_judge(diff, diff->old.states[state], diff->new.states[state], whole_ns);

    if ((double)change_size_ns(&change) <
        (SMALL_SHARE_OF_WHOLE + diff->disturbance) * (double)whole_ns)
        demote(&change);
    return change;
}

bool diff_is_significant(const struct diff *diff)
{
    bool found = false;

    for (int state = 0; state < STATE_COUNT; state++)
        found |= state != STATE_PREEMPTED && diff->states[state].verdict == VERDICT_SIGNIFICANT;
    for (int table = 0; table < DIFF_TASKS; table++)
        found |=
            diff->changes[table]->len &&
            g_array_index(diff->changes[table], struct change, 0).verdict == VERDICT_SIGNIFICANT;
    return found;
}

static double preempted_share(const struct summary *summary)
{
    return (double)summary->states.ns[STATE_PREEMPTED] /
           (double)MAX(states_total(&summary->states), 1);
}

struct diff *diff_new(const struct summary *old, struct visible_stacks *old_visible,
                      const struct summary *new, struct visible_stacks *new_visible)
{
    struct diff *diff = g_new0(struct diff, 1);

    diff_side_init(&diff->old, old, old_visible);
    diff_side_init(&diff->new, new, new_visible);
    diff->old.fault = run_fault(old->selection);
    diff->new.fault = run_fault(new->selection);

    uint64_t wall_ns = MAX(diff->old.wall.ns, diff->new.wall.ns);
    uint64_t thread_ns = MAX(states_total(&old->states), states_total(&new->states));
    diff->disturbance = MIN(MAX(preempted_share(old), preempted_share(new)), MAX_DISTURBANCE);
    for (int state = 0; state < STATE_COUNT; state++)
        diff->states[state] = compare_state(diff, state, thread_ns);
    for (int table = 0; table < DIFF_TABLES; table++)
        diff->changes[table] =
            compare_table(diff, table, table <= DIFF_CONSTRUCTS ? wall_ns : thread_ns);
    diff->wall = diff_judge(diff, diff->old.wall, diff->new.wall, wall_ns);
    /* A clock has next to no error, and preemption alone says more of the machine than the program.
     */
    if (!diff_is_significant(diff)) {
        demote(&diff->wall);
        demote(&diff->states[STATE_PREEMPTED]);
    }
    return diff;
}

void diff_free(struct diff *diff)
{
    for (int table = 0; table < DIFF_TABLES; table++)
        g_array_unref(diff->changes[table]);
    g_free(diff->old.fault);
    g_free(diff->new.fault);
    diff_side_clear(&diff->old);
    diff_side_clear(&diff->new);
    g_free(diff);
}

bool diff_is_regression(const struct diff *diff, double percent)
{
    const struct change *wall = &diff->wall;

    return wall->verdict != VERDICT_WITHIN_ERROR &&
           (double)wall->new_ns > (double)wall->old_ns * (1 + percent / 100);
}
