#include "binary/constructs/directives.h"

#include <stdlib.h>
#include <string.h>

#include "binary/source_file.h"

#define MAX_LINES_ABOVE 200

enum pattern {
    OTHER_CONSTRUCT = CONSTRUCT_KIND_COUNT, /* before it, the directives of each kind */
    BLOCK_END,
    STATIC_CHUNK,
    FORTRAN_DIRECTIVE,
    COMMENT,
    PREPROCESSOR_ELSE,
    PATTERN_COUNT,
};

#define SENTINEL "^(\\s*#\\s*pragma\\s+omp|\\s*_Pragma\\s*\\(\\s*\"omp|(\\s*!|[c*])\\$omp)\\s+"
#define FORTRAN_SENTINEL "^\\s*[!c*]\\$omp"
#define COMBINED SENTINEL "((target|teams|distribute|parallel)\\s*)*"

static const char *const patterns[PATTERN_COUNT] = {
    [CONSTRUCT_LOOP] = COMBINED "(for|do|loop|distribute|workshare)\\b",
    [CONSTRUCT_SINGLE] = COMBINED "(single|workshare)\\b",
    [CONSTRUCT_SECTIONS] = COMBINED "sections\\b",
    [CONSTRUCT_BARRIER] = SENTINEL "barrier\\b",
    [OTHER_CONSTRUCT] = SENTINEL "(end|parallel|(for|do|single|sections|workshare|barrier)\\b)",
    [BLOCK_END] = "^[^/]*}\\s*(/.*)?$|^\\s*end\\s*(do|if)\\b",
    [STATIC_CHUNK] = "\\bschedule\\s*\\([\\w\\s,:]*static\\s*,\\s*([1-9]\\d{0,8})\\s*\\)",
    [FORTRAN_DIRECTIVE] = FORTRAN_SENTINEL,
    [COMMENT] = "//.*|/\\*.*?\\*/|" FORTRAN_SENTINEL "[^!]*\\K!.*",
    [PREPROCESSOR_ELSE] = "^\\s*#\\s*el(se|if)\\b",
};

struct directives {
    struct module *module;
    GHashTable *files; /* a path -> a GPtrArray of its lines, which is empty if they are unknown */
};

struct directives *directives_new(struct module *module)
{
    struct directives *directives = g_new(struct directives, 1);

    directives->module = module;
    directives->files = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    return directives;
}

void directives_free(struct directives *directives)
{
    g_hash_table_unref(directives->files);
    g_free(directives);
}

static const GRegex *regex_of(unsigned pattern)
{
    static GRegex *compiled[PATTERN_COUNT];

    if (!compiled[pattern])
        compiled[pattern] = g_regex_new(patterns[pattern], G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    return compiled[pattern];
}

static bool matches(unsigned pattern, const char *line)
{
    return g_regex_match(regex_of(pattern), line, 0, NULL);
}

static GPtrArray *read_lines(struct module *module, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    bool is_newer;
    g_autoptr(GBytes) text = source_file_read(module_open_source(module, path, &is_newer));
    size_t size = 0;
    const char *at = text && !is_newer ? g_bytes_get_data(text, &size) : NULL;

    while (size) {
        const char *end = memchr(at, '\n', size);
        size_t length = end ? end + 1 - at : (ptrdiff_t)size;

        g_ptr_array_add(lines, g_strchomp(g_strndup(at, length)));
        at += length;
        size -= length;
    }
    return lines;
}

static const GPtrArray *lines_of(struct directives *directives, const char *path)
{
    if (!g_hash_table_contains(directives->files, path))
        g_hash_table_insert(directives->files, (void *)path, read_lines(directives->module, path));
    return g_hash_table_lookup(directives->files, path);
}

static char *without_comments(const char *line)
{
    return g_strchomp(g_regex_replace_literal(regex_of(COMMENT), line, -1, 0, " ", 0, NULL));
}

/* A directive goes on after a backslash in C, and after an ampersand in Fortran. */
static uint32_t static_chunk(const GPtrArray *lines, guint index)
{
    /* There is no telling which of several directives the preprocessor kept. */
    if (index && matches(PREPROCESSOR_ELSE, lines->pdata[index - 1]))
        return 0;
    for (; index < lines->len; index++) {
        g_autofree char *line = without_comments(lines->pdata[index]);
        g_autoptr(GMatchInfo) match = NULL;

        if (g_regex_match(regex_of(STATIC_CHUNK), line, 0, &match)) {
            g_autofree char *digits = g_match_info_fetch(match, 1);

            return strtoul(digits, NULL, 10);
        }
        if (!g_str_has_suffix(line, "\\") && !g_str_has_suffix(line, "&"))
            break;
    }
    return 0;
}

/* Whether the statement that a directive of C applies to has its semicolon above that line. */
static bool ends_above(const GPtrArray *lines, uint32_t directive_line, uint32_t line)
{
    int depth = 0;

    if (matches(FORTRAN_DIRECTIVE, lines->pdata[directive_line - 1]))
        return false;
    for (uint32_t number = directive_line; number < line; number++) {
        g_autofree char *code = without_comments(lines->pdata[number - 1]);

        for (const char *at = code; *at; at++) {
            depth += (*at == '(' || *at == '{') - (*at == ')' || *at == '}');
            if (*at == ';' && !depth)
                return true;
        }
    }
    return false;
}

bool directives_find(struct directives *directives, struct source_frame statement,
                     struct construct *construct)
{
    const GPtrArray *lines = statement.file ? lines_of(directives, statement.file) : NULL;
    uint32_t reach = construct->kind == CONSTRUCT_BARRIER ? 0 : MAX_LINES_ABOVE;

    if (!lines || statement.line > lines->len)
        return false;
    for (uint32_t number = statement.line; number && statement.line - number <= reach; number--) {
        const char *line = lines->pdata[number - 1];

        if (matches(construct->kind, line)) {
            if (ends_above(lines, number, statement.line))
                return false;
            construct->place = statement;
            construct->place.line = number;
            if (construct->schedule == SCHEDULE_STATIC && !construct->chunk)
                construct->chunk = static_chunk(lines, number - 1);
            return true;
        }
        if (number <= statement.function_line || matches(OTHER_CONSTRUCT, line) ||
            (number < statement.line && matches(BLOCK_END, line)))
            break;
    }
    return false;
}
