#include <argp.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/version.h"
#include "cli/command.h"
#include "sampler/prerequisites.h"

static GSList *commands;

static int by_help_order(const void *left, const void *right)
{
    return ((const struct command *)left)->help_order - ((const struct command *)right)->help_order;
}

void command_register(const struct command *command)
{
    commands = g_slist_insert_sorted(commands, (void *)command, by_help_order);
}

static void print_usage(FILE *out)
{
    fputs("Usage: ompbpf COMMAND [OPTION...]\n"
          "Finds where an OpenMP program's threads spend their time, and who made them wait.\n\n",
          out);
    for (const GSList *link = commands; link; link = link->next) {
        const struct command *command = link->data;

        fprintf(out, "  %-12s%s\n", command->name, command->summary);
    }
    fputs("\n`ompbpf COMMAND --help` lists a command's options; `ompbpf --version` gives the "
          "version.\n",
          out);
}

static const struct command *find_command(const char *name)
{
    for (const GSList *link = commands; link; link = link->next) {
        const struct command *command = link->data;

        if (strcmp(command->name, name) == 0)
            return command;
    }
    return NULL;
}

static int run_command(int argc, char **argv)
{
    const struct command *command = find_command(argv[0]);

    if (!command) {
        print_warning("unknown command '%s'\n`ompbpf --help` lists the commands", argv[0]);
        return EXIT_USAGE;
    }

    g_autofree char *title = g_strconcat("ompbpf ", command->name, NULL);
    argv[0] = title;
    return command->run(argc, argv);
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;

    if (!check_not_elevated(&error)) {
        print_failure(error);
        return argc > 1 && !strcmp(argv[1], "record") ? EXIT_RECORDER_FAILED : EXIT_FAILURE;
    }
    setlocale(LC_CTYPE, "");
    argp_err_exit_status = EXIT_USAGE;
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_USAGE;
    }
    if (argc > 2 && !strcmp(argv[1], "help") && find_command(argv[2]))
        return run_command(2, (char *[]){argv[2], "--help", NULL});
    if (!strcmp(argv[1], "--help") || !strcmp(argv[1], "-h") || !strcmp(argv[1], "help")) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    if (!strcmp(argv[1], "--version") || !strcmp(argv[1], "-V")) {
        puts("ompbpf " OMPBPF_VERSION);
        return EXIT_SUCCESS;
    }
    return run_command(argc - 1, argv + 1);
}
