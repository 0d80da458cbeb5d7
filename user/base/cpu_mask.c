#include "base/cpu_mask.h"

#include <glib.h>
#include <stdlib.h>

struct cpu_mask cpu_mask_parse(const char *list)
{
    struct cpu_mask mask = {0};

    while (g_ascii_isdigit(*list)) {
        char *end;
        unsigned long first = strtoul(list, &end, 10);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 10) : first;

        for (unsigned long cpu = first; cpu <= last && cpu < CPU_MASK_CAPACITY; cpu++)
            cpu_mask_add(&mask, cpu);
        list = end + (*end == ',');
    }
    return mask;
}
