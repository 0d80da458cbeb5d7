/*
 * The HTML report: fixed markup, styles and scripts from assets/, and one block of JSON. Names are
 * only ever in the JSON. The page's security policy allows that one script and no request.
 */
#include <string.h>

#include "export/export.h"
#include "export/html/html_source.h"
#include "export/html/html_stacks.h"
#include "export/names.h"
#include "findings/evidence.h"
#include "print/json.h"
#include "profile/place.h"
#include "query/names/cxx_name.h"
#include "report/report_conditions.h"
#include "report/report_findings.h"

#define SHA256_BYTES 32
#define LONG_NAME 32

static const char body[] =
#include "assets/report.html.inc"
    ;
static const char style[] =
#include "assets/report.css.inc"
    ;
static const char script[] =
#include "assets/frame_keys.js.inc"
#include "assets/labels.js.inc"

#include "assets/report_address.js.inc"
#include "assets/report_flame.js.inc"
#include "assets/report_focus.js.inc"
#include "assets/report_lanes.js.inc"
#include "assets/report_links.js.inc"
#include "assets/report_lists.js.inc"
#include "assets/report_phases.js.inc"
#include "assets/report_range.js.inc"
#include "assets/report_source.js.inc"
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

/* The frames that the report's regions and their constructs are, in the report's order. */
static json_t *region_ids_json(const struct summary *summary)
{
    json_t *list = json_array();

    for (guint i = 0; i < summary->regions->len; i++) {
        const struct region_summary *row =
            &g_array_index(summary->regions, struct region_summary, i);
        json_t *constructs = json_array();

        for (guint at = 0; at < row->constructs->len; at++)
            json_array_append_new(constructs,
                                  json_integer(construct_row(row->constructs, at)->construct));
        json_array_append_new(
            list, json_pack("{sI so}", "id", (json_int_t)row->region, "constructs", constructs));
    }
    return list;
}

/* From each long name of a function to the same without template arguments. */
static json_t *short_names_json(const struct profile *profile)
{
    json_t *names = json_object();

    for (uint32_t id = 1; id < profile_frame_count(profile); id++) {
        const char *name = place_function(profile, id);

        if (strlen(name) > LONG_NAME && !json_object_get(names, name)) {
            g_autofree char *bare = name_without_templates(name);

            json_object_set_new(names, name, json_string(bare));
        }
    }
    return names;
}

static json_t *ranks_json(const struct summary *summary)
{
    json_t *list = json_array();

    for (guint i = 0; i < summary->processes->len; i++) {
        const struct process *process = profile_process(summary->profile, i);
        const struct process_summary *sums = summary_process(summary, i);

        if (process->rank != UNKNOWN && sums->counts)
            json_array_append_new(list,
                                  json_pack("{si so so so}", "rank", process->rank, "host",
                                            json_profile_string(summary->profile, process->host),
                                            "states", json_states(&sums->states), "serial_s",
                                            json_seconds(sums->serial_ns - sums->mpi_wall_ns)));
    }
    return list;
}

bool export_html(const struct view *view, FILE *out, GError **error)
{
    g_autoptr(Summary) summary = summary_new(view->selection);
    g_autoptr(Findings) findings = findings_new(summary, 0);
    struct evidence_sets evidence = evidence_find(findings, summary->profile);
    g_autofree uint32_t *findings_of_context = evidence.by_context;
    g_autofree char *program = program_title(view->selection);
    g_autofree char *summary_line = view_summary(view);
    json_auto_t *data = json_pack("{ss ss}", "program", program, "summary", summary_line);

    json_object_set_new(data, "process", leading_process_json(summary));
    json_object_set_new(data, "metric", json_string(metric_name(view->metric)));
    json_object_set_new(data, "some_threads", json_boolean(view->selection->some_threads));
    json_object_set_new(data, "conditions", report_condition_lines(summary));
    json_object_set_new(data, "report", report_json(summary, view->visible, findings));
    json_object_set_new(data, "main_states", json_states(summary_main_states(summary)));
    json_object_set_new(data, "program_s", json_seconds(summary->program_ns));
    json_object_set_new(data, "findings_wall_s", json_real_seconds(findings->wall_ns));
    json_object_set_new(data, "blame_findings", json_integer(evidence.of_blame));
    json_object_set_new(data, "projects", json_boolean(report_can_project(summary)));
    json_object_set_new(data, "region_ids", region_ids_json(summary));
    json_object_set_new(data, "short_names", short_names_json(summary->profile));
    json_object_set_new(data, "ranks", ranks_json(summary));
    json_object_set_new(data, "source", html_source_json(view));
    if (!html_add_stacks(data, view, summary, findings_of_context, error))
        return false;
    write_head(program, out);
    fprintf(out, "<body>\n%s<script id=\"data\" type=\"application/json\">", body);
    json_dump_callback(data, write_json_part, out, JSON_COMPACT);
    fprintf(out, "</script>\n<script>%s</script>\n</body>\n</html>\n", script);
    return true;
}
