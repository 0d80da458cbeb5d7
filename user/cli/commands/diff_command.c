#include <math.h>
#include <stdlib.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/shared_options.h"
#include "diff/diff_output.h"
#include "diff/run_faults.h"
#include "print/json.h"
#include "print/output_file.h"
#include "store/job_folder.h"
#include "store/merge/merge.h"

enum {
    OPTION_FAIL_ABOVE = 0x100,
    OPTION_FLAMEGRAPH,
};

struct diff_options {
    const char *inputs[3]; /* old, new and NULL */
    struct listing_options listing;
    bool runtime_frames;
    double fail_above; /* NAN if not asked for */
    const char *flamegraph;
    enum metric metric;
};

static double parse_percent(struct argp_state *state, const char *text)
{
    char *end;
    double percent = g_ascii_strtod(text, &end);

    if (end == text || (*end && !g_str_equal(end, "%")) || !isfinite(percent) || percent < 0)
        argp_error(state, "--fail-above needs a percentage of 0 or more, such as 5");
    return percent;
}

static void check_options(struct argp_state *state, const struct diff_options *options)
{
    if (!options->inputs[1])
        argp_error(state, "name two profiles: OLD and NEW");
    if (options->metric != METRIC_TIME && !options->flamegraph)
        argp_error(state, "-m chooses the metric of --flamegraph, which is missing");
    if (options->listing.json && g_strcmp0(options->flamegraph, "-") == 0)
        argp_error(state, "the JSON and the flame graph cannot both go to standard output");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct diff_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->listing;
        state->child_inputs[1] = &options->runtime_frames;
        return 0;
    case OPTION_FAIL_ABOVE:
        options->fail_above = parse_percent(state, argument);
        return 0;
    case OPTION_FLAMEGRAPH:
        options->flamegraph = argument;
        return 0;
    case 'm':
        if (!metric_parse(argument, &options->metric, NULL) || options->metric == METRIC_EVENT)
            argp_error(state, "-m takes time, cpu, work, wait or blame");
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num > 1)
            argp_error(state, "name two profiles only; `ompbpf merge` combines several");
        options->inputs[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_END:
        check_options(state, options);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0,
             "Exit with 3 if the wall time grew by more than this, and with 1 if a run failed or "
             "was cut short",
             0},
            {"flamegraph", OPTION_FLAMEGRAPH, "OUT.svg", 0,
             "Also draw NEW's flame graph, coloured by what changed", 0},
            {"metric", 'm', "METRIC", 0, "Of the flame graph: time, cpu, work, wait or blame", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "OLD NEW",
    .doc = "Compares two profiles of one job: regions, locks, functions and states.\v"
           "Filters apply to both. With --region, the wall time is that region's.\n"
           "\n"
           "Examples:\n"
           "  ompbpf diff ompbpf.data.old ompbpf.data         the last two recordings\n"
           "  ompbpf diff --fail-above 5 main.data pr.data    for CI",
    .children =
        (const struct argp_child[]){{.argp = &listing_argp}, {.argp = &runtime_frames_argp}, {0}},
};

struct input {
    char *name;
    struct profile *profile;
    struct selection *selection;
    struct summary *summary;
    struct visible_stacks *visible;
};

static void input_clear(struct input *input)
{
    g_clear_pointer(&input->visible, visible_stacks_free);
    g_clear_pointer(&input->summary, summary_free);
    selection_free(input->selection);
    profile_free(input->profile);
    g_free(input->name);
}

typedef struct input Input;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Input, input_clear)

static bool input_read(struct input *input, const char *path, GError **error)
{
    input->name = text_printable(path);
    input->profile = profiles_read((const char *[]){path, NULL}, error);
    return input->profile;
}

static bool input_select(struct input *input, const struct input *other,
                         const struct diff_options *options, GError **error)
{
    struct filter filter = options->listing.filter;

    filter.partner = other->profile;
    input->selection = selection_new(input->profile, &filter, error);
    if (!input->selection) {
        g_prefix_error(error, "%s: ", input->name);
        return false;
    }
    input->summary = summary_new(input->selection);
    input->visible = visible_stacks_new(input->profile, options->runtime_frames);
    return true;
}

static bool check_samples(const struct input *input, GError **error)
{
    if (input->summary->threads->len)
        return true;

    g_autofree char *fault = run_fault(input->selection);
    return fail(error, "%s has no samples to compare%s%s\n`ompbpf report` says why", input->name,
                fault ? ", and " : "", fault ?: "");
}

static bool write_flamegraph(const struct diff_options *options, const struct diff *diff,
                             struct diff_names names, GError **error)
{
    g_autoptr(OutputFile) file = output_file_open(options->flamegraph, options->inputs, error);

    if (!file)
        return false;
    diff_flamegraph(diff, names, options->metric, output_file_stream(file));
    return output_file_commit(file, error);
}

static bool print_diff(const struct diff_options *options, const struct diff *diff,
                       struct diff_names names, GError **error)
{
    g_autoptr(OutputFile) file = output_file_open("-", options->inputs, error);

    if (!file)
        return false;

    struct terminal terminal = terminal_for(output_file_stream(file));
    if (options->listing.json)
        json_print(diff_json(diff, names), terminal.out);
    else
        diff_print(&terminal, diff, names, options->listing.all_rows);
    return output_file_commit(file, error);
}

/* Equal stretches of two runs tell nothing of the whole, but their regions can be compared. */
static bool are_regions_of_equal_stretches(const struct diff *diff)
{
    return diff->new.summary->selection->some_regions &&run_is_only_timed(diff->old.fault) &&
           run_is_only_timed(diff->new.fault);
}

static int judge(const struct diff_options *options, const struct diff *diff,
                 struct diff_names names, GError **error)
{
    g_autofree char *later = job_folder_later_run(options->inputs[1]);
    bool is_old_worse = diff->old.fault && (!diff->new.fault || run_is_only_timed(diff->new.fault));
    const char *fault = is_old_worse ? diff->old.fault : diff->new.fault;

    if (later) {
        fail(error,
             "--fail-above cannot judge %s: a later run is in %s\nrecord again, or remove that",
             names.new, later);
        return EXIT_FAILURE;
    }
    if (fault && !are_regions_of_equal_stretches(diff)) {
        fail(error, "%s %s\n--fail-above judges only whole, successful runs",
             is_old_worse ? names.old : names.new, fault);
        return EXIT_FAILURE;
    }
    if (!diff_is_regression(diff, options->fail_above))
        return EXIT_SUCCESS;
    fail(error, "regression: wall time %s, above the limit of %g%%",
         format_relative_change(&diff->wall).text, options->fail_above);
    return EXIT_REGRESSION;
}

static int compare(const struct diff_options *options, GError **error)
{
    g_auto(Input) old = {0};
    g_auto(Input) new = {0};

    if (!input_read(&old, options->inputs[0], error) ||
        !input_read(&new, options->inputs[1], error) || !input_select(&old, &new, options, error) ||
        !input_select(&new, &old, options, error) || !check_samples(&old, error) ||
        !check_samples(&new, error))
        return EXIT_FAILURE;

    g_autoptr(Diff) diff = diff_new(old.summary, old.visible, new.summary, new.visible);
    struct diff_names names = {old.name, new.name};
    if (options->flamegraph && !write_flamegraph(options, diff, names, error))
        return EXIT_FAILURE;
    if (g_strcmp0(options->flamegraph, "-") != 0 && !print_diff(options, diff, names, error))
        return EXIT_FAILURE;
    return isnan(options->fail_above) ? EXIT_SUCCESS : judge(options, diff, names, error);
}

static int run_diff(int argc, char **argv)
{
    struct diff_options options = {.fail_above = NAN};
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &options);

    int status = compare(&options, &error);
    if (error)
        print_failure(error);
    return status;
}

COMMAND("diff", "compare two profiles", 90, run_diff)
