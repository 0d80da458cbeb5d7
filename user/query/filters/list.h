/* Lists on the command line, as people type or paste them: "0, 1", "0 1", "[0; 1]", "0-3,8". */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct list_entry {
    char *text;
    bool is_numbers; /* from first to last */
    int64_t first;
    int64_t last;
};

/*
 * Returns an array of struct list_entry, which may be empty; NULL for NULL. Commas, semicolons and
 * newlines separate entries. Spaces separate numbers, but may be part of a name.
 */
GArray *list_parse(const char *text);

static inline const struct list_entry *list_entry(const GArray *list, guint index)
{
    return &g_array_index(list, struct list_entry, index);
}

static inline bool list_entry_has(const struct list_entry *entry, int64_t number)
{
    return entry->is_numbers && entry->first <= number && number <= entry->last;
}
