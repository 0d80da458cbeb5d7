#include "experiment/timings.h"

#include <math.h>

#define SIGMAS_FOR_95_PERCENT 1.96

static int ascending(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) -
           (*(const double *)left < *(const double *)right);
}

static GArray *sorted_copy(const GArray *timings)
{
    GArray *sorted = g_array_copy((GArray *)timings);

    g_array_sort(sorted, ascending);
    return sorted;
}

double timings_median(const GArray *timings)
{
    g_autoptr(GArray) sorted = sorted_copy(timings);

    return (g_array_index(sorted, double, (sorted->len - 1) / 2) +
            g_array_index(sorted, double, sorted->len / 2)) /
           2;
}

double timings_error(const GArray *timings)
{
    g_autoptr(GArray) sorted = sorted_copy(timings);

    return sorted->len < 2 ? NAN
                           : (g_array_index(sorted, double, sorted->len - 1) -
                              g_array_index(sorted, double, 0)) /
                                 2;
}

struct difference timings_gain(const GArray *before, const GArray *after)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(double));

    for (guint i = 0; i < before->len * after->len; i++) {
        double gain_ns = g_array_index(before, double, i / after->len) -
                         g_array_index(after, double, i % after->len);

        g_array_append_val(pairs, gain_ns);
    }
    g_array_sort(pairs, ascending);

    /* How many pairs chance alone can put on either side, by the normal approximation. */
    double sigma = sqrt(pairs->len * (before->len + after->len + 1) / 12.0);
    double outliers = floor(pairs->len / 2.0 - SIGMAS_FOR_95_PERCENT * sigma - 0.5);
    if (outliers < 0)
        return (struct difference){timings_median(pairs), -INFINITY, INFINITY};
    return (struct difference){timings_median(pairs), g_array_index(pairs, double, (guint)outliers),
                               g_array_index(pairs, double, pairs->len - 1 - (guint)outliers)};
}
