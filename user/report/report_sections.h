/* The sections of the text report that list things. Each prints nothing if it has nothing. */
#pragma once

#include "report/report.h"

/* What has less than this part of the thread time is shown only with --all. */
#define NEGLIGIBLE_SHARE 0.002

struct report_page {
    const struct terminal *terminal;
    const struct summary *summary;
    struct visible_stacks *visible;
    bool all_rows;
};

/* How many of count rows to show, where usual would do. One more is better than "and 1 more". */
guint report_rows_shown(const struct report_page *page, guint count, guint usual);

/* Says how many rows were left out, if any. */
void report_print_rest(const struct report_page *page, guint count, guint shown);

void report_print_regions(const struct report_page *page);
void report_print_constructs(const struct report_page *page);
void report_print_functions(const struct report_page *page);
void report_print_event(const struct report_page *page);
void report_print_ranks(const struct report_page *page);
void report_print_processes(const struct report_page *page);
void report_print_threads(const struct report_page *page);
