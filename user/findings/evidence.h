/* The samples that findings are about. */
#pragma once

#include "findings/findings.h"

#define MOST_EVIDENCE_SETS 31

struct evidence_sets {
    uint32_t *by_context; /* a bit for each finding, in the order of the list */
    uint32_t of_blame;    /* the findings whose samples are blame, and not thread time */
};

/* For findings->list, or for the candidates if that is empty. Free by_context with g_free. */
struct evidence_sets evidence_find(const struct findings *findings, const struct profile *profile);
