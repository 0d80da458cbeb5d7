#include "cli/command.h"
#include "cli/experiment_options.h"
#include "experiment/tune/tune_output.h"
#include "print/json.h"
#include "print/output_file.h"

static error_t parse_option(int key, G_GNUC_UNUSED char *value, struct argp_state *state)
{
    struct experiment_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = options;
        return 0;
    case ARGP_KEY_ARGS:
        options->runner.command = state->argv + state->next;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "nothing to tune: give -- CMD");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .parser = parse_option,
    .args_doc = "-- CMD...",
    .doc =
        "Finds the settings under which a command is fastest. It runs CMD many times, about 40 by "
        "default, so CMD must be safe to repeat and to end early.\v"
        "It tries what the findings propose, the number of threads, binding, the wait policy and "
        "OMP_SCHEDULE, and reports only a gain that fresh runs confirm. {threads} in an argument "
        "stands for the number of threads. Ctrl-C reports the runs so far.\n\n"
        "Example:\n"
        "  sudo ompbpf tune --budget 300 -- ./app input.txt",
    .children = (const struct argp_child[]){{.argp = &experiment_argp}, {0}},
};

static bool show(const struct tuning *tuning, bool json, GError **error)
{
    g_autoptr(OutputFile) file = output_file_open("-", (const char *[]){NULL}, error);

    if (!file)
        return false;

    struct terminal terminal = terminal_for(output_file_stream(file));
    if (json)
        json_print(tuning_json(tuning), terminal.out);
    else
        tuning_print(&terminal, tuning);
    return output_file_commit(file, error);
}

static int run_tune(int argc, char **argv)
{
    struct experiment_options options = {0};
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, NULL, &options);

    struct runner *runner = runner_new(&options.runner, &error);
    g_autoptr(Tuning) tuning =
        runner ? tuning_run(runner, options.runner.command, options.rounds, &error) : NULL;
    int stop_signal = runner ? runner_close(runner) : 0;
    return experiment_status(tuning && show(tuning, options.runner.output_to_stderr, &error),
                             stop_signal, &error);
}

COMMAND("tune", "time many runs to find the best settings", 36, run_tune)
