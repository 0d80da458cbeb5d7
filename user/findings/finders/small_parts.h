/* Losses in regions or constructs, of which the small ones share one finding. */
#pragma once

#include "findings/proposal.h"

/* What happens at the proposal's heaviest place, and what to try. It may change the proposal. */
typedef char *part_describer(const struct finder *finder, struct proposal *proposal);

/* proposals are as propose_each() gives them. noun is the plural for their groups. */
void submit_parts(struct finder *finder, const GPtrArray *proposals, const char *noun,
                  part_describer *describe);
