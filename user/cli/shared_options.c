#include "cli/shared_options.h"

#include "cli/filter_options.h"
#include "sampler/prerequisites.h"

enum {
    OPTION_JSON = 0x2000,
    OPTION_ALL,
    OPTION_RUNTIME_FRAMES,
    OPTION_SAMPLER,
};

static error_t parse_listing(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    struct listing_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->filter;
        return 0;
    case OPTION_JSON:
        options->json = true;
        return 0;
    case OPTION_ALL:
        options->all_rows = true;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

const struct argp listing_argp = {
    .options =
        (const struct argp_option[]){
            {"json", OPTION_JSON, NULL, 0, "Print JSON, with every row", 0},
            {"all", OPTION_ALL, NULL, 0, "Do not cut long lists short", 0},
            {0},
        },
    .parser = parse_listing,
    .children = (const struct argp_child[]){FILTER_ARGP_CHILD, {0}},
};

static error_t parse_runtime_frames(int key, G_GNUC_UNUSED char *argument, struct argp_state *state)
{
    bool *runtime_frames = state->input;

    if (key != OPTION_RUNTIME_FRAMES)
        return ARGP_ERR_UNKNOWN;
    *runtime_frames = true;
    return 0;
}

const struct argp runtime_frames_argp = {
    .options =
        (const struct argp_option[]){
            {"runtime-frames", OPTION_RUNTIME_FRAMES, NULL, 0,
             "Show the OpenMP runtime's own functions", 0},
            {0},
        },
    .parser = parse_runtime_frames,
};

static error_t parse_sampler(int key, char *argument, struct argp_state *state)
{
    if (key != OPTION_SAMPLER)
        return ARGP_ERR_UNKNOWN;

    g_autofree char *name = g_strstrip(g_ascii_strdown(argument, -1));
    for (enum sampler_kind kind = SAMPLER_BPF; kind <= SAMPLER_PERF; kind++) {
        if (g_str_equal(name, sampler_name(kind))) {
            *(struct sampler_choice *)state->input = (struct sampler_choice){true, kind};
            return 0;
        }
    }
    argp_error(state, "--sampler needs bpf or perf");
    return EINVAL;
}

const struct argp sampler_argp = {
    .options =
        (const struct argp_option[]){
            {"sampler", OPTION_SAMPLER, "NAME", 0,
             "bpf, which needs root, or perf (default: bpf where it loads)", 0},
            {0},
        },
    .parser = parse_sampler,
};
