/* The sections about who ran: ranks, processes and threads. */
#include "print/sheet.h"
#include "query/mpi/ranks.h"
#include "report/report_sections.h"

#define PROCESS_ROWS 10
#define THREAD_ROWS 16
#define NOTABLE_WORK 0.01

static const char *string_or_blank(const struct profile *profile, uint32_t id)
{
    return id ? profile_string(profile, id) : "";
}

static void add_known_number(struct sheet *sheet, int32_t number)
{
    if (number == UNKNOWN)
        sheet_blank(sheet);
    else
        sheet_cell(sheet, "%d", number);
}

void report_print_ranks(const struct report_page *page)
{
    static const char *const labels[RANK_FIGURE_COUNT] = {
        "computing, in thread time", "in MPI calls", "waiting in OpenMP", "serial, in wall time"};
    static const char *const titles[] = {"least", "rank", "mean", "most", "rank", "most/mean"};
    g_autoptr(Sheet) sheet = sheet_new();
    struct rank_spread spread;
    guint ranks = 0;

    sheet_column(sheet, COLUMN_TEXT, "");
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        sheet_column(sheet, COLUMN_NUMBER, titles[i]);
    for (int figure = 0; figure < RANK_FIGURE_COUNT; figure++) {
        ranks = ranks_spread(page->summary, figure, &spread);
        if (ranks < 2)
            return;
        if (!spread.mean_ns)
            continue;
        sheet_cell(sheet, "%s", labels[figure]);
        sheet_duration(sheet, spread.least_ns);
        sheet_cell(sheet, "%d", spread.least_rank);
        sheet_duration(sheet, spread.mean_ns);
        sheet_duration(sheet, spread.most_ns);
        sheet_cell(sheet, "%d", spread.most_rank);
        sheet_cell(sheet, "%.2f", (double)spread.most_ns / (double)spread.mean_ns);
    }
    terminal_heading(page->terminal, "Spread across %u ranks", ranks);
    sheet_print(sheet, page->terminal);
}

static bool has_one_host(const struct profile *profile)
{
    for (guint i = 1; i < profile->processes->len; i++) {
        if (profile_process(profile, i)->host != profile_process(profile, 0)->host)
            return false;
    }
    return true;
}

static void add_process(struct sheet *sheet, const struct summary *summary, uint32_t index,
                        bool one_host)
{
    const struct profile *profile = summary->profile;
    const struct process *process = profile_process(profile, index);
    const struct process_summary *sums = summary_process(summary, index);

    sheet_cell(sheet, "%d", process->pid);
    add_known_number(sheet, process->rank);
    sheet_cell(sheet, "%u", sums->threads);
    sheet_duration(sheet, sums->wall_ns);
    sheet_duration(sheet, sums->states.ns[STATE_WORK]);
    sheet_cell(sheet, "%s", one_host ? "" : string_or_blank(profile, process->host));
    sheet_cell(sheet, "%s", string_or_blank(profile, process->runtime));
    sheet_cell(sheet, "%s", process->runtime ? source_name(process->source) : "");
    sheet_cell(sheet, "%s", string_or_blank(profile, process->command));
    sheet_style(sheet, sums->counts ? STYLE_PLAIN : STYLE_DIM);
}

void report_print_processes(const struct report_page *page)
{
    static const char *const numbers[] = {"pid", "rank", "threads", "wall", "work"};
    static const char *const texts[] = {"host", "runtime", "source", "command"};
    const struct summary *summary = page->summary;
    bool one_host = has_one_host(summary->profile);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(struct share));
    g_autoptr(Sheet) sheet = sheet_new();

    for (guint i = 0; i < summary->processes->len; i++) {
        struct share work = {i, summary_process(summary, i)->states.ns[STATE_WORK]};

        if (summary_process(summary, i)->threads)
            g_array_append_val(order, work);
    }
    shares_sort(order);
    guint shown = report_rows_shown(page, order->len, PROCESS_ROWS);
    if (order->len < 2)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        sheet_column(sheet, COLUMN_NUMBER, numbers[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        sheet_column(sheet, COLUMN_TEXT, texts[i]);
    for (guint i = 0; i < shown; i++)
        add_process(sheet, summary, g_array_index(order, struct share, i).id, one_host);
    terminal_heading(page->terminal, "Processes");
    sheet_print(sheet, page->terminal);
    report_print_rest(page, order->len, shown);
}

static void add_thread(struct sheet *sheet, const struct summary *summary,
                       const struct thread_summary *sums)
{
    const struct thread *thread = profile_thread(summary->profile, sums->thread);
    uint64_t total_ns = states_total(&sums->states);

    sheet_cell(sheet, "%d", thread->tid);
    add_known_number(sheet, thread->thread_num);
    sheet_duration(sheet, total_ns);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (sums->states.ns[state])
            sheet_cell(sheet, "%.0f%%", 100 * (double)sums->states.ns[state] / (double)total_ns);
        else
            sheet_blank(sheet);
    }
    sheet_cell(sheet, "%s", string_or_blank(summary->profile, thread->name));
    sheet_style(sheet, thread->openmp || !summary->openmp ? STYLE_PLAIN : STYLE_DIM);
}

/* Beside OpenMP's threads, those of launchers and libraries are listed only if they do something.
 */
static GPtrArray *threads_to_list(const struct report_page *page)
{
    const struct summary *summary = page->summary;
    double notable_ns = NOTABLE_WORK * (double)summary->states.ns[STATE_WORK];
    GPtrArray *rows = g_ptr_array_new();

    for (guint i = 0; i < summary->threads->len; i++) {
        struct thread_summary *sums = &g_array_index(summary->threads, struct thread_summary, i);

        if (page->all_rows || !summary->openmp ||
            profile_thread(summary->profile, sums->thread)->openmp ||
            (double)sums->states.ns[STATE_WORK] >= notable_ns)
            g_ptr_array_add(rows, sums);
    }
    return rows;
}

void report_print_threads(const struct report_page *page)
{
    g_autoptr(GPtrArray) rows = threads_to_list(page);
    guint shown = report_rows_shown(page, rows->len, THREAD_ROWS);
    g_autoptr(Sheet) sheet = sheet_new();

    if (!shown)
        return;
    sheet_column(sheet, COLUMN_NUMBER, "tid");
    sheet_column(sheet, COLUMN_NUMBER, "num");
    sheet_column(sheet, COLUMN_NUMBER, "time");
    for (int state = 0; state < STATE_COUNT; state++)
        sheet_column(sheet, COLUMN_NUMBER, state_name(state));
    sheet_column(sheet, COLUMN_TEXT, "name");
    for (guint i = 0; i < shown; i++)
        add_thread(sheet, page->summary, rows->pdata[i < shown / 2 ? i : rows->len - shown + i]);
    terminal_heading(page->terminal,
                     shown < rows->len ? "Threads with the most and the least work" : "Threads");
    sheet_print(sheet, page->terminal);
    report_print_rest(page, page->summary->threads->len, shown);
}
