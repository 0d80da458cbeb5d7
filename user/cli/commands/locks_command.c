#include <string.h>

#include "cli/command.h"
#include "cli/option_values.h"
#include "cli/shared_options.h"
#include "locks/locks_output.h"
#include "print/output_file.h"
#include "query/locks/lock_columns.h"
#include "store/merge/merge.h"
#include "store/store.h"

#define DEFAULT_ROWS 10
#define DEFAULT_PLACES 3
/* In seconds or as a count, so that nanoseconds fit in 64 bits. */
#define LARGEST_THRESHOLD 9e9

enum {
    OPTION_MAX = 0x100,
    OPTION_MIN,
    OPTION_SORT,
    OPTION_GROUP,
    OPTION_STACKS,
};

struct threshold {
    struct lock_figure figure;
    int64_t least;
};

struct locks_options {
    const char *const *inputs;
    struct listing_options listing;
    bool whole_stacks;
    guint max_rows; /* 0 if not given */
    enum lock_grouping grouping;
    struct lock_figure order;
    GArray *thresholds;
};

static struct lock_figure parse_figure(struct argp_state *state, const char *text)
{
    struct lock_figure figure;

    if (!lock_figure_parse(text, &figure))
        argp_error(state, "there is no column '%s'; choose from %s", text, lock_column_names());
    return figure;
}

static struct threshold parse_threshold(struct argp_state *state, const char *text)
{
    const char *equals = strchrnul(text, '=');
    g_autofree char *name = g_strndup(text, equals - text);
    struct lock_figure figure = parse_figure(state, name);
    const char *number = *equals ? equals + 1 : equals;
    char *end;
    double least = g_ascii_strtod(number, &end);

    if (end == number || *end || !(least >= 0 && least <= LARGEST_THRESHOLD))
        argp_error(state, "--min takes COLUMN=NUMBER, with times in seconds, not '%s'", text);
    return (struct threshold){
        figure, (int64_t)(lock_column_is_time(figure.column) ? least * NS_PER_SECOND : least)};
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct locks_options *options = state->input;

    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &options->listing;
        return 0;
    case OPTION_MAX:
        options->max_rows = option_count(state, "--max", argument, UINT32_MAX);
        return 0;
    case OPTION_MIN: {
        struct threshold threshold = parse_threshold(state, argument);

        g_array_append_val(options->thresholds, threshold);
        return 0;
    }
    case OPTION_SORT:
        options->order = parse_figure(state, argument);
        return 0;
    case OPTION_GROUP:
        options->grouping = LOCKS_GROUPED;
        return 0;
    case OPTION_STACKS:
        options->whole_stacks = true;
        return 0;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        options->inputs = option_profiles(state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options =
        (const struct argp_option[]){
            {"sort", OPTION_SORT, "COLUMN", 0, "Put the largest COLUMN first (default: wait_s)", 0},
            {"min", OPTION_MIN, "COLUMN=NUMBER", 0,
             "Leave out rows below NUMBER, a count or seconds; may be repeated", 0},
            {"max", OPTION_MAX, "COUNT", 0,
             "Show COUNT rows of each list, also in JSON (default: 10 in text)", 0},
            {"group", OPTION_GROUP, NULL, 0, "Add up the locks from one place or one array", 0},
            {"stacks", OPTION_STACKS, NULL, 0, "Show whole stacks", 0},
            {0},
        },
    .parser = parse_option,
    .args_doc = "[FILE...]",
    .doc = "Says which locks threads waited for, who held them and where, and finds deadlocks.\v"
           "FILE defaults to " DEFAULT_PROFILE_PATH
           ", and can be a job's folder. Every recording has the columns id, wait_s, "
           "spin_s and sleep_s. `record --locks` adds acquisitions, owner_changes, contended, "
           "timeouts, measured_wait_s, mean_wait_s, max_wait_s, hold_s, mean_hold_s and "
           "max_hold_s; put \"read.\" or \"write.\" before one for a side of an rwlock. Condition "
           "variables also have waits, signals, broadcasts, unheard, contended_s, "
           "mean_contended_s and max_contended_s.\n"
           "\n"
           "Examples:\n"
           "  ompbpf locks --sort max_hold_s     the longest holds\n"
           "  ompbpf locks --min contended=100   often contended\n"
           "  ompbpf locks --group               one row for a table's locks",
    .children = (const struct argp_child[]){{.argp = &listing_argp}, {0}},
};

static void show(const struct locks_options *options, const struct selection *selection, FILE *out)
{
    g_autoptr(LocksSummary) summary = locks_summarize(selection, options->grouping);
    struct terminal terminal = terminal_for(out);
    guint usual_rows =
        options->listing.all_rows || options->listing.json ? G_MAXUINT : DEFAULT_ROWS;
    struct locks_layout layout = {
        .max_rows = options->max_rows ? options->max_rows : usual_rows,
        .max_places = options->listing.all_rows ? G_MAXUINT : DEFAULT_PLACES,
        .whole_stacks = options->whole_stacks,
    };

    for (guint i = 0; i < options->thresholds->len; i++) {
        const struct threshold *each = &g_array_index(options->thresholds, struct threshold, i);

        locks_keep_at_least(summary, each->figure, each->least);
    }
    locks_sort(summary, options->order);
    if (options->listing.json)
        locks_print_json(summary, layout.max_rows, out);
    else
        locks_print(&terminal, summary, layout);
}

static bool list_locks(const struct locks_options *options, GError **error)
{
    g_autoptr(Profile) profile = profiles_read(options->inputs, error);
    g_autoptr(Selection) selection =
        profile ? selection_new(profile, &options->listing.filter, error) : NULL;
    g_autoptr(OutputFile) file =
        selection ? output_file_open("-", (const char *[]){NULL}, error) : NULL;

    if (!file)
        return false;
    show(options, selection, output_file_stream(file));
    return output_file_commit(file, error);
}

static int run_locks(int argc, char **argv)
{
    g_autoptr(GArray) thresholds = g_array_new(FALSE, FALSE, sizeof(struct threshold));
    struct locks_options options = {.order = {LOCK_COLUMN_WAIT, SIDE_BOTH},
                                    .thresholds = thresholds};
    g_autoptr(GError) error = NULL;

    argp_parse(&argp, argc, argv, 0, NULL, &options);
    return command_status(list_locks(&options, &error), &error);
}

COMMAND("locks", "say which locks were waited for, and who held them", 50, run_locks)
