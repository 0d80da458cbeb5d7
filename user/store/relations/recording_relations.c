/* What is said of the recording as a whole. */
#include "store/format.h"
#include "store/relations/relation.h"

static uint32_t one_row(const struct profile *profile G_GNUC_UNUSED)
{
    return 1;
}

static void get_recording(const struct profile *profile, uint32_t id G_GNUC_UNUSED, void *row)
{
    *(struct recording *)row = profile->recording;
}

static uint32_t set_recording(struct profile *profile, const void *row)
{
    profile->recording = *(const struct recording *)row;
    return 0;
}

static uint32_t merge_recording(struct profile *profile, const void *row)
{
    struct recording *sum = &profile->recording;
    const struct recording *part = row;

    if (!sum->frequency_hz)
        return set_recording(profile, row);
    sum->complete &= part->complete;
    sum->sampler = MAX(sum->sampler, part->sampler);
    sum->stop_cause = MAX(sum->stop_cause, part->stop_cause);
    /* The first failure stands for all. Success is known only if it is known of every part. */
    if (!ending_is_failure(sum->ending) && (ending_is_failure(part->ending) || !part->ending.kind))
        sum->ending = part->ending;
    /* The lowest rate gives the widest sampling error, which is the safe one. */
    sum->frequency_hz = MIN(sum->frequency_hz, part->frequency_hz);
    sum->started_unix_ns = earlier_start(sum->started_unix_ns, part->started_unix_ns);
    sum->wall_ns = MAX(sum->wall_ns, part->wall_ns);
    sum->skew_ns = MAX(sum->skew_ns, part->skew_ns);
    sum->collector_cpu_ns += part->collector_cpu_ns;
    sum->samples += part->samples;
    sum->complete_stacks += part->complete_stacks;
    sum->lost += part->lost;
    if (!sum->event)
        sum->event = part->event;
    return 0;
}

static const struct stored_column recording_columns[] = {
    BOOL_COLUMN(struct recording, complete),
    ENUM_COLUMN(struct recording, frequency_hz, MAX_FREQUENCY_HZ + 1),
    UNSIGNED_COLUMN(struct recording, started_unix_ns),
    ENUM_COLUMN(struct recording, wall_ns, MAX_TIME_NS),
    UNSIGNED_COLUMN(struct recording, skew_ns),
    UNSIGNED_COLUMN(struct recording, collector_cpu_ns),
    UNSIGNED_COLUMN(struct recording, samples),
    UNSIGNED_COLUMN(struct recording, complete_stacks),
    UNSIGNED_COLUMN(struct recording, lost),
    ID_COLUMN(struct recording, event, strings_relation),
    ID_COLUMN(struct recording, architecture, strings_relation),
    ENUM_COLUMN(struct recording, stop_cause, STOP_CAUSE_COUNT),
    ENDING_COLUMNS(struct recording),
    ENUM_COLUMN(struct recording, sampler, SAMPLER_PERF + 1),
    {0},
};

const struct relation recording_relation = {
    .name = "recording",
    .columns = recording_columns,
    .row_size = sizeof(struct recording),
    .count = one_row,
    .get = get_recording,
    .add = set_recording,
    .merge = merge_recording,
};

struct origin_row {
    uint64_t token;
};

const struct relation origins_relation = {
    .name = "origins",
    .columns = (const struct stored_column[]){UNSIGNED_COLUMN(struct origin_row, token), {0}},
    .row_size = sizeof(struct origin_row),
    ROWS_IN(origins),
    .append_only = true,
};

struct note_row {
    uint32_t text;
};

static uint32_t add_note(struct profile *profile, const void *row)
{
    if (!((const struct note_row *)row)->text)
        return NO_ROW;
    return g_array_append_vals(profile->notes, row, 1)->len - 1;
}

static uint32_t merge_note(struct profile *profile, const void *row)
{
    profile_add_note(profile, "%s", profile_string(profile, ((const struct note_row *)row)->text));
    return 0;
}

const struct relation notes_relation = {
    .name = "notes",
    .columns =
        (const struct stored_column[]){ID_COLUMN(struct note_row, text, strings_relation), {0}},
    .row_size = sizeof(struct note_row),
    ROWS_IN(notes),
    .add = add_note,
    .merge = merge_note,
};
