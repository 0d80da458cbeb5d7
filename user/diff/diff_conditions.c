#include "diff/diff_conditions.h"

#include <math.h>

#include "base/format.h"
#include "print/sheet.h"
#include "query/conditions.h"

/* Measured conditions never repeat exactly. These are guesses at what can move a run's time. */
#define THROTTLED_CHANGE 0.2
#define STOLEN_CHANGE 0.05
#define MIGRATIONS_FACTOR 4
#define MIGRATIONS_CHANGE 100

/* Takes both values. */
static void add_change(json_t *changes, const char *kind, const char *name, json_t *old,
                       json_t *new)
{
    json_array_append_new(
        changes, json_pack("{ss ss so? so?}", "kind", kind, "name", name, "old", old, "new", new));
}

static void compare_settings(json_t *changes, GTree *old, GTree *new)
{
    for (GTreeNode *node = g_tree_node_first(old); node; node = g_tree_node_next(node)) {
        const char *value = g_tree_lookup(new, g_tree_node_key(node));

        if (g_strcmp0(g_tree_node_value(node), value) != 0)
            add_change(changes, "setting", g_tree_node_key(node),
                       json_string(g_tree_node_value(node)), json_string(value));
    }
    for (GTreeNode *node = g_tree_node_first(new); node; node = g_tree_node_next(node)) {
        if (!g_tree_lookup(old, g_tree_node_key(node)))
            add_change(changes, "setting", g_tree_node_key(node), NULL,
                       json_string(g_tree_node_value(node)));
    }
}

static void compare_texts(json_t *changes, const char *kind, const char *name, const char *old,
                          const char *new)
{
    if (old && new && !g_str_equal(old, new))
        add_change(changes, kind, name, json_string(old), json_string(new));
}

static void compare_shares(json_t *changes, const char *kind, const char *name, double old,
                           double new, double least_change)
{
    if (fabs(new - old) >= least_change)
        add_change(changes, kind, name, json_real(old), json_real(new));
}

static void compare_migrations(json_t *changes, int64_t old, int64_t new)
{
    int64_t fewer = MIN(old, new);

    if (fewer != UNKNOWN && MAX(old, new) >= MIGRATIONS_FACTOR * fewer + MIGRATIONS_CHANGE)
        add_change(changes, "migrations", "migrations", json_integer(old), json_integer(new));
}

json_t *diff_conditions_json(const struct diff *diff)
{
    g_autoptr(Conditions) old = conditions_new(diff->old.summary);
    g_autoptr(Conditions) new = conditions_new(diff->new.summary);
    json_t *changes = json_array();

    if (old->settings && new->settings)
        compare_settings(changes, old->settings, new->settings);
    compare_texts(changes, "machine", "machine", old->machine, new->machine);
    compare_texts(changes, "allowed_cpus", "allowed CPUs", old->allowed_cpus, new->allowed_cpus);
    compare_migrations(changes, old->migrations, new->migrations);
    compare_texts(changes, "quota", "CPU quota", old->quota, new->quota);
    compare_shares(changes, "throttled", "throttled periods", conditions_throttled_share(old),
                   conditions_throttled_share(new), THROTTLED_CHANGE);
    compare_shares(changes, "steal", "steal time", conditions_stolen_share(old),
                   conditions_stolen_share(new), STOLEN_CHANGE);
    return changes;
}

static void add_cell(struct sheet *sheet, const json_t *value)
{
    if (json_is_real(value))
        sheet_percent(sheet, json_real_value(value), 1);
    else if (json_is_integer(value))
        sheet_cell(sheet, "%s", format_count(json_integer_value(value)).text);
    else
        sheet_cell(sheet, "%s", json_string_value(value) ?: "(unset)");
}

void diff_print_conditions(const struct terminal *terminal, const struct diff *diff)
{
    json_auto_t *changes = diff_conditions_json(diff);
    g_autoptr(Sheet) sheet = sheet_new();

    if (!json_array_size(changes))
        return;
    sheet_column(sheet, COLUMN_TEXT, "condition");
    sheet_column(sheet, COLUMN_TEXT, "old");
    sheet_column(sheet, COLUMN_TEXT, "new");
    for (size_t i = 0; i < json_array_size(changes); i++) {
        const json_t *change = json_array_get(changes, i);

        add_cell(sheet, json_object_get(change, "name"));
        add_cell(sheet, json_object_get(change, "old"));
        add_cell(sheet, json_object_get(change, "new"));
    }
    terminal_heading(terminal, "Conditions that changed");
    sheet_print(sheet, terminal);
}
