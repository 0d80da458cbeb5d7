#include "top/views/listing.h"

#include <math.h>
#include <string.h>

#include "print/sheet.h"
#include "top/keys.h"

#define MAX_COLUMNS 10

struct row {
    uint32_t key;
    int cells;
    double numbers[MAX_COLUMNS];
    const char *texts[MAX_COLUMNS];
};

struct listing {
    const struct listing_column *columns;
    GArray *rows;
    GStringChunk *texts;
};

struct listing *listing_new(const struct listing_column *columns)
{
    struct listing *listing = g_new(struct listing, 1);

    *listing = (struct listing){columns, g_array_new(FALSE, FALSE, sizeof(struct row)),
                                g_string_chunk_new(BUFSIZ)};
    return listing;
}

void listing_free(struct listing *listing)
{
    g_array_unref(listing->rows);
    g_string_chunk_free(listing->texts);
    g_free(listing);
}

void listing_row(struct listing *listing, uint32_t key)
{
    g_array_append_vals(listing->rows, &(struct row){.key = key}, 1);
}

static struct row *row_at(const struct listing *listing, guint index)
{
    return &g_array_index(listing->rows, struct row, index);
}

void listing_number(struct listing *listing, double number)
{
    struct row *row = row_at(listing, listing->rows->len - 1);

    row->numbers[row->cells++] = number;
}

void listing_text(struct listing *listing, const char *text)
{
    struct row *row = row_at(listing, listing->rows->len - 1);

    row->texts[row->cells++] = g_string_chunk_insert(listing->texts, text ? text : "-");
}

static bool row_matches(const struct listing *listing, const struct row *row, const char *filter)
{
    for (int i = 0; i < row->cells; i++) {
        char id[G_ASCII_DTOSTR_BUF_SIZE] = "";

        if (listing->columns[i].kind == CELL_ID && !isnan(row->numbers[i]))
            g_snprintf(id, sizeof(id), "%.0f", row->numbers[i]);
        if (strcasestr(row->texts[i] ? row->texts[i] : id, filter))
            return true;
    }
    return false;
}

static void filter_rows(struct listing *listing, const char *filter)
{
    guint kept = 0;

    for (guint i = 0; i < listing->rows->len; i++) {
        if (row_matches(listing, row_at(listing, i), filter))
            *row_at(listing, kept++) = *row_at(listing, i);
    }
    g_array_set_size(listing->rows, kept);
}

struct order {
    int column;
    bool upwards;
};

static int by_column(const void *left_row, const void *right_row, void *data)
{
    const struct order *order = data;
    const struct row *left = left_row, *right = right_row;
    double a = left->numbers[order->column], b = right->numbers[order->column];

    if (isnan(a) || isnan(b))
        return !!isnan(a) - !!isnan(b);

    int upwards = left->texts[order->column]
                      ? g_ascii_strcasecmp(left->texts[order->column], right->texts[order->column])
                      : (a > b) - (a < b);
    return order->upwards ? upwards : -upwards;
}

static void add_cells(struct sheet *sheet, const struct listing *listing, const struct row *row)
{
    for (int i = 0; i < row->cells; i++) {
        enum cell_kind kind = listing->columns[i].kind;

        if (kind >= CELL_TEXT)
            sheet_cell(sheet, "%s", row->texts[i]);
        else if (isnan(row->numbers[i]))
            sheet_cell(sheet, "-");
        else if (kind == CELL_DURATION)
            sheet_duration(sheet, (uint64_t)row->numbers[i]);
        else if (kind == CELL_SHARE)
            sheet_percent(sheet, row->numbers[i], 1);
        else
            sheet_cell(sheet, "%.0f", row->numbers[i]);
    }
}

static void add_titles(struct sheet *sheet, const struct listing *listing, struct order order)
{
    for (int i = 0; listing->columns[i].title; i++) {
        const struct listing_column *column = &listing->columns[i];
        const char *mark = i != order.column ? "" : order.upwards ? " ^" : " v";
        g_autofree char *title = g_strconcat(column->title, mark, NULL);

        sheet_column(sheet,
                     column->kind == CELL_NAME   ? COLUMN_NAME
                     : column->kind == CELL_TEXT ? COLUMN_TEXT
                                                 : COLUMN_NUMBER,
                     title);
        if (*mark)
            sheet_style(sheet, STYLE_BOLD);
    }
}

static void scroll_to_selection(struct listing_view *view, int rows, int max_rows)
{
    view->page_rows = max_rows;
    view->selected = MAX(0, MIN(view->selected, rows - 1));
    view->first_shown = MAX(0, MIN(view->first_shown, rows - max_rows));
    view->first_shown = CLAMP(view->first_shown, view->selected - max_rows + 1, view->selected);
}

int listing_print(struct listing *listing, struct listing_view *view, int max_rows,
                  const struct terminal *terminal)
{
    for (view->column_count = 0; listing->columns[view->column_count].title;)
        view->column_count++;
    view->sort_column = MIN(view->sort_column, view->column_count - 1);

    bool upwards = listing->columns[view->sort_column].kind >= CELL_ID;
    struct order order = {view->sort_column, upwards != view->reversed};
    filter_rows(listing, view->filter);
    g_array_sort_with_data(listing->rows, by_column, &order);

    int rows = (int)listing->rows->len;
    scroll_to_selection(view, rows, MAX(max_rows, 1));
    view->has_selection = rows > 0;
    if (!rows) {
        terminal_print(terminal, STYLE_DIM, "  %s", *view->filter ? "no row matches" : "none");
        fputc('\n', terminal->out);
        return -1;
    }
    view->selected_key = row_at(listing, view->selected)->key;

    g_autoptr(Sheet) sheet = sheet_new();
    add_titles(sheet, listing, order);
    for (int i = view->first_shown; i < MIN(rows, view->first_shown + view->page_rows); i++)
        add_cells(sheet, listing, row_at(listing, i));
    sheet_print(sheet, terminal);
    return 1 + view->selected - view->first_shown;
}

static void type_filter(struct listing_view *view, gunichar key)
{
    char *end = view->filter + strlen(view->filter);
    const ptrdiff_t longest_character = 6;

    if (key == PRESS_ESCAPE)
        *view->filter = '\0';
    else if (key == PRESS_BACKSPACE && *view->filter)
        *g_utf8_prev_char(end) = '\0';
    else if (key < PRESS_UP && g_unichar_isprint(key) &&
             end - view->filter + longest_character < MAX_FILTER_BYTES)
        end[g_unichar_to_utf8(key, end)] = '\0';
    view->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
    view->selected = 0;
}

static bool move_selection(struct listing_view *view, gunichar key)
{
    if (key == PRESS_UP || key == 'k')
        view->selected--;
    else if (key == PRESS_DOWN || key == 'j')
        view->selected++;
    else if (key == PRESS_PAGE_UP)
        view->selected -= view->page_rows;
    else if (key == PRESS_PAGE_DOWN)
        view->selected += view->page_rows;
    else if (key == PRESS_HOME || key == PRESS_END)
        view->selected = key == PRESS_HOME ? 0 : G_MAXINT / 2;
    else
        return false;
    return true;
}

bool listing_view_press(struct listing_view *view, gunichar key)
{
    int columns = MAX(view->column_count, 1);

    if (view->typing) {
        type_filter(view, key);
    } else if (key == '/') {
        view->typing = true;
    } else if (key == PRESS_ESCAPE && *view->filter) {
        *view->filter = '\0';
    } else if (key == 's' || key == '>' || key == '<') {
        view->sort_column = (view->sort_column + (key == '<' ? columns - 1 : 1)) % columns;
        view->reversed = false;
    } else if (key == 'r') {
        view->reversed = !view->reversed;
    } else {
        return move_selection(view, key);
    }
    return true;
}

void listing_view_print_footer(const struct listing_view *view, const char *keys,
                               const struct terminal *terminal)
{
    if (view->typing || *view->filter)
        terminal_print(terminal, STYLE_YELLOW, "filter: %s%s  ", view->filter,
                       view->typing ? "_" : "");
    terminal_print(terminal, STYLE_DIM, "%s",
                   view->typing ? "Enter keeps it  Esc clears it" : keys);
}
