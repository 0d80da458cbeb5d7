#include "diff/diff_conditions.h"
#include "diff/diff_output.h"
#include "print/sheet.h"
#include "profile/locks.h"
#include "profile/place.h"

#define MOST_ROWS 20
#define FEWEST_ROWS 5 /* topped up with changes that are not significant */

static const char *sign_of(const struct change *change)
{
    return change->new_ns > change->old_ns ? "+" : change->new_ns < change->old_ns ? "-" : "";
}

struct formatted format_change(const struct change *change)
{
    struct formatted result;

    g_snprintf(result.text, sizeof(result.text), "%s%s", sign_of(change),
               format_duration(change_size_ns(change)).text);
    return result;
}

struct formatted format_relative_change(const struct change *change)
{
    struct formatted result = {"new"};

    if (change->old_ns)
        g_snprintf(result.text, sizeof(result.text), "%s%s", sign_of(change),
                   format_percent((double)change_size_ns(change), (double)change->old_ns).text);
    return result;
}

static const char *verdict_text(const struct change *change)
{
    if (change->verdict == VERDICT_SIGNIFICANT)
        return change->new_ns > change->old_ns ? "more" : "less";
    return change->verdict == VERDICT_SMALL ? "small" : "within error";
}

static enum style style_of_change(const struct change *change)
{
    if (change->verdict != VERDICT_SIGNIFICANT)
        return STYLE_DIM;
    return change->new_ns > change->old_ns ? STYLE_RED : STYLE_GREEN;
}

static struct sheet *change_table(const char *subject)
{
    static const char *const titles[] = {"old", "new", "change", "relative", "error"};
    struct sheet *sheet = sheet_new();

    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        sheet_column(sheet, COLUMN_NUMBER, titles[i]);
    sheet_column(sheet, COLUMN_NUMBER, "verdict");
    sheet_column(sheet, COLUMN_NAME, subject);
    return sheet;
}

static void add_row(struct sheet *sheet, const struct change *change, const char *name)
{
    sheet_duration(sheet, change->old_ns);
    sheet_duration(sheet, change->new_ns);
    sheet_cell(sheet, "%s", format_change(change).text);
    sheet_style(sheet, style_of_change(change));
    sheet_cell(sheet, "%s", format_relative_change(change).text);
    sheet_style(sheet, style_of_change(change));
    sheet_duration(sheet, change->error_ns);
    sheet_cell(sheet, "%s", verdict_text(change));
    sheet_style(sheet, style_of_change(change));
    sheet_cell(sheet, "%s", name);
}

static char *item_text(const struct diff_side *side, enum diff_table kind,
                       const struct diff_item *item)
{
    const struct profile *profile = side->summary->profile;

    if (kind != DIFF_LOCKS)
        return place_text(profile, item->id);
    return g_strdup(item->id ? profile_lock_name(profile, item->id) : "[unknown]");
}

static char *row_name(const struct diff *diff, enum diff_table kind, const struct change *change)
{
    g_autofree char *old = change->old ? item_text(&diff->old, kind, change->old) : NULL;
    g_autofree char *new = change->new ? item_text(&diff->new, kind, change->new) : NULL;

    if (!old || !new)
        return g_strdup(old ? old : new);
    if (kind <= DIFF_CONSTRUCTS &&
        change->old->line !=
            change->new->line &&profile_frame(diff->old.summary->profile, change->old->id)->line)
        return g_strdup_printf("%s (was :%" G_GUINT64_FORMAT ")", new, change->old->line);
    return g_steal_pointer(&new);
}

static char *describe_construct(const struct diff_side *side, const struct diff_item *item)
{
    return item ? construct_description(profile_frame(side->summary->profile, item->id)) : NULL;
}

/* A new schedule is the usual reason for a loop's change. */
static void remark_on_schedule(struct sheet *sheet, const struct diff *diff,
                               const struct change *change)
{
    g_autofree char *old = describe_construct(&diff->old, change->old);
    g_autofree char *new = describe_construct(&diff->new, change->new);

    if (old && new && !g_str_equal(old, new))
        sheet_remark(sheet, "%s, was %s", new, old);
}

static void print_changes(const struct terminal *terminal, const struct diff *diff,
                          enum diff_table kind, bool all_rows)
{
    static const char *const words[][2] = {
        [DIFF_REGIONS] = {"Regions, by wall time", "region"},
        [DIFF_CONSTRUCTS] = {"Constructs, by wall time", "construct"},
        [DIFF_LOCKS] = {"Locks, by waiting", "lock"},
        [DIFF_FUNCTIONS] = {"Functions, by self time", "function"},
    };
    const GArray *changes = diff->changes[kind];
    g_autoptr(Sheet) sheet = change_table(words[kind][1]);
    guint shown = 0;

    for (; shown < changes->len; shown++) {
        const struct change *change = &g_array_index(changes, struct change, shown);

        if (!all_rows &&
            shown >= (change->verdict == VERDICT_SIGNIFICANT ? MOST_ROWS : FEWEST_ROWS))
            break;
        g_autofree char *name = row_name(diff, kind, change);
        add_row(sheet, change, name);
        if (kind == DIFF_CONSTRUCTS)
            remark_on_schedule(sheet, diff, change);
    }
    if (!shown)
        return;
    terminal_heading(terminal, "%s", words[kind][0]);
    sheet_print(sheet, terminal);
    if (shown < changes->len)
        terminal_print(terminal, STYLE_DIM, "  and %u more; --all lists them\n",
                       changes->len - shown);
}

static void print_states(const struct terminal *terminal, const struct diff *diff)
{
    g_autoptr(Sheet) sheet = change_table("state");

    for (int state = 0; state < STATE_COUNT; state++) {
        if (diff->states[state].old_ns || diff->states[state].new_ns)
            add_row(sheet, &diff->states[state], state_name(state));
    }
    terminal_heading(terminal, "States, by thread time");
    sheet_print(sheet, terminal);
}

static void print_side(const struct terminal *terminal, const char *lead, const char *name,
                       const struct diff_side *side)
{
    guint threads = side->summary->threads->len;

    terminal_paragraph(terminal, STYLE_PLAIN, lead, "%s: %s, %u thread%s%s%s", name,
                       format_duration(side->wall.ns).text, threads, threads == 1 ? "" : "s",
                       side->fault ? "; it " : "", side->fault ?: "");
}

static void print_conclusion(const struct terminal *terminal, const struct diff *diff)
{
    const struct change *wall = &diff->wall;
    const char *word = wall->new_ns > wall->old_ns ? "Slower" : "Faster";
    bool is_whole = !diff->old.fault && !diff->new.fault;

    if (wall->verdict != VERDICT_SIGNIFICANT)
        word = diff_is_significant(diff) ? "Parts have changed, the whole not significantly"
                                         : "No significant change";
    if (!is_whole)
        word = "Not two whole runs, so their lengths say nothing";
    terminal_print(
        terminal,
        is_whole && wall->verdict == VERDICT_SIGNIFICANT ? style_of_change(wall) : STYLE_BOLD,
        "%s: wall time %s (%s)", word, format_change(wall).text, format_relative_change(wall).text);
    fputc('\n', terminal->out);
}

void diff_print(const struct terminal *terminal, const struct diff *diff, struct diff_names names,
                bool all_rows)
{
    print_side(terminal, "old  ", names.old, &diff->old);
    print_side(terminal, "new  ", names.new, &diff->new);
    print_conclusion(terminal, diff);
    diff_print_conditions(terminal, diff);
    print_changes(terminal, diff, DIFF_REGIONS, all_rows);
    print_changes(terminal, diff, DIFF_CONSTRUCTS, all_rows);
    print_changes(terminal, diff, DIFF_LOCKS, all_rows);
    print_changes(terminal, diff, DIFF_FUNCTIONS, all_rows);
    print_states(terminal, diff);
}
