#include "store/relations/relation.h"

#include <string.h>

static GArray *stored_rows(const struct relation *relation, const struct profile *profile)
{
    return G_STRUCT_MEMBER(GArray *, profile, relation->rows_offset);
}

uint32_t stored_count(const struct relation *relation, const struct profile *profile)
{
    return relation->count ? relation->count(profile)
                           : relation->first_id + stored_rows(relation, profile)->len;
}

void stored_get(const struct relation *relation, const struct profile *profile, uint32_t id,
                void *row)
{
    if (relation->get)
        relation->get(profile, id, row);
    else
        memcpy(row,
               stored_rows(relation, profile)->data +
                   (id - relation->first_id) * relation->row_size,
               relation->row_size);
}

uint32_t stored_add(const struct relation *relation, struct profile *profile, const void *row)
{
    if (relation->add)
        return relation->add(profile, row);
    g_array_append_vals(stored_rows(relation, profile), row, 1);
    return stored_count(relation, profile) - 1;
}

void stored_release_row(const struct relation *relation, void *row)
{
    for (const struct stored_column *column = relation->columns; column->name; column++) {
        if (column->type == STORED_BYTES)
            g_clear_pointer(column_bytes(column, row), g_bytes_unref);
    }
}

int64_t column_get_integer(const struct stored_column *column, const void *row)
{
    const void *member = (const char *)row + column->offset;
    bool is_signed = column->type == STORED_SIGNED;

    switch (column->size) {
    case sizeof(uint8_t):
        return is_signed ? *(const int8_t *)member : (int64_t)(*(const uint8_t *)member);
    case sizeof(uint16_t):
        return is_signed ? *(const int16_t *)member : (int64_t)(*(const uint16_t *)member);
    case sizeof(uint32_t):
        return is_signed ? *(const int32_t *)member : (int64_t)(*(const uint32_t *)member);
    default:
        return *(const int64_t *)member;
    }
}

bool column_set_integer(const struct stored_column *column, void *row, int64_t value)
{
    void *member = (char *)row + column->offset;

    if (column->limit && (uint64_t)value >= column->limit)
        return false;
    switch (column->size) {
    case sizeof(uint8_t):
        *(uint8_t *)member = value;
        break;
    case sizeof(uint16_t):
        *(uint16_t *)member = value;
        break;
    case sizeof(uint32_t):
        *(uint32_t *)member = value;
        break;
    default:
        *(int64_t *)member = value;
    }
    return column_get_integer(column, row) == value;
}
