/*
 * A first pass reads the head of each input, to refuse early and to find when the timeline starts.
 * Those of an MPI job are then read whole, to align their clocks.
 * The last pass streams: an input's totals and chunks go to the output before the next is merged.
 */
#include "store/merge/merge.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "profile/chunk.h"
#include "profile/timeline_chunks.h"
#include "store/files.h"
#include "store/format.h"
#include "store/job_folder.h"
#include "store/merge/align.h"
#include "store/merge/import.h"
#include "store/merge/read_ahead.h"
#include "store/store.h"

struct survey {
    const char *const *inputs;
    GHashTable *origins; /* the input that holds each token */
    uint64_t *starts;
    bool has_mpi;
    char *event;
    const char *event_input;
    char *architecture;
};

struct merger {
    const char *const *inputs;
    const uint64_t *starts;
    struct profile *merged;
    struct profile_writer *writer; /* NULL to keep it all in memory */
    uint64_t started_unix_ns;
    uint64_t total_count;
    uint64_t sums[MEASURE_COUNT];
};

static bool is_same_file(const char *path, const struct stat *other)
{
    struct stat status;

    return stat(path, &status) == 0 && status.st_dev == other->st_dev &&
           status.st_ino == other->st_ino;
}

/* Whether writing output could replace or move input, which has one of its spare names. */
static bool is_in_the_way(const char *input, const char *output)
{
    static const char *const suffixes[] = {OLD_SUFFIX, NEW_SUFFIX, FAILED_SUFFIX};
    g_autofree char *real_output = realpath(output, NULL);
    struct stat status;

    for (size_t i = 0; real_output && i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *spare = g_strconcat(real_output, suffixes[i], NULL);

        if (stat(spare, &status) == 0 && is_same_file(input, &status))
            return true;
    }
    return false;
}

static bool check_paths(const char *const *inputs, const char *output, GError **error)
{
    bool streamed = strcmp(output, STANDARD_STREAM_PATH) == 0;
    struct stat output_status;
    bool exists =
        (streamed ? fstat(STDOUT_FILENO, &output_status) : stat(output, &output_status)) == 0;

    for (; *inputs; inputs++) {
        if (exists && is_same_file(*inputs, &output_status))
            return fail(error, "%s is both an input and the output\ngive -o another name", *inputs);
        if (!streamed && is_in_the_way(*inputs, output))
            return fail(error,
                        "%s is an input, and would be replaced when %s is written\n"
                        "give -o another name",
                        *inputs, output);
    }
    return true;
}

static bool survey_origins(struct survey *survey, const struct profile *head, const char *input,
                           GError **error)
{
    for (guint i = 0; i < head->origins->len; i++) {
        void *token = GSIZE_TO_POINTER(g_array_index(head->origins, uint64_t, i));
        const char *other = g_hash_table_lookup(survey->origins, token);

        if (other && strcmp(other, input) == 0)
            return fail(error, "%s is given twice\nname each file once", input);
        if (other)
            return fail(error,
                        "%s and %s hold the same recording, which would count twice\n"
                        "leave one of them out",
                        other, input);
        g_hash_table_insert(survey->origins, token, (void *)input);
    }
    return true;
}

static bool survey_input(struct profile *head, size_t index, void *data, GError **error)
{
    struct survey *survey = data;
    const char *input = survey->inputs[index];

    if (!survey_origins(survey, head, input, error))
        return false;
    if (!survey->architecture)
        survey->architecture = g_strdup(profile_architecture(head));
    if (strcmp(profile_architecture(head), survey->architecture) != 0)
        return fail(error,
                    "%s was recorded on %s, but the files before it on %s\n"
                    "merge recordings of one architecture",
                    input, profile_architecture(head), survey->architecture);
    survey->starts[index] = head->recording.started_unix_ns;
    for (uint32_t frame = 1; frame < profile_frame_count(head); frame++)
        survey->has_mpi |= profile_frame(head, frame)->origin == ORIGIN_MPI;

    const char *event = profile_string(head, head->recording.event);
    if (event && !survey->event) {
        survey->event = g_strdup(event);
        survey->event_input = input;
    }
    if (event && strcmp(event, survey->event) != 0)
        return fail(error, "%s counts %s, but %s counts %s\nmerge recordings of one event",
                    survey->event_input, survey->event, input, event);
    return true;
}

/* Sets when each input began. */
static bool survey_inputs(const char *const *inputs, uint64_t *starts, struct profile *merged,
                          GError **error)
{
    if (g_strv_contains(inputs, STANDARD_STREAM_PATH))
        return fail(error, "cannot merge standard input\nsave it to a file first");

    struct survey survey = {inputs, g_hash_table_new(NULL, NULL), .starts = starts};
    bool is_read = read_ahead(inputs, profile_read_head, survey_input, &survey, error);

    g_hash_table_unref(survey.origins);
    g_free(survey.event);
    g_free(survey.architecture);
    return is_read && (!survey.has_mpi || !inputs[1] || align_ranks(inputs, starts, merged, error));
}

static bool merge_totals(struct merger *merger, const struct profile *part,
                         const struct row_import *import, GError **error)
{
    const uint32_t *threads = import_ids(import, &threads_relation);
    const uint32_t *contexts = import_ids(import, &contexts_relation);

    for (guint i = 0; i < part->totals->len; i++) {
        const struct total *total = &g_array_index(part->totals, struct total, i);
        uint64_t *sum = &merger->sums[profile_context(part, total->context)->measure];

        if (!g_uint64_checked_add(sum, *sum, total->amount))
            return fail(error, "the inputs hold more than 584 years of thread time, which is the "
                               "limit\nmerge fewer files");
        profile_add_new(merger->merged, (struct total){threads[total->thread],
                                                       contexts[total->context], total->amount});
    }
    merger->total_count += part->totals->len;
    return true;
}

/* What could not be read is not written. */
static bool check_size(const struct merger *merger, GError **error)
{
    uint64_t memory = merger->total_count * TOTAL_MEMORY;

    for (size_t i = 0; relations[i]; i++) {
        const struct relation *relation = relations[i];

        memory += stored_count(relation, merger->merged) * (relation->row_size + ROW_MEMORY);
    }
    return memory <= MAX_PROFILE_MEMORY ||
           fail(error,
                "the merged profile would need more than %llu GiB of memory to read, which is the "
                "limit\nmerge fewer files",
                MAX_PROFILE_MEMORY >> 30);
}

struct chunk_mover {
    struct profile *merged;
    const struct row_import *import;
    uint64_t delay_ns;
    bool too_late;
};

static void move_chunk(const struct chunk *chunk, const GArray *runs, void *data)
{
    struct chunk_mover *mover = data;
    const uint32_t *threads = import_ids(mover->import, &threads_relation);
    const uint32_t *contexts = import_ids(mover->import, &contexts_relation);
    g_autoptr(GArray) moved_runs = g_array_copy((GArray *)runs);
    struct chunk moved = *chunk;

    for (guint i = 0; i < moved_runs->len; i++) {
        struct charge_run *run = &g_array_index(moved_runs, struct charge_run, i);

        run->thread = threads[run->thread];
        run->context = contexts[run->context];
    }
    mover->too_late |= mover->delay_ns >= MAX_TIME_NS - chunk->start_ns;
    moved.start_ns += mover->delay_ns;
    moved.runs = chunk_encode(moved_runs);
    timeline_append(mover->merged, &moved);
}

static bool merge_timeline(struct merger *merger, struct profile *part, const char *input,
                           const struct row_import *import, GError **error)
{
    struct chunk_mover mover = {
        .merged = merger->merged,
        .import = import,
        .delay_ns =
            MAX(part->recording.started_unix_ns, merger->started_unix_ns) - merger->started_unix_ns,
    };

    if (!timeline_visit_chunks(part, 0, UINT64_MAX, move_chunk, &mover, error))
        return false;
    return !mover.too_late || fail(error,
                                   "%s began ten years or more after another input\n"
                                   "check the clocks of the machines that recorded them",
                                   input);
}

static void note_differences(struct profile *merged, const struct recording *part)
{
    if (!merged->recording.frequency_hz)
        return;
    if (merged->recording.frequency_hz != part->frequency_hz)
        profile_add_note(merged, "The merged recordings were sampled at different rates; the rate "
                                 "shown is the lowest.");
    if (!merged->recording.event != !part->event)
        profile_add_note(merged, "Only some of the merged recordings counted the extra event.");
}

static bool merge_input(struct profile *part, size_t index, void *data, GError **error)
{
    struct merger *merger = data;

    part->recording.started_unix_ns = merger->starts[index];
    note_differences(merger->merged, &part->recording);

    g_autoptr(Import) import = import_new(merger->merged, part, relations, error);
    return import && merge_totals(merger, part, import, error) &&
           merge_timeline(merger, part, merger->inputs[index], import, error) &&
           (!merger->writer ||
            (check_size(merger, error) && profile_writer_stage(merger->writer, error)));
}

static bool merge_inputs(struct merger *merger, GError **error)
{
    for (size_t i = 0; merger->inputs[i]; i++)
        merger->started_unix_ns = earlier_start(merger->started_unix_ns, merger->starts[i]);
    chunk_keep_freed_buffers();
    return read_ahead(merger->inputs, profile_read_part, merge_input, merger, error);
}

bool profiles_merge(const char *const *paths, const char *output, struct merge_result *result,
                    GError **error)
{
    g_auto(GStrv) files = job_folder_expand(paths, error);
    const char *const *inputs = (const char *const *)files;
    g_autoptr(Profile) merged = profile_new();
    g_autofree uint64_t *starts = g_new0(uint64_t, files ? g_strv_length(files) : 0);
    struct merger merger = {inputs, starts, .merged = merged};

    if (!files || !check_paths(inputs, output, error) ||
        !survey_inputs(inputs, starts, merged, error))
        return false;
    merger.writer = profile_writer_open(output, merged, error);
    if (!merger.writer)
        return false;
    if (!merge_inputs(&merger, error) || !profile_writer_commit(merger.writer, error)) {
        profile_writer_discard(merger.writer);
        return false;
    }
    *result = (struct merge_result){
        .files = g_strv_length(files),
        .processes = merged->processes->len,
        .threads = merged->threads->len,
        .complete = merged->recording.complete,
    };
    return profile_writer_close(merger.writer, error);
}

/* A wildcard takes in the spare files too, which hold other runs. */
static bool check_one_run(char **files, GError **error)
{
    static const char *const suffixes[] = {OLD_SUFFIX, NEW_SUFFIX, FAILED_SUFFIX};
    g_autoptr(GHashTable) given = g_hash_table_new(g_str_hash, g_str_equal);

    for (char **file = files; *file; file++)
        g_hash_table_add(given, *file);
    for (char **file = files; *file; file++) {
        for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
            g_autofree char *spare = g_strconcat(*file, suffixes[i], NULL);

            if (g_hash_table_contains(given, spare))
                return fail(
                    error,
                    "%s and %s are of two runs\nname the job's folder, or leave one of them out",
                    *file, spare);
        }
    }
    return true;
}

struct profile *profiles_read(const char *const *paths, GError **error)
{
    if (!paths[1] && !g_file_test(*paths, G_FILE_TEST_IS_DIR))
        return profile_read(*paths, error);

    g_auto(GStrv) files = job_folder_expand(paths, error);
    const char *const *inputs = (const char *const *)files;
    g_autoptr(Profile) merged = profile_new();
    g_autofree uint64_t *starts = g_new0(uint64_t, files ? g_strv_length(files) : 0);

    return files && check_one_run(files, error) && survey_inputs(inputs, starts, merged, error) &&
                   merge_inputs(&(struct merger){inputs, starts, .merged = merged}, error)
               ? g_steal_pointer(&merged)
               : NULL;
}
