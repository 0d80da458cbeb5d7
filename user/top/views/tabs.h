/* What each tab lists, and who is behind each of its rows. */
#pragma once

#include "top/views/listing.h"
#include "top/window.h"

enum tab {
    TAB_REGIONS,
    TAB_FUNCTIONS,
    TAB_BLAME,
    TAB_LOCKS,
    TAB_THREADS,
    TAB_CONSTRUCTS,
    TAB_COUNT,
};

const char *tab_name(enum tab tab);

/* A row's key is a frame, a lock or a thread. */
struct listing *tab_listing(const struct window *window, enum tab tab);

/* The name of the row with that key. Free with g_free. */
char *tab_row_name(const struct window *window, enum tab tab, uint32_t key);
