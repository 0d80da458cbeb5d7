/* The report's first screen, which should be enough to act on, and the order of the rest. */
#include <math.h>

#include "base/format.h"
#include "locks/locks_output.h"
#include "print/sheet.h"
#include "query/caveats.h"
#include "report/report_conditions.h"
#include "report/report_findings.h"

#define LOCK_ROWS 5
#define BAR_COLUMNS 50
/* A higher cap on the speed-up rests on too few ticks, and other limits come first. */
#define LARGEST_CAP 50
#define NOTABLE_SHARE 0.05

static guint count_processes(const struct summary *summary)
{
    guint count = 0;

    for (guint i = 0; i < summary->processes->len; i++)
        count += summary_process(summary, i)->threads > 0;
    return count;
}

static void print_title(const struct report_page *page, const struct process *process)
{
    const struct summary *summary = page->summary;
    const struct selection *selection = summary->selection;
    const char *command = profile_string(summary->profile, process->command);
    g_autofree char *title = text_elide(command ? command : "", page->terminal->columns);
    g_autoptr(GString) line = g_string_new(format_duration(selection_wall_ns(selection)).text);

    if (selection->phase)
        g_string_append_printf(line, " under %s", selection->phase_title);
    if (selection->from_ns || selection->limit_ns != UINT64_MAX)
        g_string_append_printf(line, " from %.3f s on", (double)selection->from_ns / NS_PER_SECOND);
    g_string_append_printf(line, ", %s thread%s", format_count(summary->threads->len).text,
                           summary->threads->len == 1 ? "" : "s");
    if (count_processes(summary) > 1)
        g_string_append_printf(line, " in %s processes",
                               format_count(count_processes(summary)).text);
    if (process->runtime)
        g_string_append_printf(line, ", %s with states from %s",
                               profile_string(summary->profile, process->runtime),
                               process->source == SOURCE_OMPT ? "OMPT" : "stacks");
    if (selection->some_processes || selection->some_threads || selection->some_regions)
        g_string_append(line, " (filtered)");
    terminal_paragraph(page->terminal, STYLE_BOLD, "", "%s", title);
    terminal_paragraph(page->terminal, STYLE_PLAIN, "", "%s", line->str);
}

static void print_quality(const struct report_page *page)
{
    const struct recording *recording = &page->summary->profile->recording;
    g_autoptr(GPtrArray) caveats = caveats_new(page->summary);
    g_autofree char *skew =
        g_strconcat("; timer skew ", format_duration(recording->skew_ns).text, NULL);
    bool is_bpf = recording->sampler == SAMPLER_BPF;

    if (recording->samples)
        terminal_paragraph(
            page->terminal, STYLE_DIM, "",
            "%s samples by %s at %u Hz, %s complete, %s lost%s; ompbpf used %s of CPU",
            format_count(recording->samples).text, is_bpf ? "BPF" : "perf", recording->frequency_hz,
            format_percent((double)recording->complete_stacks, (double)recording->samples).text,
            format_count(recording->lost).text, is_bpf ? skew : "",
            format_duration(recording->collector_cpu_ns).text);
    for (guint i = 0; i < caveats->len; i++)
        terminal_paragraph(page->terminal, STYLE_YELLOW, "Note: ", "%s", (char *)caveats->pdata[i]);
}

static void print_states(const struct report_page *page)
{
    const struct summary *summary = page->summary;
    const struct states *states = summary_main_states(summary);
    double total = (double)states_total(states);
    uint64_t others_ns = states_total(&summary->states) - states_total(states);
    g_autoptr(Sheet) sheet = sheet_new();

    sheet_column(sheet, COLUMN_TEXT, "");
    sheet_column(sheet, COLUMN_NUMBER, "");
    sheet_column(sheet, COLUMN_NUMBER, "");
    sheet_column(sheet, COLUMN_TEXT, "");
    for (int state = 0; state < STATE_COUNT; state++) {
        double ns = (double)states->ns[state];

        if (!states->ns[state])
            continue;
        g_autofree char *bar = g_strnfill(lround(BAR_COLUMNS * ns / total), '#');
        sheet_cell(sheet, "%s", state_name(state));
        sheet_duration(sheet, states->ns[state]);
        sheet_percent(sheet, ns, total);
        sheet_cell(sheet, "%s", bar);
        sheet_style(sheet, style_of_state(state));
    }
    terminal_heading(page->terminal, "Thread time by state");
    sheet_print(sheet, page->terminal);
    if (others_ns)
        terminal_paragraph(
            page->terminal, STYLE_DIM, "  ", "Other threads add %s, of which %s is work.",
            format_duration(others_ns).text,
            format_duration(summary->states.ns[STATE_WORK] - states->ns[STATE_WORK]).text);
}

static struct formatted format_ratio(double ratio)
{
    return format_percent(ratio, isnan(ratio) ? 0 : 1);
}

static void print_serial_time(const struct report_page *page)
{
    const struct summary *summary = page->summary;
    g_autofree char *cap =
        summary->serial_ns > summary->program_ns / LARGEST_CAP
            ? g_strdup_printf(": more threads can make this run at most %.1f times as fast",
                              (double)summary->program_ns / (double)summary->serial_ns)
            : g_strdup("");

    terminal_paragraph(page->terminal, STYLE_PLAIN, "  Serial time        ", "%s (%s)%s",
                       format_duration(summary->serial_ns).text,
                       format_percent((double)summary->serial_ns, (double)summary->program_ns).text,
                       cap);
    if (summary->unknown_ns)
        terminal_paragraph(
            page->terminal, STYLE_PLAIN, "  Unknown time       ",
            "%s (%s): the stacks do not show whether a region was open",
            format_duration(summary->unknown_ns).text,
            format_percent((double)summary->unknown_ns, (double)summary->program_ns).text);
}

static void print_mpi_efficiency(const struct terminal *terminal,
                                 const struct efficiency *efficiency)
{
    const struct mpi_efficiency *mpi = &efficiency->mpi;

    terminal_paragraph(terminal, STYLE_PLAIN, "  Efficiency         ", "%s = MPI %s x OpenMP %s",
                       format_ratio(efficiency->parallel).text, format_ratio(mpi->parallel).text,
                       format_ratio(efficiency->openmp).text);
    if (isnan(mpi->load_balance))
        return;
    terminal_paragraph(terminal, STYLE_PLAIN, "  MPI                ",
                       "%s = balance of ranks %s x communication %s",
                       format_ratio(mpi->parallel).text, format_ratio(mpi->load_balance).text,
                       format_ratio(mpi->communication).text);
    if (mpi->serialization < 1 - NOTABLE_SHARE)
        terminal_paragraph(terminal, STYLE_PLAIN, "  Communication      ",
                           "%s = ranks waiting in turn %s x transfer %s",
                           format_ratio(mpi->communication).text,
                           format_ratio(mpi->serialization).text, format_ratio(mpi->transfer).text);
}

static void print_efficiency(const struct report_page *page)
{
    const struct summary *summary = page->summary;
    const struct efficiency *efficiency = &summary->efficiency;

    if (!summary->program_ns)
        return;
    fputc('\n', page->terminal->out);
    terminal_paragraph(page->terminal, STYLE_PLAIN, "  Effective threads  ", "%.2f of %s",
                       summary_effective_threads(summary),
                       format_count(summary_usual_threads(summary)).text);
    if (summary->openmp && !summary->selection->some_regions)
        print_serial_time(page);
    if (summary->mpi)
        print_mpi_efficiency(page->terminal, efficiency);
    if (!summary->openmp)
        return;
    terminal_paragraph(
        page->terminal, STYLE_PLAIN,
        summary->mpi ? "  OpenMP             " : "  Efficiency         ",
        "%s = serialization %s x load balance %s x scheduling %s",
        format_ratio(efficiency->openmp).text, format_ratio(efficiency->serialization).text,
        format_ratio(efficiency->load_balance).text, format_ratio(efficiency->scheduling).text);
}

void report_print(const struct terminal *terminal, const struct summary *summary,
                  struct visible_stacks *visible, bool all_rows, const struct findings *findings)
{
    const struct report_page page = {terminal, summary, visible, all_rows};
    const struct process *process = summary_leading_process(summary);

    if (process)
        print_title(&page, process);
    print_quality(&page);
    if (!summary->threads->len) {
        terminal_heading(terminal, summary->profile->totals->len
                                       ? "No samples pass all the filters."
                                       : "The profile has no samples.");
        return;
    }

    g_autoptr(LocksSummary) locks = locks_summarize(summary->selection, LOCKS_GROUPED);
    struct locks_layout layout = {.max_rows = all_rows ? G_MAXUINT : LOCK_ROWS, .max_places = 1};
    locks_print_deadlocks(terminal, locks, layout);
    print_states(&page);
    print_efficiency(&page);
    report_print_findings(&page, findings);
    report_print_ranks(&page);
    report_print_regions(&page);
    report_print_constructs(&page);
    if (all_rows || (double)summary->states.ns[STATE_LOCK] >=
                        NEGLIGIBLE_SHARE * (double)states_total(&summary->states))
        locks_print_waiting(terminal, locks, layout);
    report_print_functions(&page);
    report_print_event(&page);
    report_print_processes(&page);
    report_print_threads(&page);
    report_print_conditions(&page);
}
