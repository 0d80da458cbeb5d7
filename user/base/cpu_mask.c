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

char *cpu_mask_text(const struct cpu_mask *mask)
{
    GString *list = g_string_new(NULL);

    for (unsigned cpu = 0, left = cpu_mask_count(mask); left; cpu++) {
        if (!cpu_mask_has(mask, cpu))
            continue;
        if (!cpu || !cpu_mask_has(mask, cpu - 1))
            g_string_append_printf(list, "%s%u", list->len ? "," : "", cpu);
        else if (!cpu_mask_has(mask, cpu + 1))
            g_string_append_printf(list, "-%u", cpu);
        left--;
    }
    return g_string_free(list, FALSE);
}
