/* Bars of time by state. Each state has a letter as well as a colour. */
#pragma once

#include "print/terminal.h"
#include "top/window.h"

char state_letter(enum state state);
void print_state_bar(const struct terminal *terminal, const struct states *states, int width);

/* struct thread_summary: the live threads, or else the last ones, by process and thread number. */
GArray *threads_to_show(const struct window *window);

/* A line for each thread if they fit in max_lines, and else a grid. */
void print_threads(const struct terminal *terminal, const struct window *window, int max_lines);
