#include <argp.h>
#include <stdlib.h>

#include "base/error.h"
#include "cli/command.h"
#include "target/launch/caller.h"
#include "target/launch/launch.h"
#include "target/launch/shims.h"

enum {
    OPTION_LOCKS = 256
};

struct arguments {
    enum shim shim;
    char **command;
};

static error_t parse_option(int key, char *value G_GNUC_UNUSED, struct argp_state *state)
{
    struct arguments *arguments = state->input;

    switch (key) {
    case OPTION_LOCKS:
        arguments->shim = SHIM_LOCKS;
        return 0;
    case ARGP_KEY_ARGS:
        arguments->command = state->argv + state->next;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no command to run");
        return EINVAL;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options =
        (const struct argp_option[]){
            {.name = "locks", .key = OPTION_LOCKS, .doc = "Also count every lock operation"},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- CMD...",
    .doc = "Runs CMD with the shim, without privilege, so that it can be recorded later.\v"
           "Example:\n"
           "  ompbpf run -- ./app input.txt &\n"
           "  sudo ompbpf record -d 10 -p $!",
};

static int run(int argc, char **argv)
{
    struct arguments arguments = {.shim = SHIM_PLAIN};
    g_autoptr(GError) error = NULL;
    g_autofree char *remark = NULL;
    int status = EXIT_FAILURE;

    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &arguments);
    g_auto(GStrv) environment = shim_environment(arguments.shim, &remark, &error);
    if (environment) {
        if (remark)
            print_warning("%s", remark);
        if (caller_remark())
            print_warning("%s", caller_remark());
        status = (int)launch_in_place(arguments.command, environment, &error);
    }
    print_failure(error);
    return status;
}

COMMAND(.name = "run", .summary = "run a command with the shim, to attach to it later",
        .help_order = 20, .run = run)
