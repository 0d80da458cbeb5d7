/* The hot functions' machine code. */
#include "profile/hot_code.h"
#include "store/relations/relation.h"

static uint32_t add_checked_part(struct profile *profile, const void *row)
{
    const struct code_part *part = row;

    if (!part->bytes || g_bytes_get_size(part->bytes) > MAX_CODE_PART_SIZE ||
        part->address > INT64_MAX ||
        (part->entry_part && profile_code_part(profile, part->entry_part)->entry_part))
        return NO_ROW;
    return profile_add_code_part(profile, part);
}

static uint32_t add_checked_mark(struct profile *profile, const void *row)
{
    const struct code_mark *mark = row;

    if (!mark->part || !mark->stack ||
        mark->offset >= g_bytes_get_size(profile_code_part(profile, mark->part)->bytes))
        return NO_ROW;
    return profile_add_code_mark(profile, mark);
}

static uint32_t merge_source(struct profile *profile, const void *row)
{
    const struct code_source *source = row;
    GArray *sources = profile_code_sources(profile);

    for (guint i = 0; i < sources->len; i++) {
        struct code_source *known = &g_array_index(sources, struct code_source, i);

        if (known->file == source->file && known->checksum == source->checksum) {
            known->is_newer |= source->is_newer;
            return i;
        }
    }
    return g_array_append_vals(sources, source, 1)->len - 1;
}

static const struct stored_column part_columns[] = {
    ID_COLUMN(struct code_part, module, strings_relation),
    ID_COLUMN(struct code_part, entry_part, code_parts_relation),
    UNSIGNED_COLUMN(struct code_part, address),
    BYTES_COLUMN(struct code_part, bytes),
    {0},
};

const struct relation code_parts_relation = {
    .name = "code_parts",
    .columns = part_columns,
    .row_size = sizeof(struct code_part),
    .first_id = 1,
    .append_only = true,
    ROWS_IN(code_parts),
    .add = add_checked_part,
};

static const struct stored_column mark_columns[] = {
    ID_COLUMN(struct code_mark, part, code_parts_relation),
    UNSIGNED_COLUMN(struct code_mark, offset),
    ID_COLUMN(struct code_mark, stack, stacks_relation),
    ID_COLUMN(struct code_mark, reference, strings_relation),
    UNSIGNED_COLUMN(struct code_mark, work_ns),
    {0},
};

const struct relation code_marks_relation = {
    .name = "code_marks",
    .columns = mark_columns,
    .row_size = sizeof(struct code_mark),
    ROWS_IN(code_marks),
    .add = add_checked_mark,
};

static const struct stored_column source_columns[] = {
    ID_COLUMN(struct code_source, file, strings_relation),
    ID_COLUMN(struct code_source, checksum, strings_relation),
    BOOL_COLUMN(struct code_source, is_newer),
    {0},
};

const struct relation code_sources_relation = {
    .name = "code_sources",
    .columns = source_columns,
    .row_size = sizeof(struct code_source),
    ROWS_IN(code_sources),
    .merge = merge_source,
};
