#include "query/filters/list.h"

#include <string.h>

#define RANGE "(\\d+)(?:\\s*(?:-|\\.\\.)\\s*(\\d+))?"
#define SPACES " \t"

static bool parse_number(const GMatchInfo *match, int group, int64_t *number)
{
    g_autofree char *digits = g_match_info_fetch(match, group);

    return digits && g_ascii_string_to_signed(digits, 10, 0, G_MAXINT32, number, NULL);
}

static void add_numbers(GArray *list, const GRegex *range, const char *text)
{
    g_autoptr(GMatchInfo) match = NULL;

    for (g_regex_match(range, text, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        struct list_entry entry = {.text = g_match_info_fetch(match, 0)};
        int last_group = g_match_info_get_match_count(match) - 1;

        entry.is_numbers = parse_number(match, 1, &entry.first) &&
                           parse_number(match, last_group, &entry.last) &&
                           entry.first <= entry.last;
        g_array_append_val(list, entry);
    }
}

static bool has_only_numbers(const GRegex *range, const char *text)
{
    g_autofree char *rest = g_regex_replace_literal(range, text, -1, 0, "", 0, NULL);

    return rest && !rest[strspn(rest, SPACES)];
}

static char *without_brackets(const char *text)
{
    char *copy = g_strstrip(g_strdup(text));
    size_t length = strlen(copy);

    if (length > 1 && strchr("[{(", copy[0]) && strchr("]})", copy[length - 1]))
        copy[0] = copy[length - 1] = ' ';
    return copy;
}

static void clear_entry(void *entry)
{
    g_free(((struct list_entry *)entry)->text);
}

GArray *list_parse(const char *text)
{
    if (!text)
        return NULL;

    g_autoptr(GRegex) range = g_regex_new(RANGE, G_REGEX_RAW, 0, NULL);
    g_autofree char *inside = without_brackets(text);
    g_auto(GStrv) parts = g_strsplit_set(inside, ",;\n", -1);
    GArray *list = g_array_new(FALSE, FALSE, sizeof(struct list_entry));

    g_array_set_clear_func(list, clear_entry);
    for (char **part = parts; *part; part++) {
        if (has_only_numbers(range, g_strstrip(*part)))
            add_numbers(list, range, *part);
        else
            g_array_append_vals(list, &(struct list_entry){.text = g_strdup(*part)}, 1);
    }
    return list;
}
