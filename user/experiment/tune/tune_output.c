#include "experiment/tune/tune_output.h"

#include <math.h>

#include "base/format.h"
#include "base/text.h"
#include "experiment/variables.h"
#include "print/json.h"
#include "print/sheet.h"

static void add_row(struct sheet *sheet, const struct trial *trial, const struct trial *baseline)
{
    g_autofree char *settings = settings_text(trial->settings);

    if (trial_has_time(trial))
        sheet_duration(sheet, (uint64_t)timings_median(trial->timings));
    else
        sheet_cell(sheet, "%s",
                   trial->failure        ? "failed"
                   : trial->was_too_slow ? "too slow"
                                         : "not run");
    if (trial != baseline && trial_has_time(trial) && trial_has_time(baseline))
        sheet_cell(sheet, "%+.0f%%",
                   100 * (timings_median(trial->timings) / timings_median(baseline->timings) - 1));
    else
        sheet_blank(sheet);
    sheet_cell(sheet, "%u", trial->timings->len);
    sheet_cell(sheet, "%s", *settings ? settings : "nothing changed");
    if (trial->failure)
        sheet_remark(sheet, "A run %s.", trial->failure);
}

static void print_trials(const struct terminal *terminal, const char *title,
                         struct trial *const *trials, guint count)
{
    g_autoptr(Sheet) sheet = sheet_new();

    sheet_column(sheet, COLUMN_NUMBER, "median");
    sheet_column(sheet, COLUMN_NUMBER, "change");
    sheet_column(sheet, COLUMN_NUMBER, "runs");
    sheet_column(sheet, COLUMN_TEXT, "settings");
    for (guint i = 0; i < count; i++)
        add_row(sheet, trials[i], trials[0]);
    terminal_heading(terminal, "%s", title);
    sheet_print(sheet, terminal);
}

static void print_gain(const struct terminal *terminal, const struct tuning *tuning)
{
    struct difference gain = timings_gain(tuning->unchanged->timings, tuning->chosen->timings);
    double before_ns = timings_median(tuning->unchanged->timings);
    g_autofree char *command = command_text(tuning->command, tuning->chosen->settings);
    g_autofree char *printable = text_printable(command);

    terminal_heading(terminal, "Run it like this");
    terminal_print(terminal, STYLE_GREEN, "  %s", printable);
    fputc('\n', terminal->out);
    terminal_paragraph(
        terminal, STYLE_PLAIN, "  ",
        "That gains %s of %s (%.0f%%). At 95%% confidence, the gain is between %s and %s.",
        format_duration((uint64_t)gain.ns).text, format_duration((uint64_t)before_ns).text,
        100 * gain.ns / before_ns, format_duration((uint64_t)gain.low_ns).text,
        format_duration((uint64_t)gain.high_ns).text);
}

void tuning_print(const struct terminal *terminal, const struct tuning *tuning)
{
    print_trials(terminal, "Trials", (struct trial **)tuning->trials->pdata, tuning->trials->len);
    if (tuning->chosen)
        print_trials(terminal, "Fresh runs of the best",
                     (struct trial *[]){tuning->unchanged, tuning->chosen}, 2);
    if (tuning->chosen && tuning_has_gain(tuning)) {
        print_gain(terminal, tuning);
    } else {
        terminal_heading(terminal, "%s",
                         tuning->was_cut_short ? "No gain was confirmed" : "Nothing helps");
        terminal_paragraph(terminal, STYLE_PLAIN, "  ", "%s",
                           tuning->was_cut_short
                               ? "There were too few runs to tell a gain from noise."
                               : "No setting made the command faster by more than its runs differ. "
                                 "`ompbpf report` says what to change in the code.");
    }
    for (guint i = 0; i < tuning->notes->len; i++)
        terminal_paragraph(terminal, STYLE_YELLOW, "Note: ", "%s", (char *)tuning->notes->pdata[i]);
}

static json_t *settings_json(char **settings)
{
    json_t *object = json_object();

    for (; settings && *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);

        json_object_set_new(object, parts[0], parts[1] ? json_string(parts[1]) : json_null());
    }
    return object;
}

static json_t *median_json(const struct trial *trial)
{
    return json_real_seconds(trial_has_time(trial) ? timings_median(trial->timings) : NAN);
}

/* The error reaches to the end of the interval that is nearer to no gain. */
static json_t *trial_json(const struct trial *trial, const struct trial *baseline, bool is_fresh)
{
    struct difference gain = {NAN, NAN, NAN};

    if (trial_has_time(trial) && trial_has_time(baseline))
        gain = timings_gain(baseline->timings, trial->timings);
    return json_pack(
        "{so so so so sb sb si sb}", "settings", settings_json(trial->settings), "wall_s",
        median_json(trial), "gain_s", json_real_seconds(gain.ns), "error_s",
        json_real_seconds(gain.ns > 0 ? gain.ns - gain.low_ns : gain.high_ns - gain.ns), "failed",
        trial->failure != NULL, "too_slow", trial->was_too_slow, "runs", trial->timings->len,
        "confirming", is_fresh);
}

json_t *tuning_json(const struct tuning *tuning)
{
    const struct trial *baseline = tuning_trial(tuning, 0);
    json_t *trials = json_array();
    json_t *notes = json_array();

    for (guint i = 1; i < tuning->trials->len; i++)
        json_array_append_new(trials, trial_json(tuning_trial(tuning, i), baseline, false));
    if (tuning->chosen)
        json_array_append_new(trials, trial_json(tuning->chosen, tuning->unchanged, true));
    for (guint i = 0; i < tuning->notes->len; i++)
        json_array_append_new(notes, json_string(tuning->notes->pdata[i]));
    return json_pack(
        "{si so so so sb so}", "schema", SCHEMA_VERSION, "baseline_s",
        median_json(trial_has_time(tuning->unchanged) ? tuning->unchanged : baseline), "trials",
        trials, "best",
        settings_json(tuning->chosen && tuning_has_gain(tuning) ? tuning->chosen->settings : NULL),
        "complete", !tuning->was_cut_short, "notes", notes);
}
