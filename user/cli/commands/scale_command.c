#include "cli/command.h"
#include "cli/experiment_options.h"
#include "cli/option_values.h"
#include "experiment/scale/scale_output.h"
#include "experiment/scale/scale_runs.h"
#include "experiment/variables.h"
#include "print/json.h"
#include "print/output_file.h"

#define DEFAULT_FOLDER "ompbpf-scale"
#define PAGE_NAME "scale.html"
#define MOST_THREADS 4096

struct scale_options {
    struct experiment_options experiment;
    const char *folder;
    bool is_wanted[MOST_THREADS + 1];
    bool has_counts;
    char **paths;
};

static void parse_counts(struct scale_options *options, const char *text, struct argp_state *state)
{
    g_autoptr(GArray) list = option_list(state, "-t", text, LIST_OF_NUMBERS);

    for (guint i = 0; i < list->len; i++) {
        const struct list_entry *entry = list_entry(list, i);

        if (entry->first < 1 || entry->last > MOST_THREADS)
            argp_error(state, "-t takes numbers of threads from 1 to %d, not %s", MOST_THREADS,
                       entry->text);
        for (int64_t count = entry->first; count <= entry->last; count++)
            options->is_wanted[count] = true;
    }
    options->has_counts = true;
}

static GArray *thread_counts(const struct scale_options *options)
{
    GArray *counts = g_array_new(FALSE, FALSE, sizeof(unsigned));
    unsigned cpus = usable_cpus();

    for (unsigned count = 1; count <= MOST_THREADS; count++) {
        if (options->has_counts ? options->is_wanted[count]
                                : count == cpus || (count < cpus && !(count & (count - 1))))
            g_array_append_val(counts, count);
    }
    return counts;
}

static void check_options(const struct scale_options *options, struct argp_state *state)
{
    g_autoptr(GArray) counts = thread_counts(options);

    if (!options->experiment.runner.command && (!options->paths || !options->paths[1]))
        argp_error(state, "give -- CMD, or at least two profiles");
    if (options->paths && options->has_counts)
        argp_error(state, "-t is for a command: put -- before it");
    if (!options->paths && counts->len < 2)
        argp_error(state, "%s",
                   options->has_counts
                       ? "-t needs at least two numbers"
                       : "only one CPU may be used here, so there are no teams to compare");
    if (!*options->folder)
        argp_error(state, "-o needs a folder's name");
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct scale_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->experiment;
        return 0;
    case 't':
        parse_counts(options, value, state);
        return 0;
    case 'o':
        options->folder = value;
        return 0;
    case ARGP_KEY_ARGS:
        *(state->quoted ? &options->experiment.runner.command : &options->paths) =
            state->argv + state->next;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_END:
        check_options(options, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"threads", 't', "LIST", 0,
             "Use these numbers of threads (default 1, 2, 4 and so on, up to the CPUs)", 0},
            {"output", 'o', "FOLDER", 0,
             "Keep the profiles and " PAGE_NAME " in FOLDER (default " DEFAULT_FOLDER ")", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-- CMD...\nFILE FILE...",
    .doc =
        "Shows how a command speeds up with more threads, and why not more. It runs CMD many "
        "times, "
        "so CMD must be safe to repeat. It also compares profiles that you "
        "recorded.\v"
        "Each run gets OMP_NUM_THREADS, and {threads} in an argument stands for the same number. "
        "Ctrl-C reports the runs so far.\n\n"
        "Examples:\n"
        "  sudo ompbpf scale -- ./app input.txt\n"
        "  sudo ompbpf scale -t 1,8,64 -- ./app --threads {threads}\n"
        "  ompbpf scale job-1.data job-16.data",
    .children = (const struct argp_child[]){{.argp = &experiment_argp}, {0}},
};

static bool write_page(const struct scaling *scaling, const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, PAGE_NAME, NULL);
    g_autoptr(OutputFile) file = scale_make_folder(folder, error)
                                     ? output_file_open(path, (const char *[]){NULL}, error)
                                     : NULL;

    if (!file)
        return false;
    scaling_write_html(scaling, output_file_stream(file));
    if (!output_file_commit(file, error))
        return false;
    print_warning("the curves are in %s", path);
    return true;
}

static bool show(const struct scale_options *options, const GPtrArray *runs, GPtrArray *notes,
                 GError **error)
{
    g_autoptr(Scaling) scaling = scaling_new(runs, notes, error);
    g_autoptr(OutputFile) file =
        scaling ? output_file_open("-", (const char *[]){NULL}, error) : NULL;

    for (guint i = 0; !scaling && i < notes->len; i++)
        print_warning("%s", (char *)notes->pdata[i]);
    if (!file)
        return false;

    struct terminal terminal = terminal_for(output_file_stream(file));
    if (options->experiment.runner.output_to_stderr)
        json_print(scaling_json(scaling), terminal.out);
    else
        scaling_print(&terminal, scaling);
    return output_file_commit(file, error) && write_page(scaling, options->folder, error);
}

static GPtrArray *record(const struct scale_options *options, GPtrArray *notes, int *stop_signal,
                         GError **error)
{
    g_autoptr(GArray) counts = thread_counts(options);
    struct scale_plan plan = {counts, options->experiment.rounds, options->folder};
    struct runner *runner = runner_new(&options->experiment.runner, error);

    if (!runner)
        return NULL;

    GPtrArray *runs = scale_make_folder(options->folder, error)
                          ? scale_record(runner, &plan, notes, error)
                          : NULL;
    *stop_signal = runner_close(runner);
    return runs;
}

static int run_scale(int argc, char **argv)
{
    struct scale_options options = {.folder = DEFAULT_FOLDER};
    g_autoptr(GPtrArray) notes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    int stop_signal = 0;

    /* Options may follow the files, and all that follows -- is the command. */
    argp_parse(&argp, argc, argv, 0, NULL, &options);

    g_autoptr(GPtrArray) runs = options.paths ? scale_read(options.paths, notes, &error)
                                              : record(&options, notes, &stop_signal, &error);
    return experiment_status(runs && show(&options, runs, notes, &error), stop_signal, &error);
}

COMMAND("scale", "record with 1, 2, 4, ... threads, and say what limits the speed-up", 35,
        run_scale)
