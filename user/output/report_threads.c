/* The sections about who ran: ranks, processes and threads. */
#include "analysis/ranks.h"
#include "output/report_tables.h"
#include "output/table.h"

#define PROCESS_ROWS 10
#define THREAD_ROWS 16
#define NOTABLE_WORK 0.01

static const char *string_or_blank(const struct profile *profile, uint32_t id)
{
    return id ? profile_string(profile, id) : "";
}

static void add_known_number(struct table *table, int32_t number)
{
    if (number == UNKNOWN)
        table_blank(table);
    else
        table_cell(table, "%d", number);
}

void report_print_ranks(const struct report_page *page)
{
    static const char *const labels[RANK_FIGURE_COUNT] = {
        "computing, in thread time", "in MPI calls", "waiting in OpenMP", "serial, in wall time"};
    static const char *const titles[] = {"least", "rank", "mean", "most", "rank", "most/mean"};
    g_autoptr(Table) table = table_new();
    struct rank_spread spread;
    guint ranks = 0;

    table_column(table, COLUMN_TEXT, "");
    for (size_t i = 0; i < G_N_ELEMENTS(titles); i++)
        table_column(table, COLUMN_NUMBER, titles[i]);
    for (int figure = 0; figure < RANK_FIGURE_COUNT; figure++) {
        ranks = ranks_spread(page->summary, figure, &spread);
        if (ranks < 2)
            return;
        if (!spread.mean_ns)
            continue;
        table_cell(table, "%s", labels[figure]);
        table_duration(table, spread.least_ns);
        table_cell(table, "%d", spread.least_rank);
        table_duration(table, spread.mean_ns);
        table_duration(table, spread.most_ns);
        table_cell(table, "%d", spread.most_rank);
        table_cell(table, "%.2f", (double)spread.most_ns / (double)spread.mean_ns);
    }
    terminal_heading(page->terminal, "Spread across %u ranks", ranks);
    table_print(table, page->terminal);
}

static bool has_one_host(const struct profile *profile)
{
    for (guint i = 1; i < profile->processes->len; i++) {
        if (profile_process(profile, i)->host != profile_process(profile, 0)->host)
            return false;
    }
    return true;
}

static void add_process(struct table *table, const struct summary *summary, uint32_t index,
                        bool one_host)
{
    const struct profile *profile = summary->profile;
    const struct process *process = profile_process(profile, index);
    const struct process_summary *sums = summary_process(summary, index);

    table_cell(table, "%d", process->pid);
    add_known_number(table, process->rank);
    table_cell(table, "%u", sums->threads);
    table_duration(table, sums->wall_ns);
    table_duration(table, sums->states.ns[STATE_WORK]);
    table_cell(table, "%s", one_host ? "" : string_or_blank(profile, process->host));
    table_cell(table, "%s", string_or_blank(profile, process->runtime));
    table_cell(table, "%s", process->runtime ? source_name(process->source) : "");
    table_cell(table, "%s", string_or_blank(profile, process->command));
    table_style(table, sums->counts ? STYLE_PLAIN : STYLE_DIM);
}

void report_print_processes(const struct report_page *page)
{
    static const char *const numbers[] = {"pid", "rank", "threads", "wall", "work"};
    static const char *const texts[] = {"host", "runtime", "source", "command"};
    const struct summary *summary = page->summary;
    bool one_host = has_one_host(summary->profile);
    g_autoptr(GArray) order = g_array_new(FALSE, FALSE, sizeof(struct share));
    g_autoptr(Table) table = table_new();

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
        table_column(table, COLUMN_NUMBER, numbers[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        table_column(table, COLUMN_TEXT, texts[i]);
    for (guint i = 0; i < shown; i++)
        add_process(table, summary, g_array_index(order, struct share, i).id, one_host);
    terminal_heading(page->terminal, "Processes");
    table_print(table, page->terminal);
    report_print_rest(page, order->len, shown);
}

static void add_thread(struct table *table, const struct summary *summary,
                       const struct thread_summary *sums)
{
    const struct thread *thread = profile_thread(summary->profile, sums->thread);
    uint64_t total_ns = states_total(&sums->states);

    table_cell(table, "%d", thread->tid);
    add_known_number(table, thread->thread_num);
    table_duration(table, total_ns);
    for (int state = 0; state < STATE_COUNT; state++) {
        if (sums->states.ns[state])
            table_cell(table, "%.0f%%", 100 * (double)sums->states.ns[state] / (double)total_ns);
        else
            table_blank(table);
    }
    table_cell(table, "%s", string_or_blank(summary->profile, thread->name));
    table_style(table, thread->openmp || !summary->openmp ? STYLE_PLAIN : STYLE_DIM);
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
    g_autoptr(Table) table = table_new();

    if (!shown)
        return;
    table_column(table, COLUMN_NUMBER, "tid");
    table_column(table, COLUMN_NUMBER, "num");
    table_column(table, COLUMN_NUMBER, "time");
    for (int state = 0; state < STATE_COUNT; state++)
        table_column(table, COLUMN_NUMBER, state_name(state));
    table_column(table, COLUMN_TEXT, "name");
    for (guint i = 0; i < shown; i++)
        add_thread(table, page->summary, rows->pdata[i < shown / 2 ? i : rows->len - shown + i]);
    terminal_heading(page->terminal,
                     shown < rows->len ? "Threads with the most and the least work" : "Threads");
    table_print(table, page->terminal);
    report_print_rest(page, page->summary->threads->len, shown);
}
