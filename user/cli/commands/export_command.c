#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/command.h"
#include "cli/view_options.h"

#define FORMAT_NAMES "folded, pprof, speedscope, trace or html"

enum {
    OPTION_SOURCE = 256,
    OPTION_SOURCE_DIR,
};

struct format {
    const char *name;
    exporter *write;
    const char *default_path;
};

struct export_options {
    const struct format *format;
    struct view_options view;
};

static const struct format formats[] = {
    {"folded", export_folded, NULL},
    {"pprof", export_pprof, "ompbpf.pb.gz"},
    {"speedscope", export_speedscope, "ompbpf.speedscope.json"},
    {"trace", export_trace, "ompbpf.trace.json"},
    {"html", export_html, "ompbpf.html"},
};

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (strcmp(formats[i].name, name) == 0)
            return &formats[i];
    }
    return NULL;
}

static void check_options(const struct export_options *options, const struct argp_state *state)
{
    enum metric metric = options->view.metric;

    if (!options->format)
        argp_error(state, "choose a format with -f: " FORMAT_NAMES);
    else if (options->view.embeds_source && options->format->write != export_html)
        argp_error(state, "only -f html can hold source");
    else if (options->format->write == export_trace &&
             (metric == METRIC_BLAME || metric == METRIC_EVENT))
        argp_error(state, "a trace shows thread time: use -m time, cpu, work or wait");
    else if (options->format->write == export_pprof && g_strcmp0(options->view.output, "-") == 0 &&
             isatty(STDOUT_FILENO))
        argp_error(state, "pprof's format is not text: send it to a file or a pipe");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct export_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->view;
        return 0;
    case 'f':
        options->format = format_named(argument);
        if (!options->format)
            argp_error(state, "unknown format '%s': use " FORMAT_NAMES, text_printable(argument));
        return 0;
    case OPTION_SOURCE_DIR:
    case OPTION_SOURCE:
        options->view.embeds_source = true;
        options->view.source_folder = argument ?: options->view.source_folder;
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
            {"format", 'f', "FORMAT", 0, FORMAT_NAMES, 0},
            {"source", OPTION_SOURCE, NULL, 0,
             "Put the source around the lines that ran into the HTML", 0},
            {"source-dir", OPTION_SOURCE_DIR, "DIR", 0,
             "The same, and look in DIR for files that have moved", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "-f FORMAT [FILE...]",
    .doc = "Converts a profile for a browser or for another tool.\v"
           "Without -o it goes to standard output. If that is a terminal, every format but folded "
           "goes to a file named ompbpf.* instead.\n"
           "\n"
           "Examples:\n"
           "  ompbpf export -f html -o report.html     findings, timeline and flame graph\n"
           "  ompbpf export -f folded -m blame         for flamegraph.pl, or for scripts\n"
           "  ompbpf export -f pprof -o app.pb.gz      for go tool pprof\n"
           "  ompbpf export -f trace -o app.json       for Perfetto",
    .children = (const struct argp_child[]){{&view_argp, 0, NULL, 0}, {0}},
};

static int run_export(int argc, char **argv)
{
    struct export_options options = {0};

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return write_view(&options.view, options.format->write, options.format->default_path);
}

COMMAND("export", "convert a profile to HTML, folded stacks, pprof, speedscope or a trace", 80,
        run_export)
