/* The lines at the top: the process, its efficiency, its time by state, and what to fix first. */
#pragma once

#include "print/terminal.h"
#include "top/window.h"

/* status is a word such as "paused", or NULL. */
void print_overview(const struct terminal *terminal, const struct window *window,
                    const char *status);
