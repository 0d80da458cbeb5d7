/* The curves as inline SVG. Every name passes through put(), which escapes it. */
#include <math.h>

#include "base/format.h"
#include "experiment/scale/scale_output.h"
#include "profile/place.h"

#define MOST_CHARTS 9
/* A chart's plot, in its own units. */
#define LEFT 44.0
#define TOP 12.0
#define WIDTH 330.0
#define HEIGHT 210.0

static const char head[] =
    "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; img-src data:; "
    "style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
    "<link rel=\"icon\" href=\"data:,\">\n<style>\n"
    ":root { color-scheme: light dark; font: 15px/1.45 system-ui, sans-serif; }\n"
    "body { max-width: 1100px; margin: 0 auto; padding: 8px 20px 40px; overflow-wrap: anywhere; }\n"
    "h1 { font-size: 20px; } h2 { font-size: 17px; margin-top: 28px; }\n"
    ".row { display: flex; flex-wrap: wrap; gap: 12px 32px; align-items: flex-start; }\n"
    "figure { margin: 0; width: 330px; max-width: 100%; } figure.main { width: 480px; }\n"
    "svg text { fill: currentColor; font-size: 12px; } polyline { fill: none; stroke-width: 2; }\n"
    ".grid { stroke: #8884; } .ideal { stroke: #888; color: #888; stroke-dasharray: 2 4; }\n"
    ".best { stroke: #d08000; color: #d08000; stroke-dasharray: 7 4; }\n"
    ".measured { stroke: #2878d0; color: #2878d0; } circle { fill: #2878d0; }\n"
    "table { border-collapse: collapse; } td, th { padding: 3px 10px; text-align: right; "
    "white-space: nowrap; border-bottom: 1px solid #8884; } tr > :first-child { text-align: left; "
    "}\n"
    "li p { margin: 2px 0 12px; }\n</style>\n";

G_GNUC_PRINTF(2, 3) static void put(FILE *out, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *markup = g_markup_vprintf_escaped(format, arguments);
    va_end(arguments);
    fputs(markup, out);
}

enum curve {
    CURVE_IDEAL,
    CURVE_BEST_CASE,
    CURVE_MEASURED,
    CURVES,
};

struct chart {
    const struct scaling *scaling;
    enum part_kind kind;
    const char *part; /* NULL for the whole program */
    double highest;
};

static double speedup_on(const struct chart *chart, enum curve curve,
                         const struct scaled_team *team)
{
    if (curve == CURVE_IDEAL)
        return scaling_ideal_speedup(chart->scaling, team);
    if (chart->part)
        return curve == CURVE_MEASURED
                   ? scaling_part_speedup(chart->scaling, team, chart->kind, chart->part)
                   : NAN;
    return scaling_speedup(chart->scaling,
                           curve == CURVE_MEASURED ? team->typical->wall_ns : team->best_case_ns);
}

/* Teams double, so that axis is logarithmic. */
static double x_of(const struct chart *chart, const struct scaled_team *team)
{
    return LEFT + WIDTH * log(scaling_ideal_speedup(chart->scaling, team)) /
                      log(scaling_ideal_speedup(chart->scaling, scaling_last_team(chart->scaling)));
}

static double y_of(const struct chart *chart, double speedup)
{
    return TOP + HEIGHT * (1 - speedup / chart->highest);
}

static void write_axes(const struct chart *chart, FILE *out)
{
    for (int quarter = 0; quarter <= 4; quarter++) {
        double speedup = chart->highest * quarter / 4;

        put(out,
            "<path class=\"grid\" d=\"M%.1f %.1fh%.1f\"/><text x=\"%.1f\" y=\"%.1f\" "
            "text-anchor=\"end\">%.3g</text>\n",
            LEFT, y_of(chart, speedup), WIDTH, LEFT - 8, y_of(chart, speedup) + 4, speedup);
    }
    for (guint i = 0; i < chart->scaling->teams->len; i++) {
        const struct scaled_team *team = scaling_team(chart->scaling, i);

        put(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">%u</text>\n",
            x_of(chart, team), TOP + HEIGHT + 18, team->threads);
    }
    put(out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"middle\">threads</text>\n",
        LEFT + WIDTH / 2, TOP + HEIGHT + 34);
}

static void write_curve(const struct chart *chart, enum curve curve, FILE *out)
{
    static const char *const classes[] = {"ideal", "best", "measured"};
    g_autoptr(GString) points = g_string_new(NULL);

    for (guint i = 0; i < chart->scaling->teams->len; i++) {
        const struct scaled_team *team = scaling_team(chart->scaling, i);
        double speedup = speedup_on(chart, curve, team);

        if (isnan(speedup))
            continue;
        g_string_append_printf(points, "%.1f,%.1f ", x_of(chart, team), y_of(chart, speedup));
        if (curve == CURVE_MEASURED)
            put(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"4\"><title>%.2f on %u</title></circle>\n",
                x_of(chart, team), y_of(chart, speedup), speedup, team->threads);
    }
    put(out, "<polyline class=\"%s\" points=\"%s\"/>\n", classes[curve], points->str);
}

static void write_chart(struct chart chart, FILE *out)
{
    for (guint i = 0; i < chart.scaling->teams->len * CURVES; i++)
        chart.highest = fmax(
            chart.highest,
            ceil(speedup_on(&chart, i % CURVES, scaling_team(chart.scaling, i / CURVES)) - 0.01));
    put(out,
        "<figure class=\"%s\"><svg viewBox=\"0 0 390 262\" role=\"img\" aria-label=\"speed-up\">\n",
        chart.part ? "part" : "main");
    write_axes(&chart, out);
    for (int curve = 0; curve < CURVES; curve++)
        write_curve(&chart, curve, out);
    fputs("</svg><figcaption>", out);
    if (!chart.part)
        fputs("Speed-up: <b class=\"measured\">measured</b>, <b class=\"best\">the model's best "
              "case</b> and <b class=\"ideal\">ideal</b>.",
              out);
    else if (isnan(scaling_part_inflation(chart.scaling, chart.kind, chart.part)))
        put(out, "<b>%s</b>", chart.part);
    else
        put(out, "<b>%s</b><br>work inflation %.2f", chart.part,
            scaling_part_inflation(chart.scaling, chart.kind, chart.part));
    fputs("</figcaption></figure>\n", out);
}

static void write_table(const struct scaling *scaling, FILE *out)
{
    g_autoptr(GPtrArray) kinds = scaling_shown_causes(scaling);
    const struct scaled_team *first = scaling_team(scaling, 0);
    const struct scaled_team *end = first + scaling->teams->len;

    fputs("<table><tr><th>threads", out);
    for (const struct scaled_team *team = first; team < end; team++)
        put(out, "<th>%u", team->threads);
    fputs("\n<tr><td>wall time", out);
    for (const struct scaled_team *team = first; team < end; team++)
        put(out, "<td>%s", format_duration((uint64_t)team->typical->wall_ns).text);
    fputs("\n<tr><td>speed-up", out);
    for (const struct scaled_team *team = first; team < end; team++)
        put(out, "<td>%.2f", scaling_speedup(scaling, team->typical->wall_ns));
    fputs("\n<tr><td>efficiency", out);
    for (const struct scaled_team *team = first; team < end; team++)
        put(out, "<td>%.0f%%",
            100 * scaling_speedup(scaling, team->typical->wall_ns) /
                scaling_ideal_speedup(scaling, team));
    for (guint row = 0; row < kinds->len; row++) {
        put(out, "\n<tr><td>lost to %s<td>", (char *)kinds->pdata[row]);
        for (const struct scaled_team *team = first + 1; team < end; team++)
            put(out, "<td>%ld%%", lround(100 * scaling_cause_share(team, kinds->pdata[row])));
    }
    fputs("</table>\n", out);
}

static void write_findings(const struct scaling *scaling, FILE *out)
{
    const GArray *list = scaling->findings->list;

    put(out, "<h2>Fix first, for %u threads</h2>\n%s<ol id=\"findings\">\n",
        scaling_last_team(scaling)->threads, list->len ? "" : "Nothing stands out.");
    for (guint i = 0; i < list->len; i++) {
        const struct finding *finding = finding_at(list, i);
        g_autofree char *place = place_text(scaling->largest->profile, finding->place);

        put(out, "<li><b>%s: %s</b>, gain %s %s (%.0f%%)<p>%s</p>\n", cause_kind(finding->cause),
            place, bound_words(finding->bound), format_duration(finding->gain_ns).text,
            100 * (double)finding->gain_ns / scaling->findings->wall_ns, finding->text);
    }
    fputs("</ol>\n", out);
}

static void write_parts(const struct scaling *scaling, enum part_kind kind, FILE *out)
{
    const struct scaled_team *last = scaling_last_team(scaling);
    g_autoptr(GPtrArray) keys = scaling_parts(scaling, kind);

    put(out, "<h2>%s</h2>\n<div class=\"row\">\n", kind == PART_REGION ? "Regions" : "Constructs");
    for (guint i = 0; i < MIN(keys->len, MOST_CHARTS); i++) {
        if (scaling_part(last, kind, keys->pdata[i])->wall_ns >=
            SHOWN_SHARE * last->typical->wall_ns)
            write_chart((struct chart){scaling, kind, keys->pdata[i], 0}, out);
    }
    fputs("</div>\n", out);
}

void scaling_write_html(const struct scaling *scaling, FILE *out)
{
    const char *command = scaling_last_team(scaling)->typical->command;

    fputs(head, out);
    put(out,
        "<title>%s - ompbpf scale</title>\n</head>\n<body>\n<h1>%s</h1>\n<p>The best number of "
        "threads is %u.</p>\n",
        command, command, scaling->best_threads);
    for (guint i = 0; i < scaling->notes->len; i++)
        put(out, "<p>Note: %s</p>\n", (char *)scaling->notes->pdata[i]);
    fputs("<div class=\"row\">\n", out);
    write_chart((struct chart){.scaling = scaling}, out);
    write_table(scaling, out);
    fputs("</div>\n", out);
    write_findings(scaling, out);
    write_parts(scaling, PART_REGION, out);
    if (scaling_has_inner_constructs(scaling))
        write_parts(scaling, PART_CONSTRUCT, out);
    fputs("</body>\n</html>\n", out);
}
