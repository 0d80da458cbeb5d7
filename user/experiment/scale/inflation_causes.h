#pragma once

#include "query/summary.h"

/*
 * Sentences on why a construct's work grew by the factor inflation, while its team grew by the
 * factor growth, and on what to try. Free with g_free.
 */
char *inflation_cause(const struct summary *summary, uint32_t construct, double inflation,
                      double growth);
