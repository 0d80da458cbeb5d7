#include <argp.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/shared_options.h"
#include "record/recorder.h"
#include "store/store.h"
#include "target/launch/launch.h"

enum {
    OPTION_LOCKS = 256,
    OPTION_NO_SHIM,
    OPTION_DELAY,
};

static const struct argp_option options[] = {
    {"output", 'o', "FILE", 0,
     "Write to FILE (default " DEFAULT_PROFILE_PATH "), or to standard output for -. %h, %p and %r "
     "stand for host, pid and MPI rank. Ranks that share one name get a folder of that name",
     0},
    {"frequency", 'F', "HZ", 0,
     "Sample HZ times a second (default " G_STRINGIFY(DEFAULT_FREQUENCY_HZ) ")", 0},
    {"duration", 'd', "SECONDS", 0, "Stop recording after SECONDS; the target runs on", 0},
    {"delay", OPTION_DELAY, "SECONDS", 0, "Begin to record after SECONDS", 0},
    {"pid", 'p', "PID[,PID...]", 0, "Attach to running processes, and their children", 0},
    {"locks", OPTION_LOCKS, NULL, 0, "Also count every lock operation of CMD", 0},
    {"no-shim", OPTION_NO_SHIM, NULL, 0, "Infer OpenMP's state from stacks alone", 0},
    {"event", 'e', "EVENT", 0, "Also sample a perf event, such as page-faults", 0},
    {0},
};

static bool contains(const GArray *pids, pid_t pid)
{
    for (guint i = 0; i < pids->len; i++) {
        if (g_array_index(pids, pid_t, i) == pid)
            return true;
    }
    return false;
}

/* A range is refused: it would take in whichever processes happen to lie between. */
static void parse_pids(const char *text, GArray *pids, struct argp_state *state)
{
    g_autoptr(GArray) list = option_list(state, "-p", text, LIST_WITH_NAMES);

    for (guint i = 0; i < list->len; i++) {
        pid_t pid = (pid_t)option_count(state, "-p", list_entry(list, i)->text, G_MAXINT32);

        if (!contains(pids, pid))
            g_array_append_val(pids, pid);
    }
}

static void check_request(const struct record_request *request, struct argp_state *state)
{
    if (!request->command && !request->pids->len)
        argp_error(state, "nothing to record: give -p PID or -- CMD");
    if (request->command && request->pids->len)
        argp_error(state, "give either -p PID or -- CMD, not both");
    if (!*request->output)
        argp_error(state, "-o needs a file name");
}

static void choose_shim(struct record_request *request, enum shim shim, struct argp_state *state)
{
    if (request->shim != SHIM_PLAIN && request->shim != shim)
        argp_error(state, "--locks works through a shim, so it cannot go with --no-shim");
    request->shim = shim;
    request->collector.ignore_tables = shim == SHIM_NONE;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct record_request *request = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &request->collector.sampler;
        return 0;
    case 'o':
        request->output = value;
        return 0;
    case 'F':
        request->collector.frequency_hz = option_count(state, "-F", value, G_MAXUINT32);
        return 0;
    case 'd':
        request->seconds = option_seconds(state, "-d", value);
        return 0;
    case OPTION_DELAY:
        request->delay_s = option_delay(state, "--delay", value);
        return 0;
    case 'p':
        parse_pids(value, request->pids, state);
        return 0;
    case 'e':
        request->collector.event = value;
        return 0;
    case OPTION_LOCKS:
    case OPTION_NO_SHIM:
        choose_shim(request, key == OPTION_LOCKS ? SHIM_LOCKS : SHIM_NONE, state);
        return 0;
    case ARGP_KEY_ARGS:
        request->command = state->argv + state->next;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        check_request(request, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp parser = {
    .options = options,
    .parser = parse_option,
    .children = (const struct argp_child[]){{.argp = &sampler_argp}, {0}},
    .args_doc = "-- CMD...\n-p PID[,PID...]",
    .doc = "Records a command or running processes, with all that they start.\v"
           "It works without root, and sees more with it. Under sudo, CMD runs as you, with your "
           "environment and limits.\n\n"
           "Ends as CMD does, by the same status or signal. Exits with 125 if ompbpf failed, and "
           "with 126 or 127 if CMD could not be run."
           "\n\nExamples:\n"
           "  OMP_NUM_THREADS=8 ompbpf record -- ./app input.txt\n"
           "  srun ompbpf record -o job -- ./app\n"
           "  sudo ompbpf record -d 10 -p 4121",
};

static int record(int argc, char **argv)
{
    g_autoptr(GArray) pids = g_array_new(FALSE, FALSE, sizeof(pid_t));
    struct record_request request = {
        .output = DEFAULT_PROFILE_PATH,
        .collector.frequency_hz = DEFAULT_FREQUENCY_HZ,
        .shim = SHIM_PLAIN,
        .pids = pids,
    };
    struct ending ending;

    /* Any lower status could be the command's own. */
    argp_err_exit_status = EXIT_RECORDER_FAILED;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, &request);
    return recorder_run(&request, &ending) ? launch_end_alike(ending) : EXIT_RECORDER_FAILED;
}

COMMAND(.name = "record", .summary = "record a command or a running process", .help_order = 10,
        .run = record)
