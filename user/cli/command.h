/* Each file of cli/ defines one command and registers it here. */
#pragma once

#include <stdlib.h>

#include "base/error.h"

enum exit_status {
    EXIT_USAGE = 2,
    EXIT_REGRESSION = 3,
    EXIT_RECORDER_FAILED = 125,
};

struct command {
    const char *name;
    const char *summary;
    int help_order;
    /* argv[0] is "ompbpf NAME". argp exits with EXIT_USAGE unless the command changes that. */
    int (*run)(int argc, char **argv);
};

void command_register(const struct command *command);

/* A command's last step. Takes &error, so that the call that sets it can be the first argument. */
static inline int command_status(bool succeeded, GError **error)
{
    if (succeeded)
        return EXIT_SUCCESS;
    print_failure(*error);
    return EXIT_FAILURE;
}

#define COMMAND(...)                                                \
    __attribute__((constructor)) static void register_command(void) \
    {                                                               \
        static const struct command command = {__VA_ARGS__};        \
        command_register(&command);                                 \
    }
