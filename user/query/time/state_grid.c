#include "query/time/state_grid.h"

#include <math.h>

#include "query/tally.h"

static int longest_first(const void *left, const void *right, void *lifetimes)
{
    uint64_t left_ns = ((const uint64_t *)lifetimes)[*(const uint32_t *)left];
    uint64_t right_ns = ((const uint64_t *)lifetimes)[*(const uint32_t *)right];

    return largest_first(left_ns, right_ns);
}

static void choose_rows(struct state_grid *grid, const struct selection *selection)
{
    uint32_t thread_count = grid->profile->threads->len;
    g_autofree uint64_t *lifetimes = g_new0(uint64_t, thread_count);
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(uint32_t));

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);

        if (profile_context(grid->profile, total->context)->measure == MEASURE_TIME)
            lifetimes[total->thread] += total->amount;
    }
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        if (lifetimes[thread])
            g_array_append_val(ranked, thread);
    }
    g_array_sort_with_data(ranked, longest_first, lifetimes);
    for (guint i = STATE_GRID_MAX_ROWS; i < ranked->len; i++) {
        lifetimes[g_array_index(ranked, uint32_t, i)] = 0;
        grid->omitted_threads++;
    }
    for (uint32_t thread = 0; thread < thread_count; thread++) {
        if (!lifetimes[thread])
            continue;
        g_array_append_val(grid->threads, thread);
        grid->row_plus_one[thread] = grid->threads->len;
    }
}

static size_t cell_count(const struct state_grid *grid)
{
    return (size_t)grid->threads->len * grid->axis.bin_count;
}

struct state_grid *state_grid_new(const struct selection *selection, uint64_t end_ns)
{
    struct state_grid *grid = g_new0(struct state_grid, 1);

    grid->profile = selection->profile;
    grid->threads = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    grid->row_plus_one = g_new0(uint32_t, grid->profile->threads->len);
    choose_rows(grid, selection);
    grid->axis = time_axis_of(&grid->profile->recording, selection->from_ns, end_ns,
                              STATE_GRID_MAX_CELLS / MAX(grid->threads->len, 1));
    grid->ns = g_new0(float, cell_count(grid) * STATE_COUNT);
    return grid;
}

void state_grid_free(struct state_grid *grid)
{
    if (!grid)
        return;
    g_array_unref(grid->threads);
    g_free(grid->row_plus_one);
    g_free(grid->ns);
    g_free(grid);
}

void state_grid_add(struct state_grid *grid, const struct span *span)
{
    const struct context *context = profile_context(grid->profile, span->context);
    struct span rest = *span;
    struct span_part part;

    if (context->measure != MEASURE_TIME || !grid->row_plus_one[span->thread])
        return;
    size_t first_cell = (size_t)(grid->row_plus_one[span->thread] - 1) * grid->axis.bin_count;
    while (time_axis_cut(&grid->axis, &rest, &part))
        grid->ns[(first_cell + part.bin) * STATE_COUNT + context->state] += (float)part.amount;
}

/* Rounds the running sum, so that the shares of a full bin add up to a whole. */
GByteArray *shares_of_bins(const float *ns, size_t bins, size_t parts, uint64_t bin_ns)
{
    GByteArray *shares = g_byte_array_set_size(g_byte_array_new(), bins * parts);

    for (size_t first = 0; first < shares->len; first += parts) {
        double sum_ns = 0;
        long given = 0;

        for (size_t at = first; at < first + parts; at++) {
            sum_ns += ns[at];
            long due = lround(STATE_GRID_FULL_SHARE * MIN(sum_ns / (double)bin_ns, 1));
            shares->data[at] = due - given;
            given = due;
        }
    }
    return shares;
}

GByteArray *state_grid_shares(const struct state_grid *grid)
{
    return shares_of_bins(grid->ns, cell_count(grid), STATE_COUNT, grid->axis.bin_ns);
}
