#include <unistd.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/shared_options.h"
#include "record/pipeline/collector.h"
#include "top/top.h"

#define DEFAULT_WINDOW_S 5
#define SHORTEST_INTERVAL_S 0.05

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct top_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->runtime_frames;
        state->child_inputs[1] = &options->sampler;
        return 0;
    case 'p':
        options->pid = (pid_t)option_count(state, "-p", value, G_MAXINT32);
        return 0;
    case 'b':
        options->batch = true;
        return 0;
    case 'n':
        options->refreshes = option_count(state, "-n", value, G_MAXUINT32);
        return 0;
    case 'd':
        options->interval_s = option_seconds(state, "-d", value);
        if (options->interval_s < SHORTEST_INTERVAL_S)
            argp_error(state, "-d needs %g seconds or more", SHORTEST_INTERVAL_S);
        return 0;
    case 'w':
        options->window_s = option_seconds(state, "-w", value);
        return 0;
    case 'F':
        options->frequency_hz = option_count(state, "-F", value, G_MAXUINT32);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"pid", 'p', "PID", 0, "Watch this process, and its descendants", 0},
            {"batch", 'b', NULL, 0, "Print plain text; the default if there is no terminal", 0},
            {"count", 'n', "COUNT", 0, "Stop after this many refreshes", 0},
            {"delay", 'd', "SECONDS", 0, "Time between refreshes (default 1)", 0},
            {"window", 'w', "SECONDS", 0, "Time that each refresh covers (default 5)", 0},
            {"frequency", 'F', "HZ", 0, "Samples a second (default 499)", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Shows a running OpenMP program live. Without -p it lists the candidates.\v"
           "Press ? for the keys.\n"
           "\n"
           "Examples:\n"
           "  sudo ompbpf top                             pick a process\n"
           "  sudo ompbpf top -b -d 60 -p 4121 >top.log   log a minute at a time",
    .children =
        (const struct argp_child[]){{.argp = &runtime_frames_argp}, {.argp = &sampler_argp}, {0}},
};

static int run_top(int argc, char **argv)
{
    struct top_options options = {
        .batch = !isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO),
        .interval_s = 1,
        .window_s = DEFAULT_WINDOW_S,
        .frequency_hz = DEFAULT_FREQUENCY_HZ,
    };
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return command_status(top_run(&options, &error), &error);
}

COMMAND("top", "watch a running program live", 30, run_top)
