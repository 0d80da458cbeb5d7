#include "diff/diff_conditions.h"
#include "diff/diff_output.h"
#include "print/json.h"
#include "profile/locks.h"

#define DIFF_SCHEMA 1

/* Adds a change's keys to an object, and returns it. */
static json_t *with_change(json_t *object, const struct change *change)
{
    double size_s = (double)change_size_ns(change) / NS_PER_SECOND;

    json_object_update_new(object, json_pack("{sf so so so sb sb}", "change_s",
                                             change->new_ns < change->old_ns ? -size_s : size_s,
                                             "old_s", json_seconds(change->old_ns), "new_s",
                                             json_seconds(change->new_ns), "error_s",
                                             json_seconds(change->error_ns), "within_error",
                                             change->verdict == VERDICT_WITHIN_ERROR, "significant",
                                             change->verdict == VERDICT_SIGNIFICANT));
    return object;
}

static json_t *item_json(const struct diff_side *side, enum diff_table kind,
                         const struct diff_item *item)
{
    const struct profile *profile = side->summary->profile;

    if (!item)
        return json_null();
    if (kind == DIFF_CONSTRUCTS)
        return json_construct(profile, item->id);
    if (kind != DIFF_LOCKS)
        return json_place(profile, item->id);
    return json_pack("{ss? ss?}", "kind",
                     item->id ? lock_kind_name(profile_lock(profile, item->id)->kind) : NULL,
                     "name", profile_lock_name(profile, item->id));
}

static json_t *changes_json(const struct diff *diff, enum diff_table kind)
{
    json_t *rows = json_array();

    for (guint i = 0; i < diff->changes[kind]->len; i++) {
        const struct change *change = &g_array_index(diff->changes[kind], struct change, i);
        json_t *row = change->new ? item_json(&diff->new, kind, change->new)
                                  : item_json(&diff->old, kind, change->old);

        json_object_set_new(with_change(row, change), "was",
                            item_json(&diff->old, kind, change->old));
        json_array_append_new(rows, row);
    }
    return rows;
}

static json_t *states_json(const struct diff *diff)
{
    json_t *states = json_object();

    for (int state = 0; state < STATE_COUNT; state++)
        json_object_set_new(states, state_name(state),
                            with_change(json_object(), &diff->states[state]));
    return states;
}

static json_t *run_json(const struct diff_side *side, const char *name)
{
    const struct recording *recording = &side->summary->profile->recording;

    return json_pack("{ss sb so so ss?}", "file", name, "complete", recording->complete,
                     "stopped_by", json_stop_cause(recording->stop_cause), "exit",
                     json_ending(recording->ending), "fault", side->fault);
}

json_t *diff_json(const struct diff *diff, struct diff_names names)
{
    bool complete = diff->old.summary->profile->recording.complete &&
                    diff->new.summary->profile->recording.complete;
    json_t *document = json_pack("{si sb sb}", "schema", DIFF_SCHEMA, "complete", complete,
                                 "significant", diff_is_significant(diff));

    json_object_set_new(document, "comparable", json_boolean(!diff->old.fault && !diff->new.fault));
    json_object_set_new(document, "old", run_json(&diff->old, names.old));
    json_object_set_new(document, "new", run_json(&diff->new, names.new));
    json_object_set_new(document, "conditions", diff_conditions_json(diff));
    json_object_set_new(document, "wall", with_change(json_object(), &diff->wall));
    json_object_set_new(document, "states", states_json(diff));
    json_object_set_new(document, "regions", changes_json(diff, DIFF_REGIONS));
    json_object_set_new(document, "constructs", changes_json(diff, DIFF_CONSTRUCTS));
    json_object_set_new(document, "locks", changes_json(diff, DIFF_LOCKS));
    json_object_set_new(document, "functions", changes_json(diff, DIFF_FUNCTIONS));
    return document;
}
