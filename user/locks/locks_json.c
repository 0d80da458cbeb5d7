#include "locks/locks_output.h"
#include "print/json.h"
#include "profile/place.h"
#include "query/locks/lock_columns.h"

#define ROWS_IN_REPORT 1000

static json_t *string_or_null(const char *text)
{
    return text ? json_string(text) : json_null();
}

static json_t *shares_json(const struct profile *profile, const GArray *shares)
{
    json_t *list = json_array();

    for (guint i = 0; shares && i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        json_array_append_new(list, json_place_seconds(profile, share->id, share->amount));
    }
    return list;
}

static json_t *place_or_null(const struct profile *profile, uint32_t stack)
{
    return stack ? json_place(profile, place_of_stack(profile, stack)) : json_null();
}

/* The user's frames, innermost first. */
static json_t *stack_json(const struct profile *profile, uint32_t stack)
{
    json_t *list = json_array();

    for (stack = place_user_stack(profile, stack); stack; stack = place_user_caller(profile, stack))
        json_array_append_new(list, json_place(profile, profile_stack(profile, stack)->frame));
    return list;
}

static void add_figure(json_t *object, const struct lock_summary *row, enum lock_column column,
                       enum lock_side side)
{
    int64_t value = lock_value(row, column, side);

    json_object_set_new(object, lock_column_name(column),
                        value >= 0 && lock_column_is_time(column) ? json_seconds(value)
                                                                  : json_known_integer(value));
}

static json_t *side_json(const struct lock_summary *row, enum lock_side side)
{
    if (row->lock.kind != LOCK_RWLOCK || !(row->lock.flags & LOCK_COUNTED))
        return json_null();

    json_t *object = json_object();
    for (int column = 0; column < LOCK_COLUMNS; column++) {
        if (lock_column_has_sides(column))
            add_figure(object, row, column, side);
    }
    return object;
}

static void add_flag(json_t *object, const char *key, const struct lock *lock, enum lock_flag flag)
{
    json_object_set_new(
        object, key, lock->flags & LOCK_COUNTED ? json_boolean(lock->flags & flag) : json_null());
}

static void add_lock_details(json_t *object, const struct profile *profile,
                             const struct lock_summary *row)
{
    static const char *const evidence[HOLDER_EVIDENCES] = {"stack", "code", "shim"};
    const struct lock *lock = &row->lock;

    json_object_set_new(object, "inferred", json_boolean(lock_is_inferred(row)));
    json_object_set_new(object, "inferred_s", json_seconds(row->inferred_ns));
    json_object_set_new(object, "holders", shares_json(profile, row->holders));
    json_object_set_new(object, "holders_from",
                        string_or_null(row->holders ? evidence[row->evidence] : NULL));
    json_object_set_new(object, "running", shares_json(profile, row->running));
    json_object_set_new(object, "waiters", shares_json(profile, row->waiters));
    json_object_set_new(object, "write", side_json(row, SIDE_WRITE));
    json_object_set_new(object, "read", side_json(row, SIDE_READ));
    json_object_set_new(object, "type", string_or_null(lock_type_name(lock->type)));
    json_object_set_new(object, "protocol", string_or_null(lock_protocol_name(lock->protocol)));
    add_flag(object, "robust", lock, LOCK_ROBUST);
}

static json_t *row_json(const struct profile *profile, const struct lock_summary *row)
{
    const struct lock *lock = &row->lock;
    int32_t pid =
        lock->process == SEVERAL_PROCESSES ? UNKNOWN : profile_process(profile, lock->process)->pid;
    json_t *object =
        json_pack("{ss so so so sI}", "kind", lock_kind_name(lock->kind), "name",
                  json_profile_string(profile, lock->name), "address", json_address(lock->address),
                  "pid", json_known_integer(pid), "instances", (json_int_t)lock->instances);

    for (int column = 0; column < LOCK_COLUMNS; column++) {
        if (lock_column_applies(column, lock->kind))
            add_figure(object, row, column, SIDE_BOTH);
    }
    if (lock->kind != LOCK_CONDVAR)
        add_lock_details(object, profile, row);
    add_flag(object, "destroyed", lock, LOCK_DESTROYED);
    add_flag(object, "realtime", lock, LOCK_REALTIME);
    add_flag(object, "inconsistent", lock, LOCK_INCONSISTENT);
    json_object_set_new(object, "created", place_or_null(profile, lock->created));
    json_object_set_new(object, "created_stack", stack_json(profile, lock->created));
    return object;
}

static json_t *step_json(const struct profile *profile, const struct deadlock *deadlock,
                         uint32_t index)
{
    const struct deadlock_step *step = &deadlock->steps[index];
    const struct thread *thread = profile_thread(profile, step->thread);
    const struct lock *lock = step->lock ? profile_lock(profile, step->lock) : &(struct lock){0};
    const char *kind = step->lock ? lock_kind_name(lock->kind) : state_name(STATE_BARRIER);
    int32_t holder = profile_thread(profile, deadlock_holder(deadlock, index))->tid;

    return json_pack("{si so ss so so so so so}", "tid", thread->tid, "thread",
                     json_profile_string(profile, thread->name), "kind", kind, "name",
                     json_profile_string(profile, lock->name), "address",
                     json_address(lock->address), "waiting", place_or_null(profile, step->stack),
                     "holder_tid", json_known_integer(step->has_unknown_holder ? UNKNOWN : holder),
                     "acquired", place_or_null(profile, place_user_stack(profile, step->acquired)));
}

static json_t *deadlocks_json(const struct locks_summary *summary)
{
    const struct profile *profile = summary->profile;
    json_t *list = json_array();

    for (guint i = 0; i < summary->deadlocks->len; i++) {
        const struct deadlock *deadlock = &g_array_index(summary->deadlocks, struct deadlock, i);
        uint32_t process = profile_thread(profile, deadlock->steps->thread)->process;
        json_t *cycle = json_array();

        for (uint32_t step = 0; step < deadlock->length; step++)
            json_array_append_new(cycle, step_json(profile, deadlock, step));
        json_array_append_new(
            list,
            json_pack("{si so}", "pid", profile_process(profile, process)->pid, "cycle", cycle));
    }
    return list;
}

static void print_rows(const struct profile *profile, const char *key, const GArray *rows,
                       guint max_rows, FILE *out)
{
    fprintf(out, "  \"%s\": [", key);
    for (guint i = 0; i < rows->len && i < max_rows; i++) {
        fputs(i ? ",\n    " : "\n    ", out);
        json_print_inline(row_json(profile, lock_row(rows, i)), out);
    }
    fputs(rows->len ? "\n  ],\n" : "],\n", out);
}

static json_t *notes_json(const struct profile *profile)
{
    json_t *list = json_array();

    for (guint i = 0; i < profile->notes->len; i++)
        json_array_append_new(
            list, json_profile_string(profile, g_array_index(profile->notes, uint32_t, i)));
    return list;
}

void locks_print_json(const struct locks_summary *summary, guint max_rows, FILE *out)
{
    fprintf(out, "{\n  \"schema\": %d,\n", SCHEMA_VERSION);
    print_rows(summary->profile, "locks", summary->locks, max_rows, out);
    print_rows(summary->profile, "condvars", summary->condvars, max_rows, out);
    fputs("  \"deadlocks\": ", out);
    json_print_inline(deadlocks_json(summary), out);
    fputs(",\n  \"notes\": ", out);
    json_print_inline(notes_json(summary->profile), out);
    fputs("\n}\n", out);
}

void locks_add_to_json(json_t *report, const struct selection *selection)
{
    g_autoptr(LocksSummary) summary = locks_summarize(selection, LOCKS_APART);
    json_t *list = json_array();

    for (guint i = 0; i < summary->locks->len; i++) {
        const struct lock_summary *row = lock_row(summary->locks, i);

        if (row->waiters || i < ROWS_IN_REPORT)
            json_array_append_new(list, row_json(summary->profile, row));
    }
    json_object_set_new(report, "locks", list);
    json_object_set_new(report, "deadlocks", deadlocks_json(summary));
}
