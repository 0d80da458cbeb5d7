/* Statistics of a few wall times, in arrays of double, that one disturbed run does not move. */
#pragma once

#include <glib.h>

/* The array must not be empty. */
double timings_median(const GArray *timings);

/* Half the distance from the fastest to the slowest; NAN for fewer than two. */
double timings_error(const GArray *timings);

struct difference {
    double ns;
    /* At 95% confidence. They are infinite if there are too few runs for that. */
    double low_ns;
    double high_ns;
};

/* How much less the second take: Hodges and Lehmann's estimate, with Mann and Whitney's interval.
 */
struct difference timings_gain(const GArray *before, const GArray *after);
