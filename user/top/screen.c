#include "top/screen.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>
#include <wctype.h>

#include "base/error.h"
#include "top/keys.h"

#define ESCAPE_DELAY_MS 25
#define CONTROL_L 12
#define DELETE 127

/* The parameters of the escape sequences that output/terminal.c writes. */
enum {
    SGR_BOLD = 1,
    SGR_DIM = 2,
    SGR_BLACK = 30,
};

static SCREEN *screen;
static bool colour;

static void restore_and_die(int number)
{
    if (screen)
        endwin(); /* NOLINT(bugprone-signal-handler): the process is lost in any case */
    raise(number);
}

static void restore_on_crash(void)
{
    static const int fatal[] = {SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGTRAP};
    struct sigaction action = {.sa_handler = restore_and_die, .sa_flags = SA_RESETHAND};

    for (size_t i = 0; i < G_N_ELEMENTS(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}

static void start_colours(void)
{
    colour = terminal_for(stdout).colour && has_colors() && start_color() == OK;
    if (!colour)
        return;

    short background = use_default_colors() == OK ? -1 : COLOR_BLACK;
    for (short number = COLOR_RED; number <= COLOR_CYAN; number++)
        init_pair(number, number, background);
}

bool screen_open(GError **error)
{
    screen = newterm(NULL, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        const char *name = g_getenv("TERM");

        screen_close();
        return fail(
            error, "cannot draw on a terminal of the type '%s'\nset TERM, or use -b for plain text",
            name ? name : "");
    }
    restore_on_crash();
    cbreak();
    noecho();
    nodelay(stdscr, TRUE);
    keypad(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    start_colours();
    return true;
}

void screen_close(void)
{
    if (!screen)
        return;
    endwin();
    delscreen(g_steal_pointer(&screen));
}

void screen_start_page(struct page *page)
{
    page_open(page, COLS, LINES, true);
}

static attr_t attribute_of(long parameter)
{
    if (parameter == SGR_BOLD)
        return A_BOLD;
    if (parameter == SGR_DIM)
        return colour ? A_DIM : A_NORMAL;
    return colour && parameter > SGR_BLACK ? COLOR_PAIR(parameter - SGR_BLACK) : A_NORMAL;
}

/* Returns the new column. Nothing is drawn past the right edge, where it would wrap. */
static int draw_character(int row, int column, wchar_t character)
{
    if (!iswprint(character))
        character = '?';

    int end = column + wcwidth(character);
    if (end <= COLS && end > column)
        move(row, column);
    if (end <= COLS)
        addnwstr(&character, 1);
    return end;
}

static void draw(const struct page *page)
{
    const char *end = page->text + page->size;
    int row = 0;
    int column = 0;

    for (const char *at = page->text; at < end && row < LINES; at = g_utf8_next_char(at)) {
        if (*at == '\n') {
            row++;
            column = 0;
        } else if (*at == '\033') {
            attrset(attribute_of(strtol(at + 2, (char **)&at, 10)));
        } else {
            column = draw_character(row, column, (wchar_t)g_utf8_get_char(at));
        }
    }
}

void screen_show(struct page *page)
{
    fflush(page->terminal.out);
    attrset(A_NORMAL);
    erase();
    draw(page);
    if (page->highlighted >= 0)
        mvchgat(page->highlighted, 0, -1, A_REVERSE, 0, NULL);
    refresh();
    page_close(page);
}

static gunichar function_key(wint_t code)
{
    static const struct {
        wint_t code;
        gunichar key;
    } keys[] = {
        {KEY_UP, PRESS_UP},         {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},     {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},     {KEY_END, PRESS_END},
        {KEY_BTAB, PRESS_BACK_TAB}, {KEY_BACKSPACE, PRESS_BACKSPACE},
        {KEY_ENTER, PRESS_ENTER},   {KEY_F(1), '?'},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        if (keys[i].code == code)
            return keys[i].key;
    }
    return PRESS_REDRAW;
}

gunichar screen_take_key(void)
{
    wint_t code;
    int kind = get_wch(&code);

    if (kind == ERR)
        return PRESS_NOTHING;
    if (kind == KEY_CODE_YES)
        return function_key(code);
    if (code == CONTROL_L)
        clearok(curscr, TRUE);
    if (code == CONTROL_L || code == 0)
        return PRESS_REDRAW;
    return code == DELETE || code == '\b' ? PRESS_BACKSPACE : code;
}

bool screen_is_gone(void)
{
    struct pollfd input = {.fd = STDIN_FILENO};

    return poll(&input, 1, 0) > 0;
}
