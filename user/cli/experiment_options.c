#include "cli/experiment_options.h"

#include "cli/command.h"
#include "cli/option_values.h"
#include "target/launch/launch.h"

#define DEFAULT_ROUNDS 3
#define MOST_ROUNDS 100

enum {
    OPTION_JSON = 0x300
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct experiment_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        options->rounds = DEFAULT_ROUNDS;
        return 0;
    case OPTION_JSON:
        options->runner.output_to_stderr = true;
        return 0;
    case 'r':
        options->rounds = option_count(state, "-r", value, MOST_ROUNDS);
        return 0;
    case 'b':
        options->runner.budget_seconds = option_seconds(state, "--budget", value);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp experiment_argp = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, NULL, 0, "Print JSON, and send CMD's output to standard error",
             0},
            {"rounds", 'r', "N", 0,
             "Run each variant N times (default " G_STRINGIFY(DEFAULT_ROUNDS) ")", 0},
            {"budget", 'b', "SECONDS", 0, "Stop after SECONDS, and report the runs so far", 0},
            {0},
        },
    .parser = parse_option,
};

int experiment_status(bool succeeded, int stop_signal, GError **error)
{
    int status = command_status(succeeded, error);

    return stop_signal ? launch_end_alike((struct ending){ENDING_SIGNAL, stop_signal}) : status;
}
