/*
 * The HTML report: fixed markup, styles and scripts from assets/, and one block of JSON. Names are
 * only ever in the JSON. The page's security policy allows that one script and no request.
 */
#include <string.h>

#include "export/export.h"
#include "export/html/html_stacks.h"
#include "export/names.h"
#include "report/report_conditions.h"

#define SHA256_BYTES 32

static const char body[] =
#include "assets/report.html.inc"
    ;
static const char style[] =
#include "assets/report.css.inc"
    ;
static const char script[] =
#include "assets/search.js.inc"

#include "assets/report_flame.js.inc"
#include "assets/report_lanes.js.inc"
#include "assets/report_stacks.js.inc"
#include "assets/report_summary.js.inc"
#include "assets/report_table.js.inc"
#include "assets/report_timeline.js.inc"
#include "assets/report_widgets.js.inc"

#include "assets/report.js.inc"
    ;

static char *policy_hash(const char *text)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_BYTES];
    gsize size = sizeof(digest);

    g_checksum_update(checksum, (const guchar *)text, -1);
    g_checksum_get_digest(checksum, digest, &size);
    return g_base64_encode(digest, size);
}

static void write_head(const char *program, FILE *out)
{
    g_autofree char *title = g_markup_escape_text(program, -1);
    g_autofree char *script_hash = policy_hash(script);
    g_autofree char *style_hash = policy_hash(style);

    fprintf(out,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
            "img-src data:; script-src 'sha256-%s'; style-src 'sha256-%s'\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<link rel=\"icon\" href=\"data:,\">\n"
            "<title>%s - ompbpf</title>\n<style>%s</style>\n</head>\n",
            script_hash, style_hash, title, style);
}

/* A '<' in a string could otherwise end the script element that holds the JSON. */
static int write_json_part(const char *text, size_t size, void *out)
{
    for (const char *bracket; (bracket = memchr(text, '<', size));) {
        fwrite(text, 1, bracket - text, out);
        fputs("\\u003c", out);
        size -= bracket + 1 - text;
        text = bracket + 1;
    }
    fwrite(text, 1, size, out);
    return 0;
}

static json_t *leading_process_json(const struct summary *summary)
{
    const struct process *process = summary_leading_process(summary);

    if (!process)
        return json_object();
    return json_pack("{ss? ss? ss}", "command", profile_string(summary->profile, process->command),
                     "runtime", profile_string(summary->profile, process->runtime), "source",
                     source_name(process->source));
}

bool export_html(const struct view *view, FILE *out, GError **error)
{
    g_autoptr(Summary) summary = summary_new(view->selection);
    g_autofree char *program = program_title(view->selection);
    g_autofree char *summary_line = view_summary(view);
    json_auto_t *data = json_pack("{ss ss}", "program", program, "summary", summary_line);

    json_object_set_new(data, "process", leading_process_json(summary));
    json_object_set_new(data, "metric", json_string(metric_name(view->metric)));
    json_object_set_new(data, "some_threads", json_boolean(view->selection->some_threads));
    json_object_set_new(data, "conditions", report_condition_lines(summary));
    json_object_set_new(data, "report", report_json(summary, view->visible, 0));
    if (!html_add_stacks(data, view, error))
        return false;
    write_head(program, out);
    fprintf(out, "<body>\n%s<script id=\"data\" type=\"application/json\">", body);
    json_dump_callback(data, write_json_part, out, JSON_COMPACT);
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
    return true;
}
