#include <math.h>

#include "base/format.h"
#include "experiment/scale/scale_output.h"
#include "print/sheet.h"
#include "report/report_findings.h"

#define BAR_COLUMNS 36
#define PART_ROWS 8
/* The columns of speed-ups that fit beside a name. */
#define MOST_TEAM_COLUMNS 6

/* Measured, then what the best case adds, then the rest of the ideal. */
static char *curve_bar(const struct scaling *scaling, const struct scaled_team *team, double most)
{
    const double ends[] = {scaling_speedup(scaling, team->typical->wall_ns),
                           scaling_speedup(scaling, team->best_case_ns),
                           scaling_ideal_speedup(scaling, team)};
    GString *bar = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(ends); i++) {
        while (bar->len < (size_t)lround(BAR_COLUMNS * MIN(ends[i] / most, 1)))
            g_string_append_c(bar, "#+."[i]);
    }
    return g_string_free(bar, FALSE);
}

static void print_teams(const struct terminal *terminal, const struct scaling *scaling)
{
    static const char *const titles[] = {"threads",  "wall",      "+/-",
                                         "speed-up", "best case", "efficiency"};
    double most = scaling_ideal_speedup(scaling, scaling_last_team(scaling));
    g_autoptr(Sheet) sheet = sheet_new();

    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        sheet_column(sheet, COLUMN_NUMBER, titles[i]);
    sheet_column(sheet, COLUMN_TEXT, "# measured  + best case  . ideal");
    for (guint i = 0; i < scaling->teams->len; i++) {
        const struct scaled_team *team = scaling_team(scaling, i);
        double speedup = scaling_speedup(scaling, team->typical->wall_ns);
        g_autofree char *bar = curve_bar(scaling, team, most);

        sheet_cell(sheet, "%u", team->threads);
        sheet_duration(sheet, (uint64_t)team->typical->wall_ns);
        sheet_cell(sheet, "%s",
                   isnan(team->error_ns) ? "" : format_duration((uint64_t)team->error_ns).text);
        sheet_cell(sheet, "%.2f", speedup);
        sheet_cell(sheet, "%.2f", scaling_speedup(scaling, team->best_case_ns));
        sheet_cell(sheet, "%.0f%%", 100 * speedup / scaling_ideal_speedup(scaling, team));
        sheet_cell(sheet, "%s", bar);
    }
    terminal_heading(terminal, "Speed-up");
    sheet_print(sheet, terminal);
    terminal_paragraph(terminal, STYLE_BOLD, "  ", "The best number of threads is %u.",
                       scaling->best_threads);
}

double scaling_cause_share(const struct scaled_team *team, const char *kind)
{
    for (guint i = 0; i < team->causes->len; i++) {
        if (g_str_equal(g_array_index(team->causes, struct loss, i).kind, kind))
            return g_array_index(team->causes, struct loss, i).ns / team->typical->wall_ns;
    }
    return 0;
}

GPtrArray *scaling_shown_causes(const struct scaling *scaling)
{
    GPtrArray *kinds = g_ptr_array_new();

    for (guint i = scaling->teams->len; i-- > 1;) {
        const struct scaled_team *team = scaling_team(scaling, i);

        for (guint j = 0; j < team->causes->len; j++) {
            const char *kind = g_array_index(team->causes, struct loss, j).kind;

            if (fabs(scaling_cause_share(team, kind)) >= SHOWN_SHARE &&
                !g_ptr_array_find_with_equal_func(kinds, kind, g_str_equal, NULL))
                g_ptr_array_add(kinds, (char *)kind);
        }
    }
    return kinds;
}

static guint first_shown_team(const struct scaling *scaling)
{
    return MAX(scaling->teams->len, MOST_TEAM_COLUMNS + 1) - MOST_TEAM_COLUMNS;
}

static void add_team_columns(struct sheet *sheet, const struct scaling *scaling)
{
    for (guint i = first_shown_team(scaling); i < scaling->teams->len; i++) {
        g_autofree char *title = g_strdup_printf("on %u", scaling_team(scaling, i)->threads);

        sheet_column(sheet, COLUMN_NUMBER, title);
    }
}

static void print_causes(const struct terminal *terminal, const struct scaling *scaling)
{
    g_autoptr(GPtrArray) kinds = scaling_shown_causes(scaling);
    g_autoptr(Sheet) sheet = sheet_new();

    sheet_column(sheet, COLUMN_TEXT, "");
    add_team_columns(sheet, scaling);
    sheet_cell(sheet, "a perfect speed-up");
    for (guint i = first_shown_team(scaling); i < scaling->teams->len; i++) {
        const struct scaled_team *team = scaling_team(scaling, i);

        sheet_cell(sheet, "%.0f%%",
                   100 * scaling_speedup(scaling, team->typical->wall_ns) /
                       scaling_ideal_speedup(scaling, team));
    }
    for (guint row = 0; row < kinds->len; row++) {
        sheet_cell(sheet, "%s", (char *)kinds->pdata[row]);
        for (guint i = first_shown_team(scaling); i < scaling->teams->len; i++)
            sheet_cell(
                sheet, "%ld%%",
                lround(100 * scaling_cause_share(scaling_team(scaling, i), kinds->pdata[row])));
    }
    terminal_heading(terminal, "Where each team's wall time went");
    sheet_print(sheet, terminal);
}

static void add_factor(struct sheet *sheet, double factor)
{
    if (isnan(factor))
        sheet_cell(sheet, "-");
    else
        sheet_cell(sheet, "%.2f", factor);
}

static void print_parts(const struct terminal *terminal, const struct scaling *scaling,
                        enum part_kind kind)
{
    const struct scaled_team *last = scaling_last_team(scaling);
    g_autoptr(GPtrArray) keys = scaling_parts(scaling, kind);
    g_autoptr(Sheet) sheet = sheet_new();
    guint row = 0;

    sheet_column(sheet, COLUMN_NUMBER, "wall");
    add_team_columns(sheet, scaling);
    sheet_column(sheet, COLUMN_NUMBER, "efficiency");
    sheet_column(sheet, COLUMN_NUMBER, "inflation");
    sheet_column(sheet, COLUMN_NAME, kind == PART_REGION ? "region" : "construct");
    for (; row < MIN(keys->len, PART_ROWS); row++) {
        const char *key = keys->pdata[row];
        double speedup = scaling_part_speedup(scaling, last, kind, key);

        if (scaling_part(last, kind, key)->wall_ns < SHOWN_SHARE * last->typical->wall_ns)
            break;
        sheet_duration(sheet, (uint64_t)scaling_part(last, kind, key)->wall_ns);
        for (guint i = first_shown_team(scaling); i < scaling->teams->len; i++)
            add_factor(sheet, scaling_part_speedup(scaling, scaling_team(scaling, i), kind, key));
        sheet_percent(sheet, speedup, isnan(speedup) ? 0 : scaling_ideal_speedup(scaling, last));
        add_factor(sheet, scaling_part_inflation(scaling, kind, key));
        sheet_cell(sheet, "%s", key);
    }
    if (!row)
        return;
    terminal_heading(terminal, "Speed-up of %s", kind == PART_REGION ? "regions" : "constructs");
    sheet_print(sheet, terminal);
    if (row < keys->len)
        terminal_paragraph(terminal, STYLE_DIM, "  ", "and %s more (--json)",
                           format_count(keys->len - row).text);
}

void scaling_print(const struct terminal *terminal, const struct scaling *scaling)
{
    const struct report_page page = {
        .terminal = terminal, .summary = scaling->largest->summary, .all_rows = true};

    print_teams(terminal, scaling);
    for (guint i = 0; i < scaling->notes->len; i++)
        terminal_paragraph(terminal, STYLE_YELLOW, "Note: ", "%s",
                           (char *)scaling->notes->pdata[i]);
    print_causes(terminal, scaling);
    terminal_heading(terminal, "Fix first, for %u threads", scaling_last_team(scaling)->threads);
    if (!scaling->findings->list->len)
        terminal_paragraph(
            terminal, STYLE_PLAIN, "  ",
            "Nothing stands out, and no work grows with the team by more than the runs differ.");
    report_print_finding_list(&page, scaling->findings);
    print_parts(terminal, scaling, PART_REGION);
    if (scaling_has_inner_constructs(scaling))
        print_parts(terminal, scaling, PART_CONSTRUCT);
}
