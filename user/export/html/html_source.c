#include "export/html/html_source.h"

#include "query/constructs.h"
#include "query/source/line_times.h"
#include "query/source/sources.h"

/* Of a file, only this much around the lines that ran goes into the page. */
#define CONTEXT_LINES 10

static const char *note_on(const struct view *view, const struct source_text *text)
{
    static const char *const notes[] = {
        [SOURCE_SHOWN] = NULL,
        [SOURCE_SHOWN_BUT_NEWER] = "This file is newer than the program, so its lines may be off.",
        [SOURCE_NOT_RECORDED] = "This file could not be read during the recording.",
        [SOURCE_MISSING] = "This file was not found. `--source-dir DIR` says where to look.",
        [SOURCE_CHANGED] = "This file has changed since the recording, so its text is left out.",
    };

    return view->embeds_source ? notes[text->status]
                               : "The page holds no source text. `--source` puts it in.";
}

static json_t *pragma_json(const struct profile *profile, uint32_t id)
{
    const struct frame *frame = profile_frame(profile, id);

    if (frame->kind != FRAME_CONSTRUCT)
        return json_pack("s?", !id ? NULL : frame->kind == FRAME_TASK ? "task" : "parallel");

    g_autofree char *description = construct_description(frame);
    return json_string(description);
}

static json_t *line_json(const struct profile *profile, const struct source_text *text,
                         const struct line_time *row)
{
    return json_pack("[I s? o IIII]", (json_int_t)row->line,
                     row->line <= text->line_count ? text->lines[row->line - 1] : NULL,
                     pragma_json(profile, row->construct), (json_int_t)row->ns[LINE_WORK],
                     (json_int_t)row->ns[LINE_TOTAL], (json_int_t)row->ns[LINE_WAIT],
                     (json_int_t)row->ns[LINE_BLAME]);
}

static json_t *file_json(const struct view *view, const struct line_time *rows, guint count)
{
    const struct profile *profile = view->selection->profile;
    struct source_text text = view->embeds_source
                                  ? source_text_read(profile, rows->file, view->source_folder)
                                  : (struct source_text){0};
    json_t *lines = json_array();
    uint64_t next = 1;

    for (guint i = 0; i < count; i++) {
        uint64_t own = rows[i].line;
        uint64_t last = MIN(own + CONTEXT_LINES, i + 1 < count ? rows[i + 1].line - 1 : UINT32_MAX);

        for (next = MAX(next, own - MIN(own, CONTEXT_LINES)); next <= last; next++) {
            struct line_time plain = {.line = (uint32_t)next};

            if (next == own || next <= text.line_count)
                json_array_append_new(lines,
                                      line_json(profile, &text, next == own ? &rows[i] : &plain));
        }
    }

    json_t *file = json_pack("{ss ss? so}", "path", profile_string(profile, rows->file), "note",
                             note_on(view, &text), "lines", lines);
    source_text_clear(&text);
    return file;
}

json_t *html_source_json(const struct view *view)
{
    g_autoptr(GArray) lines = line_times_new(view->selection);
    const struct line_time *rows = (const void *)lines->data;
    json_t *files = json_array();

    for (guint first = 0, end = 0; first < lines->len; first = end) {
        while (end < lines->len && rows[end].file == rows[first].file)
            end++;
        json_array_append_new(files, file_json(view, rows + first, end - first));
    }
    return files;
}
