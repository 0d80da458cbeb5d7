#include <argp.h>

#include "annotate/assembly.h"
#include "annotate/mca.h"
#include "annotate/output/annotate.h"
#include "base/error.h"
#include "cli/command.h"
#include "cli/option_values.h"
#include "print/json.h"
#include "print/output_file.h"
#include "query/sharing.h"
#include "store/merge/merge.h"
#include "store/store.h"

enum {
    OPTION_JSON = 0x100,
    OPTION_ALL,
    OPTION_MCA,
    OPTION_ASM,
    OPTION_SOURCE_DIR,
};

struct annotate_options {
    const char *const *inputs;
    const char *subject;
    bool json;
    bool everything;
    bool mca;
    const char *cpu;
    const char *assembly;
    const char *source_folder;
};

static bool assembly_takes_stdout(const struct annotate_options *options)
{
    return !g_strcmp0(options->assembly, "-");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct annotate_options *options = state->input;

    switch (key) {
    case 's':
        options->subject = argument;
        return 0;
    case OPTION_JSON:
        options->json = true;
        return 0;
    case OPTION_ALL:
        options->everything = true;
        return 0;
    case OPTION_MCA:
        options->mca = true;
        options->cpu = argument;
        return 0;
    case OPTION_ASM:
        options->assembly = argument;
        return 0;
    case OPTION_SOURCE_DIR:
        options->source_folder = argument;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        options->inputs = option_profiles(state);
        return 0;
    case ARGP_KEY_END:
        if (assembly_takes_stdout(options) && (options->json || options->mca))
            argp_error(state, "--asm - prints nothing else, so not --json or --mca either");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"symbol", 's', "FUNCTION", 0,
             "The function, or a region or task as FILE:LINE (default: the hottest function)", 0},
            {"json", OPTION_JSON, NULL, 0, "Print JSON, with every instruction", 0},
            {"all", OPTION_ALL, NULL, 0, "Show cold instructions too, and cut no list short", 0},
            {"mca", OPTION_MCA, "CPU", OPTION_ARG_OPTIONAL,
             "Model the hot loops with llvm-mca, for CPU or else for this machine", 0},
            {"asm", OPTION_ASM, "OUT", 0, "Write the hottest loop as assembly, for OSACA or uiCA",
             0},
            {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for sources that have moved in DIR",
             0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[FILE...]",
    .doc = "Shows the time of each line and instruction of a function, its hot loops, and the "
           "cache lines that threads fight over.\v"
           "FILE defaults to " DEFAULT_PROFILE_PATH
           ", and can be a job's folder. The program itself is not needed.\n"
           "\n"
           "Examples:\n"
           "  ompbpf annotate                  the hottest function\n"
           "  ompbpf annotate -s solve.c:120   the region whose pragma is there\n"
           "  ompbpf annotate -s dot --mca     cycles per iteration of dot's loops",
};

/* The annotation is worth having without the model, so a failure is only reported. */
static void model_paths(const struct annotate_options *options, GArray *paths)
{
    g_autoptr(GError) error = NULL;
    g_autofree char *program = mca_find(&error);

    for (guint i = 0; !error && i < paths->len; i++)
        mca_model(program, options->cpu, hot_path_at(paths, i), &error);
    if (error)
        print_failure(error);
}

static bool write_assembly(const struct annotate_options *options, GArray *paths, GError **error)
{
    if (!paths->len)
        return fail(error, "no loop or path of this function is hot enough to write out\n"
                           "record for longer, or choose another function with -s");
    g_autofree char *text = assembly_of_path(hot_path_at(paths, 0));
    g_autoptr(OutputFile) file = output_file_open(options->assembly, options->inputs, error);
    if (!file)
        return false;
    fputs(text, output_file_stream(file));
    return output_file_commit(file, error);
}

static bool show(const struct annotate_options *options, const struct annotation *annotation,
                 GError **error)
{
    struct profile *profile = annotation->profile;
    g_autoptr(GArray) sharing = sharing_lines(profile);
    g_autoptr(OutputFile) file = output_file_open("-", (const char *[]){NULL}, error);

    if (!file)
        return false;
    if (options->json) {
        json_print(annotate_json(annotation, sharing), output_file_stream(file));
    } else {
        struct source_text source = source_text_read(
            profile, profile_frame(profile, annotation->subject)->file, options->source_folder);

        annotate_print(&(struct annotation_page){terminal_for(output_file_stream(file)), annotation,
                                                 &source, options->everything},
                       sharing);
        source_text_clear(&source);
    }
    return output_file_commit(file, error);
}

static bool annotate(const struct annotate_options *options, GError **error)
{
    g_autoptr(Profile) profile = profiles_read(options->inputs, error);
    g_autoptr(Annotation) annotation =
        profile ? annotation_new(profile, options->subject, error) : NULL;

    if (!annotation || (options->assembly && !write_assembly(options, annotation->paths, error)))
        return false;
    if (options->mca)
        model_paths(options, annotation->paths);
    return assembly_takes_stdout(options) || show(options, annotation, error);
}

static int run_annotate(int argc, char **argv)
{
    struct annotate_options options = {0};
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return command_status(annotate(&options, &error), &error);
}

COMMAND("annotate", "show a function's hot lines, instructions and cache lines", 60, run_annotate)
