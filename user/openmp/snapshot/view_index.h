/* Finds a snapshot's threads by their ids, at a cost that does not grow with their number. */
#pragma once

#include "openmp/snapshot/snapshot.h"

enum view_key {
    BY_SERIAL,
    BY_TID, /* in the thread's own namespace */
    BY_THREAD_POINTER,
    BY_BEING_MAIN, /* 1 for the main thread */
    VIEW_KEY_COUNT,
};

/* Starts as all zeros. */
struct view_index {
    struct thread_view *views;
    size_t count;
    struct thread_view *last_found;
    GHashTable *tables[VIEW_KEY_COUNT];
    bool is_filled[VIEW_KEY_COUNT];
};

void view_index_reset(struct view_index *index, struct thread_view *views, size_t count);
void view_index_clear(struct view_index *index);

/* NULL if no thread has that value, or it is 0. */
struct thread_view *view_index_find(struct view_index *index, enum view_key key, uint64_t value);
