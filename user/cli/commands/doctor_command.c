#include <argp.h>
#include <stdlib.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "record/doctor.h"

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    pid_t *pid = state->input;

    if (key != 'p')
        return ARGP_ERR_UNKNOWN;
    *pid = (pid_t)option_count(state, "-p", value, G_MAXINT32);
    return 0;
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {"pid", 'p', "PID", 0, "Also sample this process briefly, and say what it offers", 0},
            {0},
        },
    .parser = parse_option,
    .doc = "Says what recording needs that is missing here, and how to get it.\v"
           "Exits with 1 if a check fails.\n\n"
           "Example:\n"
           "  sudo ompbpf doctor -p 4121",
};

static int doctor(int argc, char **argv)
{
    struct terminal terminal = terminal_for(stdout);
    pid_t pid = 0;

    argp_parse(&parser, argc, argv, 0, NULL, &pid);
    return doctor_examine(&terminal, pid) ? EXIT_SUCCESS : EXIT_FAILURE;
}

COMMAND(.name = "doctor", .summary = "check that this machine, or a process, can be recorded",
        .help_order = 110, .run = doctor)
