#include <argp.h>

#include "base/error.h"
#include "cli/command.h"
#include "store/merge/merge.h"

struct arguments {
    const char *output;
    char **inputs;
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0, "The profile to write; - is standard output", 0},
    {0},
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case 'o':
        arguments->output = value;
        return 0;
    case ARGP_KEY_ARGS:
        arguments->inputs = state->argv + state->next;
        return 0;
    case ARGP_KEY_END:
        if (!arguments->output)
            argp_error(state, "name the output with -o");
        if (!arguments->inputs)
            argp_error(state, "name the profiles to merge");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "-o FILE FILE...",
    .doc = "Joins the profiles of a job's nodes or ranks into one.\v"
           "Example:\n"
           "  ompbpf merge -o job.data rank-*.data\n"
           "  ompbpf report job.data",
};

static void print_result(const struct merge_result *result)
{
    unsigned files = result->files;

    print_warning("merged %u file%s: %u process%s, %u thread%s%s", files, files == 1 ? "" : "s",
                  result->processes, result->processes == 1 ? "" : "es", result->threads,
                  result->threads == 1 ? "" : "s",
                  result->complete ? "" : "\nat least one of the recordings was cut short");
}

static int run(int argc, char **argv)
{
    struct arguments arguments = {0};
    struct merge_result result;
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &arguments);

    bool merged =
        profiles_merge((const char *const *)arguments.inputs, arguments.output, &result, &error);
    if (merged)
        print_result(&result);
    return command_status(merged, &error);
}

COMMAND(.name = "merge", .summary = "join the profiles of several nodes or ranks",
        .help_order = 100, .run = run)
