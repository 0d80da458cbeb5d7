#pragma once

#include "experiment/scale/scaling.h"
#include "print/terminal.h"

/* What has less than this part of the largest team's wall time is left out of the text and page. */
#define SHOWN_SHARE 0.01

void scaling_print(const struct terminal *terminal, const struct scaling *scaling);

/* A new reference. */
json_t *scaling_json(const struct scaling *scaling);

/* One page, with no script. */
void scaling_write_html(const struct scaling *scaling, FILE *out);

/* A new array of the kinds of cause that matter to some team, the largest team's worst first. */
GPtrArray *scaling_shown_causes(const struct scaling *scaling);

/* As a share of the team's wall time. */
double scaling_cause_share(const struct scaled_team *team, const char *kind);
