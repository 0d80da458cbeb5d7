/* The sections about code: regions, constructs, functions, the extra event, callers and callees. */
#include <math.h>

#include "base/format.h"
#include "print/sheet.h"
#include "profile/place.h"
#include "query/source/culprit_lines.h"
#include "report/report_sections.h"

#define REGION_ROWS 8
#define CONSTRUCT_ROWS 12
#define FUNCTION_ROWS 10
#define EVENT_ROWS 8
#define CULPRITS_NAMED 3
#define CULPRIT_COLUMNS 40
/* Parts smaller than this are left out of a region's remark. */
#define SMALLEST_PART 0.01

static void add_place_cells(struct sheet *sheet, const struct profile *profile, uint32_t frame)
{
    g_autofree char *location = place_location(profile, frame);
    const char *function = place_function(profile, frame);

    sheet_cell(sheet, "%s", function);
    sheet_cell(sheet, "%s", g_str_has_prefix(function, location) ? "" : location);
    sheet_style(sheet, STYLE_DIM);
}

static void describe_states(GString *remark, const struct states *states)
{
    double total = (double)states_total(states);

    for (int state = 0; state < STATE_COUNT; state++) {
        if (states->ns[state] && (double)states->ns[state] >= SMALLEST_PART * total)
            g_string_append_printf(remark, "%s%s %.0f%%", remark->len ? ", " : "",
                                   state_name(state), 100 * (double)states->ns[state] / total);
    }
}

static void describe_blame(GString *remark, const struct report_page *page,
                           const struct region_summary *region)
{
    double total = 0;

    for (guint i = 0; i < region->blame->len; i++)
        total += (double)g_array_index(region->blame, struct share, i).amount;
    if (total < SMALLEST_PART * (double)states_total(&region->states))
        return;
    for (guint i = 0; i < MIN(region->blame->len, CULPRITS_NAMED); i++) {
        const struct share *share = &g_array_index(region->blame, struct share, i);
        g_autofree char *line = culprit_line_text(page->summary->profile, share->id);
        g_autofree char *name = name_fit(line, CULPRIT_COLUMNS);
        g_autofree char *part = g_strdup_printf("%s %s %.0f%%", i ? "," : "; blame:", name,
                                                100 * (double)share->amount / total);

        if (i && ((double)share->amount < SMALLEST_PART * total ||
                  text_width(remark->str) + text_width(part) >
                      page->terminal->columns - SHEET_REMARK_INDENT))
            return;
        g_string_append(remark, part);
    }
}

static void add_region(struct sheet *sheet, const struct report_page *page,
                       const struct region_summary *region)
{
    g_autofree char *place = place_text(page->summary->profile, region->region);
    g_autoptr(GString) remark = g_string_new(NULL);

    sheet_duration(sheet, region->wall_ns);
    sheet_percent(sheet, (double)region->wall_ns, (double)page->summary->program_ns);
    sheet_cell(sheet, "%s", region->calls == UNKNOWN ? "" : format_count(region->calls).text);
    sheet_cell(sheet, "%u", region->team_size);
    sheet_percent(sheet, (double)region->kernel_ns, (double)region->states.ns[STATE_WORK]);
    sheet_percent(sheet, region->imbalance, isnan(region->imbalance) ? 0 : 1);
    sheet_duration(sheet, region->potential_gain_ns);
    sheet_cell(sheet, "%s", place);
    sheet_style(sheet, STYLE_BOLD);
    describe_states(remark, &region->states);
    describe_blame(remark, page, region);
    if (remark->len)
        sheet_remark(sheet, "%s", remark->str);
}

void report_print_regions(const struct report_page *page)
{
    static const char *const titles[] = {"wall",   "share",     "calls", "team",
                                         "kernel", "imbalance", "lost"};
    const GArray *regions = page->summary->regions;
    guint shown = report_rows_shown(page, regions->len, REGION_ROWS);
    g_autoptr(Sheet) sheet = sheet_new();

    if (!shown)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        sheet_column(sheet, COLUMN_NUMBER, titles[i]);
    sheet_column(sheet, COLUMN_NAME, "region");
    for (guint i = 0; i < shown; i++)
        add_region(sheet, page, &g_array_index(regions, struct region_summary, i));
    terminal_heading(page->terminal, "Regions");
    sheet_print(sheet, page->terminal);
    report_print_rest(page, regions->len, shown);
}

/* Where no region has a construct, the list would only repeat the regions. */
static bool has_only_bodies(const struct summary *summary)
{
    for (guint i = 0; i < summary->constructs->len; i++) {
        const struct construct_summary *row = construct_row(summary->constructs, i);

        if (row->construct != row->region)
            return false;
    }
    return true;
}

void report_print_constructs(const struct report_page *page)
{
    static const char *const titles[] = {"wall", "share", "wait", "of its time"};
    const struct summary *summary = page->summary;
    guint shown = report_rows_shown(page, summary->constructs->len, CONSTRUCT_ROWS);
    g_autoptr(Sheet) sheet = sheet_new();

    if (has_only_bodies(summary))
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        sheet_column(sheet, COLUMN_NUMBER, titles[i]);
    sheet_column(sheet, COLUMN_TEXT, "construct");
    sheet_column(sheet, COLUMN_NAME, "");
    for (guint i = 0; i < shown; i++) {
        const struct construct_summary *row = construct_row(summary->constructs, i);
        uint64_t wait_ns = states_waiting(&row->states);
        g_autofree char *place = place_text(summary->profile, row->construct);
        g_autofree char *description =
            construct_description(profile_frame(summary->profile, row->construct));

        sheet_duration(sheet, row->wall_ns);
        sheet_percent(sheet, (double)row->wall_ns, (double)summary->program_ns);
        sheet_duration(sheet, wait_ns);
        sheet_percent(sheet, (double)wait_ns, (double)states_total(&row->states));
        sheet_cell(sheet, "%s", description);
        sheet_cell(sheet, "%s", place);
        sheet_style(sheet, STYLE_BOLD);
    }
    terminal_heading(page->terminal, "Constructs");
    sheet_print(sheet, page->terminal);
    report_print_rest(page, summary->constructs->len, shown);
}

/* A function that only sleeps has no self time, and may yet be the one to blame. */
static int by_self_and_blame(const void *left_row, const void *right_row)
{
    const struct function_summary *left = left_row, *right = right_row;

    return largest_first(MAX(left->self_ns, left->blame_ns), MAX(right->self_ns, right->blame_ns));
}

static bool is_negligible(const struct summary *summary, const struct function_summary *row)
{
    const struct states *states = &summary->states;

    return (double)MAX(row->self_ns, row->blame_ns) <
           NEGLIGIBLE_SHARE * (double)(states->ns[STATE_WORK] + states_waiting(states));
}

/* Waiting with no one to blame is no function to look at. */
static GArray *functions_to_list(const struct report_page *page)
{
    GArray *functions = functions_summarize(page->summary->selection, page->visible);

    for (guint i = 0; i < functions->len; i++) {
        if (place_is_unattributed(page->summary->profile,
                                  g_array_index(functions, struct function_summary, i).function)) {
            g_array_remove_index(functions, i);
            break;
        }
    }
    g_array_sort(functions, by_self_and_blame);
    return functions;
}

void report_print_functions(const struct report_page *page)
{
    const struct summary *summary = page->summary;
    g_autoptr(GArray) functions = functions_to_list(page);
    guint shown = report_rows_shown(page, functions->len, FUNCTION_ROWS);
    g_autoptr(Sheet) sheet = sheet_new();

    if (!shown)
        return;
    while (!page->all_rows && shown > 1 &&
           is_negligible(summary, &g_array_index(functions, struct function_summary, shown - 1)))
        shown--;
    sheet_column(sheet, COLUMN_NUMBER, "self");
    sheet_column(sheet, COLUMN_NUMBER, "of work");
    sheet_column(sheet, COLUMN_NUMBER, "total");
    sheet_column(sheet, COLUMN_NUMBER, "blame");
    sheet_column(sheet, COLUMN_NAME, "function");
    sheet_column(sheet, COLUMN_TEXT, "");
    for (guint i = 0; i < shown; i++) {
        const struct function_summary *row = &g_array_index(functions, struct function_summary, i);

        sheet_duration(sheet, row->self_ns);
        sheet_percent(sheet, (double)row->self_ns, (double)summary->states.ns[STATE_WORK]);
        sheet_duration(sheet, row->total_ns);
        sheet_duration(sheet, row->blame_ns);
        add_place_cells(sheet, summary->profile, row->function);
    }
    terminal_heading(page->terminal, "Functions");
    sheet_print(sheet, page->terminal);
    report_print_rest(page, functions->len, shown);
    if ((double)summary->unattributed_ns >
        NEGLIGIBLE_SHARE * (double)states_total(&summary->states))
        terminal_paragraph(page->terminal, STYLE_DIM, "  ", "%s of waiting is unattributed: %s.",
                           format_duration(summary->unattributed_ns).text,
                           summary->profile->recording.sampler == SAMPLER_PERF
                               ? "the whole team was waiting, or each wait was for another thread"
                               : "the whole team was waiting");
}

static struct sheet *new_share_table(const char *amount_title)
{
    struct sheet *sheet = sheet_new();

    sheet_column(sheet, COLUMN_NUMBER, amount_title);
    sheet_column(sheet, COLUMN_NUMBER, "share");
    sheet_column(sheet, COLUMN_NAME, "function");
    sheet_column(sheet, COLUMN_TEXT, "");
    return sheet;
}

void report_print_event(const struct report_page *page)
{
    const struct profile *profile = page->summary->profile;

    if (!profile->recording.event)
        return;

    g_autoptr(GArray) places = functions_event_places(page->summary->selection);
    guint shown = report_rows_shown(page, places->len, EVENT_ROWS);
    g_autoptr(Sheet) sheet = new_share_table("count");
    uint64_t total = 0;
    for (guint i = 0; i < places->len; i++)
        total += g_array_index(places, struct share, i).amount;
    for (guint i = 0; i < shown; i++) {
        const struct share *share = &g_array_index(places, struct share, i);

        sheet_cell(sheet, "%s", format_count(share->amount).text);
        sheet_percent(sheet, (double)share->amount, (double)total);
        add_place_cells(sheet, profile, share->id);
    }
    terminal_heading(page->terminal, "Event %s: %s in all",
                     profile_string(profile, profile->recording.event), format_count(total).text);
    sheet_print(sheet, page->terminal);
    report_print_rest(page, places->len, shown);
}

static void print_neighbour_list(const struct terminal *terminal, const struct profile *profile,
                                 const char *title, const GArray *shares, uint64_t total_ns)
{
    g_autoptr(Sheet) sheet = new_share_table("time");

    if (!shares)
        return;
    for (guint i = 0; i < shares->len; i++) {
        const struct share *share = &g_array_index(shares, struct share, i);

        sheet_duration(sheet, share->amount);
        sheet_percent(sheet, (double)share->amount, (double)total_ns);
        add_place_cells(sheet, profile, share->id);
    }
    terminal_heading(terminal, "%s%s", title, shares->len ? "" : ": none");
    sheet_print(sheet, terminal);
}

void report_print_neighbours(const struct terminal *terminal, const struct profile *profile,
                             const struct function_neighbours *neighbours)
{
    terminal_paragraph(terminal, STYLE_PLAIN, "",
                       "%s: %s of thread time, of which %s is its own work", neighbours->name,
                       format_duration(neighbours->total_ns).text,
                       format_duration(neighbours->self_ns).text);
    print_neighbour_list(terminal, profile, "Callers", neighbours->callers, neighbours->total_ns);
    print_neighbour_list(terminal, profile, "Callees", neighbours->callees, neighbours->total_ns);
}
