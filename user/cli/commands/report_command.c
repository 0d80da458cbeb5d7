#include <argp.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/shared_options.h"
#include "print/json.h"
#include "print/output_file.h"
#include "report/report.h"
#include "store/merge/merge.h"
#include "store/store.h"

#define MOST_THREADS 65536

enum {
    OPTION_CALLERS = 0x100,
    OPTION_CALLEES,
    OPTION_THREADS,
};

struct report_options {
    const char *const *inputs;
    struct listing_options listing;
    bool runtime_frames;
    const char *function;
    bool callers;
    bool callees;
    uint32_t threads;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct report_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->listing;
        state->child_inputs[1] = &options->runtime_frames;
        return 0;
    case OPTION_CALLERS:
    case OPTION_CALLEES:
        if (options->function && !g_str_equal(options->function, argument))
            argp_error(state, "--callers and --callees take one function between them");
        options->function = argument;
        *(key == OPTION_CALLERS ? &options->callers : &options->callees) = true;
        return 0;
    case OPTION_THREADS:
        options->threads = option_count(state, "--threads", argument, MOST_THREADS);
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        options->inputs = option_profiles(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"callers", OPTION_CALLERS, "FUNCTION", 0, "Show only who calls FUNCTION", 0},
            {"callees", OPTION_CALLEES, "FUNCTION", 0, "Show only what FUNCTION calls", 0},
            {"threads", OPTION_THREADS, "N", 0,
             "Rank the findings for a team of N threads, in the best case", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[FILE...]",
    .doc = "Says where the threads' time went, who made them wait, and what to fix first.\v"
           "FILE defaults to " DEFAULT_PROFILE_PATH ", and can be a job's folder.\n"
           "\n"
           "Examples:\n"
           "  ompbpf report --time 10:             leave out the first ten seconds\n"
           "  ompbpf report --under solve          only the time in which solve runs\n"
           "  ompbpf report --region solve.c:120   one region, and its functions\n"
           "  ompbpf report --threads 64           what to fix before running on 64 cores\n"
           "  ompbpf report --callers solve        the lines that call solve",
    .children =
        (const struct argp_child[]){{.argp = &listing_argp}, {.argp = &runtime_frames_argp}, {0}},
};

static bool show_neighbours(const struct report_options *options, const struct selection *selection,
                            struct visible_stacks *visible, FILE *out, GError **error)
{
    struct terminal terminal = terminal_for(out);
    struct function_neighbours neighbours;

    if (!functions_neighbours(selection, visible, options->function, &neighbours, error))
        return false;
    if (!options->callers)
        g_clear_pointer(&neighbours.callers, g_array_unref);
    if (!options->callees)
        g_clear_pointer(&neighbours.callees, g_array_unref);
    if (options->listing.json)
        json_print(report_json_neighbours(selection->profile, &neighbours), out);
    else
        report_print_neighbours(&terminal, selection->profile, &neighbours);
    function_neighbours_clear(&neighbours);
    return true;
}

static void show_report(const struct report_options *options, const struct selection *selection,
                        struct visible_stacks *visible, FILE *out)
{
    g_autoptr(Summary) summary = summary_new(selection);
    g_autoptr(Findings) findings = findings_new(summary, options->threads);
    struct terminal terminal = terminal_for(out);

    if (options->listing.json)
        json_print(report_json(summary, visible, findings), out);
    else
        report_print(&terminal, summary, visible, options->listing.all_rows, findings);
}

static bool report(const struct report_options *options, GError **error)
{
    g_autoptr(Profile) profile = profiles_read(options->inputs, error);
    g_autoptr(Selection) selection =
        profile ? selection_new(profile, &options->listing.filter, error) : NULL;
    g_autoptr(OutputFile) file =
        selection ? output_file_open("-", (const char *[]){NULL}, error) : NULL;

    if (!file)
        return false;

    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, options->runtime_frames);
    if (!options->function)
        show_report(options, selection, visible, output_file_stream(file));
    else if (!show_neighbours(options, selection, visible, output_file_stream(file), error))
        return false;
    return output_file_commit(file, error);
}

static int run_report(int argc, char **argv)
{
    struct report_options options = {0};
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return command_status(report(&options, &error), &error);
}

COMMAND("report", "say where the time went, and what to fix first", 40, run_report)
