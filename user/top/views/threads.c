#include "top/views/threads.h"

#include "base/format.h"
#include "profile/place.h"

#define GRID_LABEL_WIDTH 7
#define WIDEST_CELL 12
#define CELLS_IN_A_GROUP 8

char state_letter(enum state state)
{
    static const char letters[STATE_COUNT] = {
        [STATE_WORK] = '|',     [STATE_RUNTIME] = 'r',   [STATE_BARRIER] = 'b',
        [STATE_TASKWAIT] = 't', [STATE_LOCK] = 'L',      [STATE_IDLE] = '.',
        [STATE_BLOCKED] = 'z',  [STATE_PREEMPTED] = 'p', [STATE_MPI] = 'm',
    };

    return letters[state];
}

/* Each column goes to the state that is owed the most, so a bar of one shows the largest. */
void print_state_bar(const struct terminal *terminal, const struct states *states, int width)
{
    double column_ns = (double)states_total(states) / width;
    int columns[STATE_COUNT] = {0};

    for (int given = 0; given < width; given++) {
        int most = 0;

        for (int state = 1; state < STATE_COUNT; state++) {
            if ((double)states->ns[state] - columns[state] * column_ns >
                (double)states->ns[most] - columns[most] * column_ns)
                most = state;
        }
        columns[most]++;
    }
    for (int state = 0; state < STATE_COUNT; state++) {
        g_autofree char *part =
            g_strnfill(columns[state], column_ns > 0 ? state_letter(state) : ' ');

        terminal_print(terminal, style_of_state(state), "%s", part);
    }
}

static int by_number(const void *left_row, const void *right_row, void *profile)
{
    const struct thread *left =
        profile_thread(profile, ((const struct thread_summary *)left_row)->thread);
    const struct thread *right =
        profile_thread(profile, ((const struct thread_summary *)right_row)->thread);
    int order = largest_first(right->process, left->process);

    if (!order)
        order = largest_first(left->openmp, right->openmp);
    if (!order)
        order = largest_first((uint32_t)right->thread_num, (uint32_t)left->thread_num);
    return order ? order : largest_first(right->tid, left->tid);
}

GArray *threads_to_show(const struct window *window)
{
    const GArray *all = window->summary->threads;
    GArray *shown = g_array_new(FALSE, FALSE, sizeof(struct thread_summary));

    for (guint i = 0; i < all->len; i++) {
        const struct thread_summary *row = &g_array_index(all, struct thread_summary, i);

        if (profile_thread(window->profile, row->thread)->latest.alive)
            g_array_append_vals(shown, row, 1);
    }
    if (!shown->len)
        g_array_append_vals(shown, all->data, all->len);
    g_array_sort_with_data(shown, by_number, window->profile);
    return shown;
}

static struct formatted format_known(uint64_t number, bool known)
{
    struct formatted result = {"-"};

    if (known)
        g_snprintf(result.text, sizeof(result.text), "%" G_GUINT64_FORMAT, number);
    return result;
}

struct line_layout {
    int id_width;
    int bar_width;
    int region_width;
};

static struct line_layout lay_out_lines(const struct profile *profile, const GArray *threads,
                                        int columns)
{
    const int fixed_width = 37;
    struct line_layout layout = {.id_width = sizeof("par.id") - 1};

    for (guint i = 0; i < threads->len; i++) {
        uint32_t thread = g_array_index(threads, struct thread_summary, i).thread;
        int width = text_width(
            format_known(profile_thread(profile, thread)->latest.parallel_id, true).text);

        layout.id_width = MAX(layout.id_width, width);
    }
    layout.bar_width = MAX((columns - fixed_width - layout.id_width) * 2 / 5, 4);
    layout.region_width = MAX(columns - fixed_width - layout.id_width - layout.bar_width, 0);
    return layout;
}

static void print_line(const struct terminal *terminal, const struct profile *profile,
                       const struct thread_summary *row, struct line_layout layout)
{
    const struct thread *thread = profile_thread(profile, row->thread);
    const struct context *now = profile_context(profile, thread->latest.context);
    g_autofree char *place = now->region ? place_text(profile, now->region) : g_strdup("-");
    g_autofree char *region = name_fit(place, layout.region_width);

    terminal_print(terminal, STYLE_PLAIN, "%4s %7d %3u %*s [",
                   format_known(thread->thread_num, thread->thread_num != UNKNOWN).text,
                   thread->tid, thread->latest.cpu, layout.id_width,
                   format_known(thread->latest.parallel_id, thread->latest.parallel_id).text);
    print_state_bar(terminal, &row->states, layout.bar_width);
    terminal_print(terminal, STYLE_PLAIN, "] %4.0f%% ",
                   100 * (double)row->states.ns[STATE_WORK] / (double)states_total(&row->states));
    if (thread->latest.alive)
        terminal_print(terminal, style_of_state(now->state), "%-9s", state_name(now->state));
    else
        terminal_print(terminal, STYLE_DIM, "%-9s", "ended");
    terminal_print(terminal, STYLE_PLAIN, " %s\n", region);
}

static void print_lines(const struct terminal *terminal, const struct profile *profile,
                        const GArray *threads)
{
    struct line_layout layout = lay_out_lines(profile, threads, terminal->columns);

    terminal_print(terminal, STYLE_DIM, "%4s %7s %3s %*s %*s %5s %-9s %s", "num", "tid", "cpu",
                   layout.id_width, "par.id", layout.bar_width + 2, "", "work", "now", "region");
    fputc('\n', terminal->out);
    for (guint i = 0; i < threads->len; i++)
        print_line(terminal, profile, &g_array_index(threads, struct thread_summary, i), layout);
}

struct grid {
    int cell_width;
    guint cells_in_a_line;
    guint threads_in_a_cell;
};

/* The widest cells that fit. Past one column a thread, threads share a cell. */
static struct grid lay_out_grid(guint threads, int columns, guint lines)
{
    for (struct grid grid = {.cell_width = WIDEST_CELL};; grid.cell_width--) {
        int cells =
            MAX((columns - GRID_LABEL_WIDTH) / (grid.cell_width + (grid.cell_width > 1)), 1);

        grid.cells_in_a_line = cells < CELLS_IN_A_GROUP ? cells : cells - cells % CELLS_IN_A_GROUP;
        grid.threads_in_a_cell = (threads - 1) / (grid.cells_in_a_line * lines) + 1;
        if (grid.threads_in_a_cell == 1 || grid.cell_width == 1)
            return grid;
    }
}

static void print_grid(const struct terminal *terminal, const GArray *threads, int max_lines)
{
    struct grid grid = lay_out_grid(threads->len, terminal->columns, MAX(max_lines - 1, 1));

    terminal_print(terminal, STYLE_DIM, "%u threads, %u in each cell", threads->len,
                   grid.threads_in_a_cell);
    for (guint cell = 0; cell * grid.threads_in_a_cell < threads->len; cell++) {
        guint first = cell * grid.threads_in_a_cell;
        struct states sum = {0};

        for (guint i = first; i < MIN(first + grid.threads_in_a_cell, threads->len); i++)
            states_add(&sum, &g_array_index(threads, struct thread_summary, i).states);
        if (cell % grid.cells_in_a_line == 0) {
            fputc('\n', terminal->out);
            terminal_print(terminal, STYLE_DIM, "%*u ", GRID_LABEL_WIDTH - 1, first);
        } else if (grid.cell_width > 1) {
            fputc(' ', terminal->out);
        }
        print_state_bar(terminal, &sum, grid.cell_width);
    }
    fputc('\n', terminal->out);
}

void print_threads(const struct terminal *terminal, const struct window *window, int max_lines)
{
    g_autoptr(GArray) threads = threads_to_show(window);

    if (!threads->len || max_lines < 2)
        return;
    if (threads->len < (guint)max_lines)
        print_lines(terminal, window->profile, threads);
    else
        print_grid(terminal, threads, max_lines);
}
