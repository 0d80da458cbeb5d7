/* What a reader should know before trusting the figures. */
#pragma once

#include "query/summary.h"

/* A new array of sentences, which it frees: the recording's own notes, and what the totals show. */
GPtrArray *caveats_new(const struct summary *summary);
