/* Work that takes longer, summed over the threads, in a large team than in a small one. */
#pragma once

#include "experiment/scale/scaling.h"

/* findings are those of the large team's typical run. Replaces their bounds on sharing. */
void find_inflation(struct findings *findings, const struct scaled_team *small,
                    const struct scaled_team *large, GPtrArray *notes);
