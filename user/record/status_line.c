#include "record/status_line.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define USUAL_WIDTH 80

/* 0 if nothing should be drawn. */
static int terminal_width(void)
{
    struct winsize size;

    if (ioctl(STDERR_FILENO, TIOCGWINSZ, &size) != 0 || g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return 0;
    pid_t foreground = tcgetpgrp(STDERR_FILENO);
    if (foreground > 0 && foreground != getpgrp())
        return 0;
    return size.ws_col ? size.ws_col : USUAL_WIDTH;
}

/* The cursor is put back, so the target's own output goes on where it left off. */
static void replace_from(int column, const char *text)
{
    fprintf(stderr, "\0337\033[%dG\033[K%s\0338", column, text);
}

static char *describe(const struct profile *profile, bool shared)
{
    const struct recording *recording = &profile->recording;
    uint64_t seconds = recording->wall_ns / NS_PER_SECOND;
    GString *text = g_string_new(NULL);

    g_string_printf(text, "[recording %" PRIu64 ":%02" PRIu64 ", %" PRIu64 " samples", seconds / 60,
                    seconds % 60, recording->samples);
    if (recording->lost)
        g_string_append_printf(text, ", %" PRIu64 " lost", recording->lost);
    return g_string_free(g_string_append(text, shared ? "]" : "; Ctrl-C stops]"), FALSE);
}

void status_line_draw(struct status_line *line, const struct profile *profile)
{
    g_autofree char *text = describe(profile, line->shared);
    int spare = terminal_width() - (int)strlen(text);

    if (spare <= 0)
        return;
    line->column = line->shared ? spare : 1;
    replace_from(line->column, text);
}

void status_line_erase(struct status_line *line)
{
    if (line->column && terminal_width())
        replace_from(line->column, "");
    line->column = 0;
}
