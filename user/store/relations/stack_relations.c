/* The interned relations. Merging interns again, so equal rows of two profiles become one. */
#include "store/relations/relation.h"

struct string_row {
    const char *text;
};

static void get_string(const struct profile *profile, uint32_t id, void *row)
{
    ((struct string_row *)row)->text = profile_string(profile, id);
}

static uint32_t add_string(struct profile *profile, const void *row)
{
    return profile_intern_string(profile, ((const struct string_row *)row)->text);
}

const struct relation strings_relation = {
    .name = "strings",
    .columns = (const struct stored_column[]){TEXT_COLUMN(struct string_row, text), {0}},
    .row_size = sizeof(struct string_row),
    .first_id = 1,
    .append_only = true,
    .count = profile_string_count,
    .get = get_string,
    .add = add_string,
};

static void get_frame(const struct profile *profile, uint32_t id, void *row)
{
    *(struct frame *)row = *profile_frame(profile, id);
}

static uint32_t add_frame(struct profile *profile, const void *row)
{
    return ((const struct frame *)row)->function ? profile_intern_frame(profile, row) : NO_ROW;
}

static const struct stored_column frame_columns[] = {
    ID_COLUMN(struct frame, function, strings_relation),
    ID_COLUMN(struct frame, file, strings_relation),
    ID_COLUMN(struct frame, module, strings_relation),
    UNSIGNED_COLUMN(struct frame, line),
    UNSIGNED_COLUMN(struct frame, function_line),
    UNSIGNED_COLUMN(struct frame, pragma_line),
    UNSIGNED_COLUMN(struct frame, address),
    ENUM_COLUMN(struct frame, kind, FRAME_KIND_COUNT),
    ENUM_COLUMN(struct frame, construct, CONSTRUCT_KIND_COUNT),
    ENUM_COLUMN(struct frame, schedule, SCHEDULE_COUNT),
    UNSIGNED_COLUMN(struct frame, chunk),
    ENUM_COLUMN(struct frame, origin, ORIGIN_KERNEL + 1),
    BOOL_COLUMN(struct frame, inlined),
    BOOL_COLUMN(struct frame, hidden),
    BOOL_COLUMN(struct frame, is_python),
    BOOL_COLUMN(struct frame, is_installed),
    {0},
};

const struct relation frames_relation = {
    .name = "frames",
    .columns = frame_columns,
    .row_size = sizeof(struct frame),
    .first_id = 1,
    .append_only = true,
    .count = profile_frame_count,
    .get = get_frame,
    .add = add_frame,
};

static void get_stack(const struct profile *profile, uint32_t id, void *row)
{
    *(struct stack *)row = *profile_stack(profile, id);
}

static uint32_t add_stack(struct profile *profile, const void *row)
{
    const struct stack *stack = row;

    return stack->frame ? profile_intern_stack(profile, stack->parent, stack->frame) : NO_ROW;
}

static const struct stored_column stack_columns[] = {
    ID_COLUMN(struct stack, parent, stacks_relation),
    ID_COLUMN(struct stack, frame, frames_relation),
    {0},
};

const struct relation stacks_relation = {
    .name = "stacks",
    .columns = stack_columns,
    .row_size = sizeof(struct stack),
    .first_id = 1,
    .append_only = true,
    .count = profile_stack_count,
    .get = get_stack,
    .add = add_stack,
};
