#include "findings/ledger/run_settings.h"

#include <stdlib.h>
#include <string.h>

struct setting_rule {
    const char *name;
    const char *runtime; /* that reads it, or "" for all */
    const char *pattern; /* of the value */
};

const char *setting_value(GTree *settings, const char *name)
{
    return settings ? g_tree_lookup(settings, name) : NULL;
}

unsigned setting_thread_count(GTree *settings)
{
    long count = strtol(setting_value(settings, "OMP_NUM_THREADS") ?: "", NULL, 10);

    return CLAMP(count, 0, G_MAXINT);
}

static GPtrArray *names_matching(GTree *settings, const char *runtime,
                                 const struct setting_rule *rules)
{
    GPtrArray *names = g_ptr_array_new();

    for (; rules->name; rules++) {
        const char *value = setting_value(settings, rules->name);

        if (value && strstr(runtime ?: "", rules->runtime) &&
            g_regex_match_simple(rules->pattern, value, G_REGEX_CASELESS, 0))
            g_ptr_array_add(names, (char *)rules->name);
    }
    return names;
}

GPtrArray *settings_that_put_to_sleep(GTree *settings, const char *runtime)
{
    /* libgomp's default is 300,000 turns. Under 1,000 is less than a wake-up takes. */
    static const struct setting_rule rules[] = {
        {"OMP_WAIT_POLICY", "", "^\\s*passive\\s*$"},
        {"KMP_BLOCKTIME", "libomp", "^\\s*0+\\s*([mu]s)?\\s*$"},
        {"GOMP_SPINCOUNT", "libgomp", "^\\s*\\d{1,3}\\s*$"},
        {0},
    };

    return names_matching(settings, runtime, rules);
}

GPtrArray *settings_that_bind_together(GTree *settings, const char *runtime)
{
    static const struct setting_rule rules[] = {
        {"OMP_PLACES", "", "\\d"},          {"OMP_PROC_BIND", "", "master|primary"},
        {"GOMP_CPU_AFFINITY", "", "\\d"},   {"KMP_AFFINITY", "libomp", "compact|explicit"},
        {"KMP_HW_SUBSET", "libomp", "\\d"}, {0},
    };

    return names_matching(settings, runtime, rules);
}
