#include "print/terminal.h"

#include <string.h>
#include <unistd.h>

#include "query/names/cxx_name.h"

#define ELLIPSIS ".."

struct terminal terminal_for(FILE *out)
{
    const char *no_colour = g_getenv("NO_COLOR");
    bool wanted = !(no_colour && *no_colour) && g_strcmp0(g_getenv("TERM"), "dumb") != 0;

    return (struct terminal){out, wanted && isatty(fileno(out)), TERMINAL_COLUMNS};
}

enum style style_of_state(enum state state)
{
    static const enum style styles[STATE_COUNT] = {
        [STATE_WORK] = STYLE_GREEN,     [STATE_RUNTIME] = STYLE_CYAN,
        [STATE_BARRIER] = STYLE_YELLOW, [STATE_TASKWAIT] = STYLE_YELLOW,
        [STATE_LOCK] = STYLE_RED,       [STATE_IDLE] = STYLE_DIM,
        [STATE_BLOCKED] = STYLE_BLUE,   [STATE_PREEMPTED] = STYLE_MAGENTA,
        [STATE_MPI] = STYLE_YELLOW,
    };

    return styles[state];
}

static void put_styled(const struct terminal *terminal, enum style style, const char *text)
{
    static const int codes[] = {
        [STYLE_BOLD] = 1,    [STYLE_DIM] = 2,   [STYLE_RED] = 31,     [STYLE_GREEN] = 32,
        [STYLE_YELLOW] = 33, [STYLE_BLUE] = 34, [STYLE_MAGENTA] = 35, [STYLE_CYAN] = 36,
    };

    if (terminal->colour && style != STYLE_PLAIN && *text)
        fprintf(terminal->out, "\033[%dm%s\033[0m", codes[style], text);
    else
        fputs(text, terminal->out);
}

void terminal_print(const struct terminal *terminal, enum style style, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    put_styled(terminal, style, text);
}

void terminal_heading(const struct terminal *terminal, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *title = text_elide(text, terminal->columns);
    fputc('\n', terminal->out);
    put_styled(terminal, STYLE_BOLD, title);
    fputc('\n', terminal->out);
}

static int width_at(const char *text)
{
    gunichar character = g_utf8_get_char(text);

    return g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
}

int text_width(const char *text)
{
    int width = 0;

    for (; *text; text = g_utf8_next_char(text))
        width += width_at(text);
    return width;
}

/* The end of the longest start of text that fits. */
static const char *skip_columns(const char *text, int width)
{
    while (*text && (width -= width_at(text)) >= 0)
        text = g_utf8_next_char(text);
    return text;
}

char *text_elide(const char *text, int width)
{
    int excess = text_width(text) - width;
    int kept = width - (int)strlen(ELLIPSIS);

    if (excess <= 0 || kept <= 0)
        return g_strndup(text, skip_columns(text, width) - text);

    const char *head_end = skip_columns(text, (kept + 1) / 2);
    const char *tail = head_end;
    for (excess += (int)strlen(ELLIPSIS); *tail && excess > 0; tail = g_utf8_next_char(tail))
        excess -= width_at(tail);
    return g_strdup_printf("%.*s" ELLIPSIS "%s", (int)(head_end - text), text, tail);
}

char *name_fit(const char *name, int width)
{
    g_auto(GStrv) forms = name_forms(name);
    char **form = forms;

    while (form[1] && text_width(*form) > width)
        form++;

    int excess = text_width(*form) - width;
    const char *space = strrchr(*form, ' ');
    const char *line = space ? strrchr(space, ':') ?: g_strrstr(space, "+0x") : NULL;
    if (excess <= 0 || !line)
        return text_elide(*form, width);

    g_autofree char *file = g_strndup(space + 1, line - space - 1);
    g_autofree char *short_file = text_elide(file, MAX(text_width(file) - excess, 0));
    g_autofree char *shortest =
        strstr(short_file, ELLIPSIS)
            ? g_strdup_printf("%.*s %s%s", (int)(space - *form), *form, short_file, line)
            : g_strdup_printf("%.*s%s%s", (int)(space - *form), *form,
                              *line == '+' ? " " ELLIPSIS : "", line);
    return text_elide(shortest, width);
}

int name_least_width(const char *name)
{
    g_auto(GStrv) forms = name_forms(name);

    return text_width(forms[g_strv_length(forms) - 1]);
}

static const char *line_end(const char *text, int width)
{
    const char *limit = skip_columns(text, MAX(width, 2));

    if (!*limit)
        return limit;
    const char *space = memrchr(text, ' ', limit - text + 1);
    return space && space > text ? space : limit;
}

void terminal_paragraph(const struct terminal *terminal, enum style style, const char *lead,
                        const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    int indent = text_width(lead);
    for (const char *start = text; *start; start += strspn(start, " ")) {
        const char *end = line_end(start, terminal->columns - indent);

        if (start == text)
            fputs(lead, terminal->out);
        else
            fprintf(terminal->out, "%*s", indent, "");
        terminal_print(terminal, style, "%.*s", (int)(end - start), start);
        fputc('\n', terminal->out);
        start = end;
    }
}
