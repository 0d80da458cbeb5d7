#include "query/source/sources.h"

#include <string.h>

#include "base/rights.h"
#include "base/text.h"
#include "binary/source_file.h"
#include "profile/hot_code.h"

/* With a checksum of NULL, any record of the file will do. */
static const struct code_source *find_record(const struct profile *profile, uint32_t file,
                                             const char *checksum)
{
    GArray *sources = profile_code_sources(profile);

    for (guint i = 0; i < sources->len; i++) {
        const struct code_source *source = &g_array_index(sources, struct code_source, i);

        if (source->file == file &&
            (!checksum || !g_strcmp0(profile_string(profile, source->checksum), checksum)))
            return source;
    }
    return NULL;
}

static void split_lines(GBytes *bytes, struct source_text *text)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size);
    g_autofree char *whole = g_strndup(data ?: "", size);

    text->lines = g_strsplit(whole, "\n", -1);
    for (char **line = text->lines; *line; line++) {
        g_autofree char *raw = *line;
        g_auto(GStrv) parts = g_strsplit(g_strchomp(raw), "\t", -1);
        g_autofree char *spaced = g_strjoinv("    ", parts);

        *line = text_printable(spaced);
        text->line_count++;
    }
}

static void try_path(const struct profile *profile, uint32_t file, const char *path,
                     struct source_text *text)
{
    identity_enter(identity_of_invoker());
    int fd = open_regular_file(path);
    identity_leave();

    g_autoptr(GBytes) bytes = source_file_read(fd);
    if (!bytes)
        return;
    g_autofree char *checksum = source_file_checksum(bytes);
    const struct code_source *record = find_record(profile, file, checksum);
    text->status = !record            ? SOURCE_CHANGED
                   : record->is_newer ? SOURCE_SHOWN_BUT_NEWER
                                      : SOURCE_SHOWN;
    if (record)
        split_lines(bytes, text);
}

struct source_text source_text_read(const struct profile *profile, uint32_t file,
                                    const char *folder)
{
    const char *path = profile_string(profile, file);
    struct source_text text = {.status = SOURCE_MISSING};

    if (!path || !find_record(profile, file, NULL))
        return (struct source_text){.status = SOURCE_NOT_RECORDED};
    try_path(profile, file, path, &text);
    for (const char *tail = path; folder && tail && !text.lines; tail = strchr(tail + 1, '/')) {
        g_autofree char *moved = g_build_filename(folder, tail, NULL);

        try_path(profile, file, moved, &text);
        if (!*tail)
            break;
    }
    return text;
}

void source_text_clear(struct source_text *text)
{
    g_clear_pointer(&text->lines, g_strfreev);
}

const char *source_text_line(const struct source_text *text, uint32_t line)
{
    const char *indented = line && line <= text->line_count ? text->lines[line - 1] : "";

    return indented + strspn(indented, " ");
}
