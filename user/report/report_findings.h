/* The ledger, the findings and the projection, in the text report and in its JSON. */
#pragma once

#include "findings/findings.h"
#include "report/report_sections.h"

void report_print_findings(const struct report_page *page, const struct findings *findings);
void report_add_findings(json_t *report, const struct findings *findings,
                         const struct profile *profile);

/* The findings alone. The JSON is a new reference. */
void report_print_finding_list(const struct report_page *page, const struct findings *findings);
json_t *report_finding_list_json(const struct profile *profile, const GArray *findings);

/* A run that is stuck, or a region of one, has no wall time to project. */
bool report_can_project(const struct summary *summary);
