#include "cli/command.h"
#include "cli/view_options.h"

#define DEFAULT_PATH "ompbpf.svg"

enum {
    OPTION_BOTTOM_UP = 0x100,
};

static error_t parse_option(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    struct view_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case OPTION_BOTTOM_UP:
        options->direction = CALLS_BOTTOM_UP;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"bottom-up", OPTION_BOTTOM_UP, NULL, 0, "Merge stacks from their leaves", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[FILE...]",
    .doc = "Draws a profile as one SVG file, with zoom and search, to open in a browser.\v"
           "Without -o it goes to standard output, or to " DEFAULT_PATH " if that is a terminal.\n"
           "\n"
           "Examples:\n"
           "  ompbpf flamegraph -o app.svg              where the threads' time goes\n"
           "  ompbpf flamegraph -m blame -o blame.svg   which code made the others wait",
    .children = (const struct argp_child[]){{&view_argp, 0, NULL, 0}, {0}},
};

static int run_flamegraph(int argc, char **argv)
{
    struct view_options options = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return write_view(&options, export_flamegraph, DEFAULT_PATH);
}

COMMAND("flamegraph", "draw a profile as an SVG flame graph", 70, run_flamegraph)
