/* The view of one job: what it shows of a window, and what the keys do. */
#pragma once

#include "top/page.h"
#include "top/window.h"

struct dashboard;

struct dashboard *dashboard_new(void);
void dashboard_free(struct dashboard *dashboard);

/* window is NULL before the first tick. While paused, the dashboard shows its own copy instead. */
void dashboard_print(struct dashboard *dashboard, struct page *page, const struct window *window,
                     bool exited);

/* Returns false if the key asks to quit. */
bool dashboard_press(struct dashboard *dashboard, gunichar key, const struct window *window);

/* Everything at once, for a log. */
void dashboard_print_all(const struct terminal *terminal, const struct window *window, bool exited);
