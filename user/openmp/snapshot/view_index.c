#include "openmp/snapshot/view_index.h"

void view_index_reset(struct view_index *index, struct thread_view *views, size_t count)
{
    index->last_found = index->views = views;
    index->count = count;
    memset(index->is_filled, 0, sizeof(index->is_filled));
}

void view_index_clear(struct view_index *index)
{
    for (size_t key = 0; key < VIEW_KEY_COUNT; key++)
        g_clear_pointer(&index->tables[key], g_hash_table_unref);
}

static uint64_t value_of(const struct thread_view *view, enum view_key key)
{
    switch (key) {
    case BY_SERIAL:
        return view->memory->serial;
    case BY_TID:
        return view->memory->own_tid;
    case BY_THREAD_POINTER:
        return view->thread_pointer;
    default:
        return view->memory->is_main;
    }
}

static void fill(struct view_index *index, enum view_key key)
{
    GHashTable *table = index->tables[key] = index->tables[key] ?: g_hash_table_new(NULL, NULL);

    g_hash_table_remove_all(table);
    for (size_t i = index->count; i-- > 0;)
        g_hash_table_insert(table, GSIZE_TO_POINTER(value_of(&index->views[i], key)),
                            &index->views[i]);
    index->is_filled[key] = true;
}

/* Most snapshots ask only for their first thread, which opens the regions, and fill no table. */
struct thread_view *view_index_find(struct view_index *index, enum view_key key, uint64_t value)
{
    if (!value || !index->count)
        return NULL;
    if (value_of(index->last_found, key) == value)
        return index->last_found;
    if (!index->is_filled[key])
        fill(index, key);

    struct thread_view *view = g_hash_table_lookup(index->tables[key], GSIZE_TO_POINTER(value));
    index->last_found = view ?: index->last_found;
    return view;
}
