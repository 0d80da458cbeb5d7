#include "top/dashboard.h"

#include "base/text.h"
#include "store/store.h"
#include "top/keys.h"
#include "top/views/callers.h"
#include "top/views/overview.h"
#include "top/views/threads.h"

#define LOGGED_ROWS 10
#define LOGGED_THREAD_LINES 33
#define KEYS "q quit  ? help  Enter callers  / filter  s sort  p pause  w save"

struct dashboard {
    enum tab tab;
    struct listing_view tab_views[TAB_COUNT];
    GArray *path;          /* the keys drilled through; see callers_listing() */
    GArray *path_views;    /* struct listing_view, one for each */
    struct window *paused; /* or NULL */
    bool helping;
    char *message; /* shown until the next key */
};

static const char help[] =
    "Keys\n"
    "  1-6, Tab, Shift-Tab    choose a tab\n"
    "  Up, Down, k, j         choose a row; also PgUp, PgDn, Home and End\n"
    "  Enter, Right           show its callers, or a lock's holders\n"
    "  Esc, Left, Backspace   go back\n"
    "  s or >, <              sort by the next or the previous column\n"
    "  r                      reverse the order\n"
    "  /                      show only the rows with some text; Esc shows all\n"
    "  p, Space               pause, or go on\n"
    "  w                      save the window as a profile, in this folder\n"
    "  q                      quit; the program runs on\n"
    "\n"
    "Columns\n"
    "  wall, gain             of the window's length; gain is what perfect balance\n"
    "                         and free scheduling would save\n"
    "  work, wait             of the region's or the thread's time\n"
    "  self, total            of all thread time: working in it, or anywhere under it\n"
    "  num, par.id            OpenMP's thread number and parallel id; - without the\n"
    "                         shim, which `ompbpf run` adds\n"
    "\n"
    "Bars\n";

struct dashboard *dashboard_new(void)
{
    struct dashboard *dashboard = g_new0(struct dashboard, 1);

    dashboard->path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    dashboard->path_views = g_array_new(FALSE, TRUE, sizeof(struct listing_view));
    return dashboard;
}

void dashboard_free(struct dashboard *dashboard)
{
    g_array_unref(dashboard->path);
    g_array_unref(dashboard->path_views);
    window_free(dashboard->paused);
    g_free(dashboard->message);
    g_free(dashboard);
}

static struct listing_view *current_view(struct dashboard *dashboard)
{
    if (!dashboard->path->len)
        return &dashboard->tab_views[dashboard->tab];
    return &g_array_index(dashboard->path_views, struct listing_view, dashboard->path->len - 1);
}

static void print_help(struct page *page)
{
    enum {
        STATES_IN_A_LINE = 5
    };

    fputs(help, page->terminal.out);
    for (int state = 0; state < STATE_COUNT; state++) {
        terminal_print(&page->terminal, style_of_state(state), "  %c %-12s", state_letter(state),
                       state_name(state));
        if ((state + 1) % STATES_IN_A_LINE == 0 || state + 1 == STATE_COUNT)
            fputc('\n', page->terminal.out);
    }
    page_go_to_last_line(page);
    terminal_print(&page->terminal, STYLE_DIM, "Press any key");
}

static void print_tab_names(const struct terminal *terminal, enum tab current)
{
    fputc('\n', terminal->out);
    for (enum tab tab = 0; tab < TAB_COUNT; tab++)
        terminal_print(terminal, tab == current ? STYLE_BOLD : STYLE_CYAN,
                       tab == current ? "[%d %s] " : " %d %s  ", tab + 1, tab_name(tab));
    fputc('\n', terminal->out);
}

static void print_listing(struct dashboard *dashboard, struct page *page,
                          const struct window *window)
{
    const GArray *path = dashboard->path;
    g_autoptr(Listing) listing = path->len ? callers_listing(window, dashboard->tab, path)
                                           : tab_listing(window, dashboard->tab);

    if (path->len) {
        g_autofree char *title = callers_title(window, dashboard->tab, path);
        g_autofree char *fitted = text_elide(title, page->terminal.columns);

        terminal_print(&page->terminal, STYLE_BOLD, "%s", fitted);
        fputc('\n', page->terminal.out);
    }

    int top = page_lines_used(page);
    int selected =
        listing_print(listing, current_view(dashboard), page->lines - top - 2, &page->terminal);
    if (selected >= 0 && top + selected < page->lines - 1)
        page->highlighted = top + selected;
}

static void print_window(struct dashboard *dashboard, struct page *page,
                         const struct window *window, const char *status)
{
    const int lines_around_tabs = 4;

    print_overview(&page->terminal, window, status);
    if (dashboard->tab != TAB_THREADS)
        print_threads(&page->terminal, window,
                      (page->lines - page_lines_used(page) - lines_around_tabs) * 2 / 3);
    print_tab_names(&page->terminal, dashboard->tab);
    print_listing(dashboard, page, window);
}

void dashboard_print(struct dashboard *dashboard, struct page *page, const struct window *window,
                     bool exited)
{
    if (dashboard->helping) {
        print_help(page);
        return;
    }
    if (dashboard->paused)
        print_window(dashboard, page, dashboard->paused, "paused");
    else if (window)
        print_window(dashboard, page, window, exited ? "exited" : NULL);
    else
        fputs(exited ? "The process exited before the first sample.\n" : "Sampling...\n",
              page->terminal.out);
    page_go_to_last_line(page);
    if (dashboard->message)
        terminal_print(&page->terminal, STYLE_YELLOW, "%s", dashboard->message);
    else
        listing_view_print_footer(current_view(dashboard), KEYS, &page->terminal);
}

static void set_depth(struct dashboard *dashboard, guint depth)
{
    g_array_set_size(dashboard->path, depth);
    g_array_set_size(dashboard->path_views, depth);
}

static void show_error(struct dashboard *dashboard, GError *error)
{
    dashboard->message = text_printable(g_strdelimit(error->message, "\n", '\0'));
    g_error_free(error);
}

static void toggle_pause(struct dashboard *dashboard, const struct window *window)
{
    GError *error = NULL;

    if (dashboard->paused) {
        g_clear_pointer(&dashboard->paused, window_free);
        set_depth(dashboard, 0); /* its keys may be frames that only the copy had */
    } else if (window) {
        dashboard->paused = window_freeze(window, &error);
    }
    if (error)
        show_error(dashboard, error);
}

static void save(struct dashboard *dashboard, const struct window *window)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *path = g_date_time_format(now, "ompbpf-%Y%m%d-%H%M%S.data");
    GError *error = NULL;
    struct window *frozen = window_freeze(dashboard->paused ? dashboard->paused : window, &error);

    if (frozen && profile_write(frozen->profile, path, &error))
        dashboard->message = g_strdup_printf("Saved. Next: ompbpf report %s", path);
    else
        show_error(dashboard, error);
    window_free(frozen);
}

static void drill(struct dashboard *dashboard)
{
    const struct listing_view *view = current_view(dashboard);
    bool is_root = dashboard->path->len && !view->selected_key;

    if (!view->has_selection || is_root)
        return;
    g_array_append_val(dashboard->path, view->selected_key);
    set_depth(dashboard, dashboard->path->len);
}

static void choose_tab(struct dashboard *dashboard, unsigned tab)
{
    dashboard->tab = tab % TAB_COUNT;
    set_depth(dashboard, 0);
}

static void navigate(struct dashboard *dashboard, gunichar key)
{
    if (key >= '1' && key < '1' + TAB_COUNT)
        choose_tab(dashboard, key - '1');
    else if (key == PRESS_TAB || key == PRESS_BACK_TAB)
        choose_tab(dashboard, dashboard->tab + (key == PRESS_TAB ? 1 : TAB_COUNT - 1));
    else if (key == PRESS_ENTER || key == PRESS_RIGHT)
        drill(dashboard);
    else if ((key == PRESS_ESCAPE || key == PRESS_LEFT || key == PRESS_BACKSPACE) &&
             dashboard->path->len)
        set_depth(dashboard, dashboard->path->len - 1);
}

bool dashboard_press(struct dashboard *dashboard, gunichar key, const struct window *window)
{
    if (key == PRESS_REDRAW)
        return true;
    g_clear_pointer(&dashboard->message, g_free);
    if (dashboard->helping)
        dashboard->helping = false;
    else if (listing_view_press(current_view(dashboard), key))
        return true;
    else if (key == 'q')
        return false;
    else if (key == '?' || key == 'h')
        dashboard->helping = true;
    else if (key == 'p' || key == ' ')
        toggle_pause(dashboard, window);
    else if (key == 'w' && window)
        save(dashboard, window);
    else
        navigate(dashboard, key);
    return true;
}

void dashboard_print_all(const struct terminal *terminal, const struct window *window, bool exited)
{
    g_autoptr(GDateTime) now = g_date_time_new_now_local();
    g_autofree char *time = g_date_time_format(now, "%F %T");

    fprintf(terminal->out, "ompbpf top at %s\n", time);
    print_overview(terminal, window, exited ? "exited" : NULL);
    print_threads(terminal, window, LOGGED_THREAD_LINES);
    for (enum tab tab = 0; tab < TAB_COUNT; tab++) {
        if (tab == TAB_THREADS)
            continue;

        g_autoptr(Listing) listing = tab_listing(window, tab);
        terminal_heading(terminal, "%s", tab_name(tab));
        listing_print(listing, &(struct listing_view){0}, LOGGED_ROWS, terminal);
    }
    fputc('\n', terminal->out);
}
