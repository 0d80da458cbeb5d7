#include "profile/hot_code.h"

#include "base/intern.h"

struct part_key {
    uint32_t module;
    uint32_t entry_part;
    uint64_t address;
    uint8_t digest[16];
};

/* The id of an equal row, or else the next one. */
static uint32_t id_of(struct intern_table **ids, const void *key, size_t key_size)
{
    if (!*ids)
        *ids = intern_table_new(key_size);
    return intern(*ids, key);
}

uint32_t profile_add_code_part(struct profile *profile, const struct code_part *part)
{
    GArray *parts = profile->code_parts;
    struct part_key key = {part->module, part->entry_part, part->address, {0}};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(part->bytes, &size);

    g_checksum_update(checksum, bytes, (gssize)size);
    g_checksum_get_digest(checksum, key.digest, &(gsize){sizeof(key.digest)});
    uint32_t id = id_of(&profile->code_part_ids, &key, sizeof(key));
    if (id > parts->len) {
        g_bytes_ref(part->bytes);
        g_array_append_vals(parts, part, 1);
    }
    return id;
}

const struct code_part *profile_code_part(const struct profile *profile, uint32_t id)
{
    return &g_array_index(profile->code_parts, struct code_part, id - 1);
}

uint32_t profile_code_part_count(const struct profile *profile)
{
    return profile->code_parts->len + 1;
}

GArray *profile_code_marks(const struct profile *profile)
{
    return profile->code_marks;
}

uint32_t profile_add_code_mark(struct profile *profile, const struct code_mark *mark)
{
    GArray *marks = profile_code_marks(profile);
    uint32_t key[] = {mark->part, mark->offset};
    uint32_t index = id_of(&profile->code_mark_ids, key, sizeof(key)) - 1;

    if (index == marks->len)
        g_array_append_vals(marks, mark, 1);
    else
        g_array_index(marks, struct code_mark, index).work_ns += mark->work_ns;
    return index;
}

GArray *profile_code_sources(const struct profile *profile)
{
    return profile->code_sources;
}
