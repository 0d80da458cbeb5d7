#include "query/names/spelling.h"

#include <string.h>

#include "base/error.h"
#include "profile/place.h"
#include "query/names/cxx_name.h"
#include "query/tally.h"

#define MOST_TITLES 3

enum fit {
    FIT_NONE,
    FIT_ELIDED, /* with ".." for a part, as a narrow column has it */
    FIT_OTHER_CASE,
    FIT_WITHOUT_TEMPLATES,
    FIT_WITHOUT_SCOPES,
    FIT_EXACT,
};

/* "NAME", "NAME FILE:LINE", "NAME [parallel FILE:LINE]", "FILE:LINE" or "NAME:LINE", in parts. */
struct spelling {
    char *whole;
    char *name;     /* what precedes the location, or NULL */
    char *location; /* or NULL */
    char *stem;     /* the location without its line */
    uint32_t line;
    GHashTable *fits; /* a function's string id -> struct fits */
};

static char *without_spaces(const char *text)
{
    g_auto(GStrv) words = g_strsplit(text, " ", -1);

    return g_strjoinv("", words);
}

static void drop_parameters(char *name)
{
    char *end = name + strlen(name) - (g_str_has_suffix(name, ")const") ? strlen("const") : 0);
    int depth = 0;

    if (end == name || end[-1] != ')' || g_str_has_suffix(name, "operator()"))
        return;
    do {
        end--;
        depth += (*end == ')') - (*end == '(');
    } while (depth && end > name);
    if (end > name)
        *end = '\0';
}

/* Python's scopes end in a dot. A file's name, as in "libm.so+0x10", has no scopes. */
static bool ends_in_whole_scopes(const char *name, const char *end)
{
    if (g_str_equal(name, end))
        return true;
    for (const char *rest = name; (rest = name_after_scope(rest));) {
        if (g_str_equal(rest, end))
            return true;
    }
    size_t start = strlen(name) - strlen(end);
    return g_str_has_suffix(name, end) && start && name[start - 1] == '.' && !strchr(name, '+');
}

static bool is_elided_as(const char *text, const char *wanted)
{
    const char *gap = strstr(wanted, "..");

    return gap && strlen(wanted) > 2 && strncmp(text, wanted, gap - wanted) == 0 &&
           g_str_has_suffix(text + (gap - wanted), gap + 2);
}

static enum fit fit_of_name(const char *name, const char *wanted)
{
    if (!wanted || g_str_equal(name, wanted))
        return wanted ? FIT_EXACT : FIT_NONE;

    g_autofree char *tight = without_spaces(name);
    g_autofree char *end = without_spaces(wanted);
    drop_parameters(end);
    drop_parameters(tight);
    if (ends_in_whole_scopes(tight, end))
        return FIT_WITHOUT_SCOPES;

    g_autofree char *bare = name_without_templates(tight);
    if (ends_in_whole_scopes(bare, end))
        return FIT_WITHOUT_TEMPLATES;

    /* Fortran's names are in lower case in the program, however its source spells them. */
    g_autofree char *lower = g_ascii_strdown(bare, -1);
    g_autofree char *lower_end = g_ascii_strdown(end, -1);
    if (ends_in_whole_scopes(lower, lower_end))
        return FIT_OTHER_CASE;

    g_auto(GStrv) forms = name_forms(name);
    return is_elided_as(name, wanted) || is_elided_as(forms[g_strv_length(forms) - 1], wanted)
               ? FIT_ELIDED
               : FIT_NONE;
}

static struct spelling parse(const char *wanted)
{
    struct spelling spelling = {.whole = g_strstrip(g_strdup(wanted)),
                                .fits = g_hash_table_new_full(NULL, NULL, NULL, g_free)};
    g_autoptr(GRegex) form = g_regex_new(
        "^(?:(.*\\S) +\\[[a-z]+ (.+)\\]|(?:(.*\\S) +)?(\\S+(?::\\d+(?:#\\d+)?|\\+0x[0-9a-f]+)))$",
        G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!g_regex_match(form, spelling.whole, 0, &match))
        return spelling;

    int first = g_str_has_suffix(spelling.whole, "]") ? 1 : 3;
    spelling.name = g_match_info_fetch(match, first);
    spelling.location = g_match_info_fetch(match, first + 1);
    if (!*spelling.name)
        g_clear_pointer(&spelling.name, g_free);

    const char *colon = strrchr(spelling.location, ':');
    spelling.line = colon && !strchr(colon, '#') ? g_ascii_strtoull(colon + 1, NULL, 10) : 0;
    spelling.stem = spelling.line ? g_strndup(spelling.location, colon - spelling.location)
                                  : g_strdup(spelling.location);
    return spelling;
}

struct fits {
    uint8_t whole;
    uint8_t name;
    uint8_t before_line; /* of all that precedes ":LINE" */
};

static struct fits fits_of(const struct profile *profile, struct spelling *spelling, uint32_t frame)
{
    void *key = GUINT_TO_POINTER(profile_frame(profile, frame)->function);
    struct fits *known = g_hash_table_lookup(spelling->fits, key);

    if (!known) {
        const char *name = place_function(profile, frame);
        g_autofree char *before_line =
            spelling->line
                ? g_strndup(spelling->whole, strrchr(spelling->whole, ':') - spelling->whole)
                : NULL;

        known = g_new(struct fits, 1);
        *known = (struct fits){fit_of_name(name, spelling->whole),
                               fit_of_name(name, spelling->name), fit_of_name(name, before_line)};
        g_hash_table_insert(spelling->fits, key, known);
    }
    return *known;
}

static bool names_file(const char *path, const char *wanted)
{
    if (!path)
        return false;

    g_autofree char *base = g_path_get_basename(path);
    size_t start = strlen(path) - strlen(wanted);
    return (g_str_has_suffix(path, wanted) && (!start || path[start - 1] == '/')) ||
           is_elided_as(base, wanted);
}

static bool is_at_line(const struct frame *frame, uint32_t line)
{
    return frame->line == line || frame->function_line == line || frame->pragma_line == line;
}

static bool is_at_location(struct profile *profile, const struct spelling *spelling, uint32_t id)
{
    const struct frame *frame = profile_frame(profile, id);
    const char *file = profile_string(profile, frame->file);

    if (spelling->line)
        return is_at_line(frame, spelling->line) && names_file(file, spelling->stem);
    if (frame->kind == FRAME_FUNCTION)
        return names_file(file, spelling->stem);

    g_autofree char *location = place_location(profile, profile_region_of(profile, id));
    return names_file(location, spelling->location);
}

static enum fit fit_of_frame(struct profile *profile, struct spelling *spelling, uint32_t frame)
{
    struct fits fits = fits_of(profile, spelling, frame);
    enum fit with_location = spelling->name ? fits.name : FIT_EXACT;
    enum fit best = fits.whole;

    if (spelling->location && with_location > best && is_at_location(profile, spelling, frame))
        best = with_location;
    if (spelling->line && is_at_line(profile_frame(profile, frame), spelling->line))
        best = MAX(best, fits.before_line);
    return best;
}

/* As a report prints it, even if the cut spans the name and the place, or the file's has a space.
 */
static bool has_label(struct profile *profile, uint32_t frame, const char *wanted)
{
    g_autofree char *location = place_location(profile, frame);
    g_autofree char *whole = g_strjoin(" ", place_function(profile, frame), location, NULL);
    g_auto(GStrv) forms = name_forms(whole);
    bool has = false;

    for (char **form = forms; *form; form++)
        has |= g_str_equal(*form, wanted) || is_elided_as(*form, wanted);
    return has;
}

static void add_labelled(struct profile *profile, const char *wanted, frame_test *test,
                         const void *data, GHashTable *frames)
{
    for (uint32_t frame = 1; frame < profile_frame_count(profile); frame++) {
        if ((!test || test(profile, frame, data)) &&
            (has_label(profile, frame, wanted) ||
             has_label(profile,
                       profile_frame(profile, frame)->kind == FRAME_FUNCTION
                           ? profile_function_of(profile, frame)
                           : profile_region_of(profile, frame),
                       wanted)))
            g_hash_table_add(frames, GUINT_TO_POINTER(frame));
    }
}

bool frame_is_among(G_GNUC_UNUSED const struct profile *profile, uint32_t frame, const void *data)
{
    return frames_have((GHashTable *)data, frame);
}

GHashTable *spelling_find(struct profile *profile, const char *wanted, frame_test *test,
                          const void *data)
{
    struct spelling spelling = parse(wanted);
    GHashTable *frames = g_hash_table_new(NULL, NULL);
    enum fit best = FIT_ELIDED;

    for (uint32_t frame = 1; *spelling.whole && frame < profile_frame_count(profile); frame++) {
        enum fit fit = !test || test(profile, frame, data) ? fit_of_frame(profile, &spelling, frame)
                                                           : FIT_NONE;

        if (fit > best)
            g_hash_table_remove_all(frames);
        if (fit >= best)
            g_hash_table_add(frames, GUINT_TO_POINTER(frame));
        best = MAX(best, fit);
    }
    if (!g_hash_table_size(frames) && spelling.location)
        add_labelled(profile, spelling.whole, test, data, frames);
    g_free(spelling.whole);
    g_free(spelling.name);
    g_free(spelling.location);
    g_free(spelling.stem);
    g_hash_table_unref(spelling.fits);
    return frames;
}

static void append_title(GString *title, struct profile *profile, uint32_t function,
                         bool with_place)
{
    g_autofree char *location = place_location(profile, function);

    g_string_append_printf(title, "%s%s%s%s", title->len ? ", " : "",
                           place_function(profile, function), with_place ? " " : "",
                           with_place ? location : "");
}

char *spelling_title(struct profile *profile, GHashTable *frames, bool tells_overloads_apart)
{
    g_autoptr(Tally) functions = tally_new();
    g_autoptr(Tally) namesakes = tally_new();
    GString *title = g_string_new(NULL);

    for (uint32_t frame = 1; frame < profile_frame_count(profile); frame++) {
        uint32_t function = frames_have(frames, frame) ? profile_function_of(profile, frame) : 0;
        uint32_t name = profile_frame(profile, frame)->function;

        if (function && !tally_get(functions, function) &&
            (tells_overloads_apart || !tally_get(namesakes, name))) {
            tally_add(functions, function, 1);
            tally_add(namesakes, name, 1);
        }
    }

    g_autoptr(GArray) list = tally_sorted(functions);
    for (guint i = 0; i < MIN(list->len, MOST_TITLES); i++) {
        uint32_t function = g_array_index(list, struct share, i).id;

        append_title(title, profile, function,
                     tally_get(namesakes, profile_frame(profile, function)->function) > 1);
    }
    if (list->len > MOST_TITLES)
        g_string_append_printf(title, " and %u more", list->len - MOST_TITLES);
    return g_string_free(title, FALSE);
}

/* libc's memcpy is named for a CPU, so a part is often what is typed. */
bool spelling_refuse(const struct profile *profile, const char *wanted, GError **error)
{
    for (uint32_t frame = 1; *wanted && frame < profile_frame_count(profile); frame++) {
        const char *name = place_function(profile, frame);

        if (!profile_frame(profile, frame)->hidden && !g_str_equal(name, wanted) &&
            strcasestr(name, wanted))
            return fail(error, "no samples in a function named '%s'\ndid you mean '%s'?", wanted,
                        name);
    }
    return fail(error, "no samples in a function named '%s'\n`ompbpf report --all` lists them",
                wanted);
}
