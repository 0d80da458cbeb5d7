/*
 * Describes one relation of the profile's file. Its schema, writing, reading, validation and
 * merging all follow from the descriptor. To add a relation, describe it and list it in
 * relations.c.
 *
 * Names and the meaning of values are the file format: add relations and columns, but change none.
 * A relation that an older file lacks is read as empty, and a column as zero.
 */
#pragma once

#include <stddef.h>

#include "profile/profile.h"

#define NO_ROW UINT32_MAX

struct relation;

enum stored_type {
    STORED_UNSIGNED,
    STORED_SIGNED,
    STORED_TEXT,  /* const char * */
    STORED_BYTES, /* GBytes *; NULL if empty */
};

struct stored_column {
    const char *name;
    enum stored_type type;
    size_t offset;
    size_t size;
    uint64_t limit;                /* unless 0, every value is below it */
    const struct relation *target; /* unless NULL, the value is a uint32_t id in this relation */
};

#define NAMED_COLUMN_FIELDS(title, row, member, kind)                 \
    .name = (title), .type = (kind), .offset = offsetof(row, member), \
    .size = sizeof(((row *)0)->member)
#define COLUMN_FIELDS(row, member, kind) NAMED_COLUMN_FIELDS(#member, row, member, kind)

/* clang-format off */
#define UNSIGNED_COLUMN(row, member) {COLUMN_FIELDS(row, member, STORED_UNSIGNED)}
#define SIGNED_COLUMN(row, member) {COLUMN_FIELDS(row, member, STORED_SIGNED)}
#define ENUM_COLUMN(row, member, count) {COLUMN_FIELDS(row, member, STORED_UNSIGNED), .limit = (count)}
#define BOOL_COLUMN(row, member) ENUM_COLUMN(row, member, 2)
#define ID_COLUMN(row, member, relation) {COLUMN_FIELDS(row, member, STORED_UNSIGNED), .target = &(relation)}
#define TEXT_COLUMN(row, member) {COLUMN_FIELDS(row, member, STORED_TEXT)}
#define BYTES_COLUMN(row, member) {.name = #member, .type = STORED_BYTES, .offset = offsetof(row, member)}
#define ENDING_COLUMNS(row) \
    {NAMED_COLUMN_FIELDS("ending_kind", row, ending.kind, STORED_UNSIGNED), .limit = ENDING_KIND_COUNT}, \
    {NAMED_COLUMN_FIELDS("ending_code", row, ending.code, STORED_UNSIGNED)}
/* clang-format on */

struct relation {
    const char *name;
    const struct stored_column *columns; /* ends with a zeroed one; "id" is implied */
    size_t row_size;
    uint32_t first_id; /* 1 if id 0 means "none" */
    bool append_only;  /* rows never change, so a commit looks at the new ones alone */

    /* The rows are in one of the profile's arrays, or else `count` and `get` find them. */
    size_t rows_offset;
    uint32_t (*count)(const struct profile *profile); /* one more than the highest id */
    void (*get)(const struct profile *profile, uint32_t id, void *row);

    /*
     * Takes in a row from a file or another profile, whose columns are valid already. Returns its
     * id, or NO_ROW to refuse it. The row is borrowed. By default it is appended to the array.
     */
    uint32_t (*add)(struct profile *profile, const void *row);

    /* Replaces `add` when profiles are merged. It may return the id of a row that it added to. */
    uint32_t (*merge)(struct profile *profile, const void *row);
};

#define ROWS_IN(member) .rows_offset = offsetof(struct profile, member)

/* Every relation but the two logs, each after those that it refers to. Ends with NULL. */
extern const struct relation *const relations[];

extern const struct relation strings_relation, frames_relation, stacks_relation, contexts_relation;
extern const struct relation processes_relation, threads_relation, region_calls_relation;
extern const struct relation recording_relation, origins_relation, notes_relation;
extern const struct relation locks_relation, deadlocks_relation;
extern const struct relation code_parts_relation, code_marks_relation, code_sources_relation;
extern const struct relation shared_accesses_relation;

/* These three follow the descriptor's functions, or the defaults. */
uint32_t stored_count(const struct relation *relation, const struct profile *profile);
void stored_get(const struct relation *relation, const struct profile *profile, uint32_t id,
                void *row);
uint32_t stored_add(const struct relation *relation, struct profile *profile, const void *row);

/* Drops the references that a row's STORED_BYTES members hold. */
void stored_release_row(const struct relation *relation, void *row);

int64_t column_get_integer(const struct stored_column *column, const void *row);

/* Returns false if the member cannot hold the value, or the value is past the column's limit. */
bool column_set_integer(const struct stored_column *column, void *row, int64_t value);

static inline bool column_is_integer(const struct stored_column *column)
{
    return column->type == STORED_UNSIGNED || column->type == STORED_SIGNED;
}

static inline const char **column_text(const struct stored_column *column, const void *row)
{
    return (const char **)((const char *)row + column->offset);
}

static inline GBytes **column_bytes(const struct stored_column *column, const void *row)
{
    return (GBytes **)((const char *)row + column->offset);
}
