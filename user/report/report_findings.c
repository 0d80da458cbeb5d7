#include "report/report_findings.h"

#include <math.h>
#include <string.h>

#include "base/format.h"
#include "findings/model.h"
#include "print/json.h"
#include "print/sheet.h"
#include "profile/locks.h"
#include "profile/place.h"
#include "query/source/sources.h"

#define FINDING_ROWS 5
#define PLACE_ROWS 4
#define OTHER_PLACE_COLUMNS 44
#define SOURCE_ROWS 3
#define BAR_COLUMNS 50

static void add_ledger_row(struct sheet *sheet, const char *name, double ns, double wall_ns)
{
    g_autofree char *bar = g_strnfill(lround(BAR_COLUMNS * ns / wall_ns), '#');

    sheet_cell(sheet, "%s", name);
    sheet_duration(sheet, (uint64_t)ns);
    sheet_percent(sheet, ns, wall_ns);
    sheet_cell(sheet, "%s", bar);
}

static void print_ledger(const struct report_page *page, const struct ledger *ledger)
{
    double wall_ns = (double)MAX(selection_wall_ns(page->summary->selection), 1);
    g_autoptr(GArray) losses = ledger_losses(ledger);
    g_autoptr(Sheet) sheet = sheet_new();
    double rest_ns = 0;

    sheet_column(sheet, COLUMN_TEXT, "");
    sheet_column(sheet, COLUMN_NUMBER, "");
    sheet_column(sheet, COLUMN_NUMBER, "");
    sheet_column(sheet, COLUMN_TEXT, "");
    add_ledger_row(sheet, "useful work", ledger_useful_ns(ledger), wall_ns);
    sheet_style(sheet, STYLE_GREEN);
    for (guint i = 0; i < losses->len; i++) {
        const struct loss *loss = &g_array_index(losses, struct loss, i);

        if (page->all_rows || loss->ns >= NEGLIGIBLE_SHARE * wall_ns)
            add_ledger_row(sheet, loss->kind, loss->ns, wall_ns);
        else
            rest_ns += loss->ns;
    }
    if (rest_ns > 0)
        add_ledger_row(sheet, "smaller losses", rest_ns, wall_ns);
    terminal_heading(page->terminal, "Where the wall time went");
    sheet_print(sheet, page->terminal);
}

static void print_other_places(const struct report_page *page, const GArray *places)
{
    guint shown = report_rows_shown(page, places->len, PLACE_ROWS);
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 1; i < shown; i++) {
        g_autofree char *place =
            place_text(page->summary->profile, g_array_index(places, uint32_t, i));
        g_autofree char *fitted =
            name_fit(place, MAX(OTHER_PLACE_COLUMNS, name_least_width(place)));

        g_string_append_printf(text, "%s%s", i > 1 ? ", " : "", fitted);
    }
    if (shown < places->len)
        g_string_append_printf(text, " and %u more, which --all lists", places->len - shown);
    if (text->len)
        terminal_paragraph(page->terminal, STYLE_DIM, "     ", "Also at %s.", text->str);
}

/* A pragma is followed by what it is about. Any other line is shown between its neighbours. */
static void print_source(const struct report_page *page, uint32_t place)
{
    const struct frame *frame = profile_frame(page->summary->profile, place);
    struct source_text source = source_text_read(page->summary->profile, frame->file, NULL);
    uint32_t first = frame->line == frame->pragma_line ? frame->line : MAX(frame->line, 2) - 1;
    uint32_t last = MIN(first + SOURCE_ROWS - 1, source.line_count);
    size_t indent = SIZE_MAX;

    for (uint32_t line = first; line && line <= last; line++) {
        if (*source_text_line(&source, line))
            indent = MIN(indent, strspn(source.lines[line - 1], " "));
    }
    for (uint32_t line = first; frame->line && source.status == SOURCE_SHOWN && line <= last;
         line++) {
        const char *text = source.lines[line - 1];
        g_autofree char *row = g_strdup_printf("     %c %5u  %s", line == frame->line ? '>' : ' ',
                                               line, *text ? text + indent : "");
        g_autofree char *fitted = text_elide(g_strchomp(row), page->terminal->columns);

        terminal_print(page->terminal, line == frame->line ? STYLE_CYAN : STYLE_DIM, "%s", fitted);
        fputc('\n', page->terminal->out);
    }
    source_text_clear(&source);
}

static void print_finding(const struct report_page *page, const struct findings *findings,
                          const struct finding *finding, const char *mark)
{
    const struct terminal *terminal = page->terminal;
    g_autofree char *lead = g_strdup_printf("%4s %s: ", mark, cause_kind(finding->cause));
    g_autofree char *gain =
        finding->cause == CAUSE_DEADLOCK
            ? g_strdup("never ends")
            : g_strdup_printf("gain %s %s (%.0f%%)", bound_words(finding->bound),
                              format_duration(finding->gain_ns).text,
                              100 * (double)finding->gain_ns / MAX(findings->wall_ns, 1));
    g_autofree char *whole_place = finding->place
                                       ? place_text(page->summary->profile, finding->place)
                                       : g_strdup("the whole run");
    g_autofree char *place =
        name_fit(whole_place, terminal->columns - text_width(lead) - text_width(gain) - 2);

    terminal_print(terminal, STYLE_PLAIN, "%s", lead);
    terminal_print(terminal, STYLE_BOLD, "%s", place);
    terminal_print(terminal, finding->cause == CAUSE_DEADLOCK ? STYLE_RED : STYLE_GREEN, "  %s",
                   gain);
    fputc('\n', terminal->out);
    terminal_paragraph(terminal, STYLE_PLAIN, "     ", "%s", finding->text);
    print_source(page, finding->place);
    print_other_places(page, finding->places);
}

static void print_no_findings(const struct report_page *page, const struct findings *findings)
{
    terminal_paragraph(page->terminal, STYLE_PLAIN, "  ", "Nothing stands out.%s",
                       findings->candidates->len ? " These are the largest of the small losses:"
                                                 : "");
    for (guint i = 0; i < findings->candidates->len; i++)
        print_finding(page, findings, finding_at(findings->candidates, i), "-");
    terminal_paragraph(page->terminal, STYLE_PLAIN, "  ",
                       "One recording cannot see work that grows because threads share memory "
                       "bandwidth, caches or cache lines, "
                       "or that every thread repeats. `ompbpf scale` measures that. Otherwise, "
                       "start with the functions below.");
}

void report_print_finding_list(const struct report_page *page, const struct findings *findings)
{
    guint shown = report_rows_shown(page, findings->list->len, FINDING_ROWS);

    for (guint i = 0; i < shown; i++) {
        g_autofree char *number = g_strdup_printf("%u.", i + 1);

        print_finding(page, findings, finding_at(findings->list, i), number);
    }
    report_print_rest(page, findings->list->len, shown);
}

static void print_fix_first(const struct report_page *page, const struct findings *findings)
{
    if (findings->threads)
        terminal_heading(page->terminal, "Fix first, for %u thread%s, in the best case of %s",
                         findings->threads, findings->threads == 1 ? "" : "s",
                         format_duration((uint64_t)findings->wall_ns).text);
    else
        terminal_heading(page->terminal, "Fix first");
    if (!findings->list->len)
        print_no_findings(page, findings);
    report_print_finding_list(page, findings);
}

bool report_can_project(const struct summary *summary)
{
    return !summary->selection->some_regions && !profile_deadlock_steps(summary->profile)->len;
}

static void print_projection(const struct report_page *page, const struct findings *findings)
{
    g_autoptr(GArray) list = model_project(findings->ledger, findings->threads);
    const struct projected_run *runs = (const void *)list->data;
    g_autoptr(Sheet) sheet = sheet_new();

    if (!list->len || !report_can_project(page->summary))
        return;
    sheet_column(sheet, COLUMN_TEXT, "threads");
    for (guint i = 0; i < list->len; i++)
        sheet_column(sheet, COLUMN_NUMBER, format_count(runs[i].threads).text);
    sheet_cell(sheet, "wall");
    for (guint i = 0; i < list->len; i++)
        sheet_duration(sheet, (uint64_t)runs[i].wall_ns);
    sheet_cell(sheet, "speed-up");
    for (guint i = 0; i < list->len; i++)
        sheet_cell(sheet, "%.1f",
                   (double)selection_wall_ns(page->summary->selection) / MAX(runs[i].wall_ns, 1));
    terminal_heading(page->terminal, "Best case with more threads, if nothing is fixed");
    sheet_print(sheet, page->terminal);
}

void report_print_findings(const struct report_page *page, const struct findings *findings)
{
    if (!findings->ledger)
        return;
    print_ledger(page, findings->ledger);
    print_fix_first(page, findings);
    print_projection(page, findings);
}

static json_t *finding_json(const struct profile *profile, const struct finding *finding)
{
    json_t *row = json_pack("{ss}", "kind", cause_kind(finding->cause));
    json_t *places = json_array();
    json_t *settings = finding->settings->len ? json_object() : json_null();

    for (guint i = 0; i < finding->places->len; i++)
        json_array_append_new(places,
                              json_place(profile, g_array_index(finding->places, uint32_t, i)));
    for (guint i = 0; i < finding->settings->len; i++) {
        const struct advised_setting *setting =
            &g_array_index(finding->settings, struct advised_setting, i);

        json_object_set_new(settings, setting->name,
                            setting->value ? json_string(setting->value) : json_null());
    }
    json_object_update_new(row, json_place_seconds(profile, finding->place, finding->gain_ns));
    json_object_update_new(row, json_pack("{ss so ss so so}", "bound", bound_name(finding->bound),
                                          "error_s", json_seconds(finding->error_ns), "text",
                                          finding->text, "places", places, "settings", settings));
    return row;
}

json_t *report_finding_list_json(const struct profile *profile, const GArray *findings)
{
    json_t *list = json_array();

    for (guint i = 0; i < findings->len; i++)
        json_array_append_new(list, finding_json(profile, finding_at(findings, i)));
    return list;
}

static json_t *losses_json(const struct ledger *ledger)
{
    g_autoptr(GArray) losses = ledger_losses(ledger);
    json_t *list = json_array();

    for (guint i = 0; i < losses->len; i++) {
        const struct loss *loss = &g_array_index(losses, struct loss, i);

        json_array_append_new(
            list, json_pack("{ss so}", "kind", loss->kind, "seconds", json_real_seconds(loss->ns)));
    }
    return list;
}

static json_t *projection_json(const struct findings *findings)
{
    g_autoptr(GArray) runs = model_project(findings->ledger, findings->threads);
    json_t *list = json_array();

    for (guint i = 0; i < runs->len; i++) {
        const struct projected_run *run = &g_array_index(runs, struct projected_run, i);

        json_array_append_new(list, json_pack("{sI so}", "threads", (json_int_t)run->threads,
                                              "best_wall_s", json_real_seconds(run->wall_ns)));
    }
    return list;
}

void report_add_findings(json_t *report, const struct findings *findings,
                         const struct profile *profile)
{
    const struct ledger *ledger = findings->ledger;

    json_object_set_new(report, "useful_s",
                        ledger ? json_real_seconds(ledger_useful_ns(ledger)) : json_null());
    json_object_set_new(report, "losses", ledger ? losses_json(ledger) : json_null());
    json_object_set_new(report, "findings", report_finding_list_json(profile, findings->list));
    json_object_set_new(report, "candidates",
                        report_finding_list_json(profile, findings->candidates));
    json_object_set_new(report, "projection", ledger ? projection_json(findings) : json_null());
}
