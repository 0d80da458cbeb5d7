#include "cli/view_options.h"

#include <unistd.h>

#include "base/error.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/filter_options.h"
#include "cli/option_values.h"
#include "cli/shared_options.h"
#include "print/output_file.h"
#include "store/merge/merge.h"

static const struct argp_option view_options[] = {
    {"metric", 'm', "METRIC", 0, "time (the default), cpu, work, wait, blame or event", 0},
    {"output", 'o', "OUT", 0, "Write to OUT; - is standard output", 0},
    {0},
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct view_options *options = state->input;
    g_autoptr(GError) error = NULL;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->filter;
        state->child_inputs[1] = &options->runtime_frames;
        return 0;
    case 'm':
        if (!metric_parse(argument, &options->metric, &error))
            argp_error(state, "%s", text_printable(error->message));
        return 0;
    case 'o':
        if (!*argument)
            argp_error(state, "-o needs a file's name, or - for standard output");
        options->output = argument;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        options->inputs = option_profiles(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp view_argp = {
    .options = view_options,
    .parser = parse_option,
    .children = (const struct argp_child[]){FILTER_ARGP_CHILD, {.argp = &runtime_frames_argp}, {0}},
};

static bool write_file(const struct view_options *options, exporter *write, const char *path,
                       GError **error)
{
    g_autoptr(Profile) profile = profiles_read(options->inputs, error);
    if (!profile)
        return false;
    if (!metric_is_recorded(options->metric, profile))
        return fail(error, "%s has no extra event\nrecord one with `ompbpf record -e EVENT`",
                    *options->inputs);

    g_autoptr(Selection) selection = selection_new(profile, &options->filter, error);
    if (!selection)
        return false;

    g_autoptr(VisibleStacks) visible = visible_stacks_new(profile, options->runtime_frames);
    g_autoptr(OutputFile) file = output_file_open(path, options->inputs, error);
    struct view view = {selection,
                        visible,
                        options->metric,
                        options->direction,
                        options->embeds_source,
                        options->source_folder};
    return file && write(&view, output_file_stream(file), error) && output_file_commit(file, error);
}

int write_view(const struct view_options *options, exporter *write, const char *default_path)
{
    bool uses_default = !options->output && default_path && isatty(STDOUT_FILENO);
    const char *path = options->output ? options->output : "-";
    g_autoptr(GError) error = NULL;

    bool written = write_file(options, write, uses_default ? default_path : path, &error);
    if (written && uses_default)
        print_warning("wrote %s", default_path);
    return command_status(written, &error);
}
