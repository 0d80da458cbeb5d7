#include "query/source/culprit_lines.h"

#include "profile/place.h"
#include "query/source/skid.h"

/* Only within a function, so that each keeps the share that it has in every other list. */
static GArray *moved_to_causes(struct profile *profile, const struct tally *by_line)
{
    g_autoptr(GArray) sampled = tally_sorted(by_line);
    g_autoptr(Tally) causes = tally_new();

    for (guint i = 0; i < sampled->len; i++) {
        struct share line = g_array_index(sampled, struct share, i);
        const GArray *skids = skids_from(profile, line.id);
        uint64_t left_ns = line.amount;

        for (guint at = 0; skids && at < skids->len; at++) {
            const struct skid *skid = &g_array_index(skids, struct skid, at);
            uint64_t moved_ns = MIN((uint64_t)(skid->part * (double)line.amount), left_ns);

            if (profile_function_of(profile, skid->to) != profile_function_of(profile, line.id))
                continue;
            tally_add(causes, skid->to, moved_ns);
            left_ns -= moved_ns;
        }
        tally_add(causes, line.id, left_ns);
    }
    return tally_sorted(causes);
}

GArray *culprit_lines(struct profile *profile, const struct tally *by_line)
{
    g_autoptr(GArray) lines = moved_to_causes(profile, by_line);
    g_autoptr(GHashTable) main_lines = g_hash_table_new(NULL, NULL);
    g_autoptr(Tally) functions = tally_new();

    for (guint i = 0; i < lines->len; i++) {
        const struct share *line = &g_array_index(lines, struct share, i);
        void *function = GUINT_TO_POINTER(profile_function_of(profile, line->id));

        if (!g_hash_table_contains(main_lines, function))
            g_hash_table_insert(main_lines, function, GUINT_TO_POINTER(line->id));
        tally_add(functions, GPOINTER_TO_UINT(g_hash_table_lookup(main_lines, function)),
                  line->amount);
    }
    return tally_sorted(functions);
}

char *culprit_line_text(const struct profile *profile, uint32_t frame)
{
    uint32_t line = profile_frame(profile, frame)->line;
    const char *function = place_function(profile, frame);

    return line ? g_strdup_printf("%s:%u", function, line) : g_strdup(function);
}
