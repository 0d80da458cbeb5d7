#include "findings/activity/atomics.h"

#include "binary/architecture.h"
#include "binary/code/code.h"
#include "profile/hot_code.h"
#include "profile/place.h"

static int by_part_and_offset(const void *left, const void *right)
{
    const struct code_mark *a = left, *b = right;

    return (a->part > b->part) - (a->part < b->part)
               ?: (a->offset > b->offset) - (a->offset < b->offset);
}

/* An interrupt waits for the running instruction, so its time shows on the next one. */
static bool follows_atomic(const struct code *code, uint32_t offset)
{
    uint32_t index;

    return code_find(code, code->range.start + offset, &index) && index &&
           code_instruction(code, index - 1)->is_atomic;
}

static struct atomic_line *line_of(GHashTable *lines, uint32_t frame)
{
    if (!g_hash_table_contains(lines, GUINT_TO_POINTER(frame)))
        g_hash_table_insert(lines, GUINT_TO_POINTER(frame), g_new0(struct atomic_line, 1));
    return g_hash_table_lookup(lines, GUINT_TO_POINTER(frame));
}

static void add_part(const struct profile *profile, GHashTable *lines,
                     const struct code_mark *marks, guint count)
{
    const struct code_part *part = profile_code_part(profile, marks->part);
    size_t size;
    const uint8_t *bytes = g_bytes_get_data(part->bytes, &size);
    struct code *code = code_decode(bytes, size, part->address);

    for (guint i = 0; i < count; i++) {
        if (!marks[i].work_ns)
            continue;

        struct atomic_line *line = line_of(lines, profile_stack(profile, marks[i].stack)->frame);
        line->work_ns += marks[i].work_ns;
        if (!i || !follows_atomic(code, marks[i].offset))
            continue;
        line->atomic_ns += marks[i].work_ns;
        line->place = profile_stack(profile, place_user_stack(profile, marks[i - 1].stack))->frame;
    }
    code_free(code);
}

static gboolean has_no_atomic(G_GNUC_UNUSED void *frame, void *line, G_GNUC_UNUSED void *data)
{
    return !((struct atomic_line *)line)->atomic_ns;
}

GHashTable *atomic_lines(const struct profile *profile)
{
    GHashTable *lines = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    g_autoptr(GArray) sorted = g_array_copy(profile_code_marks(profile));
    const struct code_mark *marks = (const void *)sorted->data;

    if (!g_str_equal(profile_architecture(profile), native_architecture))
        return lines;
    g_array_sort(sorted, by_part_and_offset);
    for (guint first = 0, end = 1; first < sorted->len; end++) {
        if (end < sorted->len && marks[end].part == marks[first].part)
            continue;
        add_part(profile, lines, marks + first, end - first);
        first = end;
    }
    g_hash_table_foreach_remove(lines, has_no_atomic, NULL);
    return lines;
}
