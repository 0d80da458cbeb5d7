/* The run's conditions, in the report's text, its JSON and the HTML page. */
#pragma once

#include "report/report_sections.h"

void report_print_conditions(const struct report_page *page);

/* The lines of that text, as a new array of [title, text]. */
json_t *report_condition_lines(const struct summary *summary);

/* These add keys to the report, and to its rows. */
void report_add_hosts(json_t *report, const struct summary *summary);
void report_add_process_conditions(json_t *row, const struct profile *profile,
                                   const struct process *process);
void report_add_thread_conditions(json_t *row, const struct profile *profile,
                                  const struct thread *thread);
