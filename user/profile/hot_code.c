#include "profile/hot_code.h"

#include "base/intern.h"
#include "store/relations/relation.h"

struct part_key {
    uint32_t module;
    uint32_t entry_part;
    uint64_t address;
    uint8_t digest[16];
};

/* Interning gives the dense ids that the relation's rows have. */
static struct intern_table *index_of(const struct profile *profile, const struct relation *relation,
                                     size_t key_size)
{
    struct intern_table *index = profile_attachment(profile, relation->columns);

    if (!index) {
        index = intern_table_new(key_size);
        profile_attach(profile, relation->columns, index, (GDestroyNotify)intern_table_free);
    }
    return index;
}

uint32_t profile_add_code_part(struct profile *profile, const struct code_part *part)
{
    GArray *parts = stored_rows(&code_parts_relation, profile);
    struct part_key key = {part->module, part->entry_part, part->address, {0}};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(part->bytes, &size);

    g_checksum_update(checksum, bytes, (gssize)size);
    g_checksum_get_digest(checksum, key.digest, &(gsize){sizeof(key.digest)});
    uint32_t id = intern(index_of(profile, &code_parts_relation, sizeof(key)), &key);
    if (id > parts->len) {
        g_bytes_ref(part->bytes);
        g_array_append_vals(parts, part, 1);
    }
    return id;
}

const struct code_part *profile_code_part(const struct profile *profile, uint32_t id)
{
    return &g_array_index(stored_rows(&code_parts_relation, profile), struct code_part, id - 1);
}

uint32_t profile_code_part_count(const struct profile *profile)
{
    return stored_rows(&code_parts_relation, profile)->len + 1;
}

GArray *profile_code_marks(const struct profile *profile)
{
    return stored_rows(&code_marks_relation, profile);
}

uint32_t profile_add_code_mark(struct profile *profile, const struct code_mark *mark)
{
    GArray *marks = profile_code_marks(profile);
    uint32_t key[] = {mark->part, mark->offset};
    uint32_t index = intern(index_of(profile, &code_marks_relation, sizeof(key)), key) - 1;

    if (index == marks->len)
        g_array_append_vals(marks, mark, 1);
    else
        g_array_index(marks, struct code_mark, index).work_ns += mark->work_ns;
    return index;
}

GArray *profile_code_sources(const struct profile *profile)
{
    return stored_rows(&code_sources_relation, profile);
}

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
    .merge = merge_source,
};
