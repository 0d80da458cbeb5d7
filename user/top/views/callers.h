/* Drilling down from a tab's row, one caller at a time. */
#pragma once

#include "top/views/tabs.h"

/*
 * path holds uint32_t keys: the tab's row, and then the frames picked so far. Lists the frames that
 * come next on the way to the root. Under a lock the first are its holders' places, and under a
 * thread its own. The key 0 stands for the root.
 */
struct listing *callers_listing(const struct window *window, enum tab tab, const GArray *path);

/* Such as "Callers of dot < solve a.c:12". Free with g_free. */
char *callers_title(const struct window *window, enum tab tab, const GArray *path);
