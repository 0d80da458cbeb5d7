/* pprof's profile.proto. Its string table is the profile's own, so string ids carry over. */
#include "base/intern.h"
#include "export/export.h"
#include "export/formats/protobuf.h"
#include "export/names.h"
#include "print/gzip.h"

enum profile_field {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME_NANOS = 9,
    PROFILE_DURATION_NANOS = 10,
    PROFILE_PERIOD_TYPE = 11,
    PROFILE_PERIOD = 12,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};

enum message_field {
    VALUE_TYPE_NAME = 1,
    VALUE_TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,

    MAPPING_ID = 1,
    MAPPING_FILE = 5,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    MAPPING_HAS_INLINED_FRAMES = 10,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

#define ONLY_MAPPING 1

struct function_key {
    uint32_t name;
    uint32_t file;
    uint32_t start_line;
};

struct pprof {
    struct profile *profile;
    struct visible_stacks *visible;
    GByteArray *message;
    struct intern_table *functions;
    /* A location is a frame with those inlined in it. Its id is that of a stack of just those. */
    GHashTable *written_locations;
    /* A job has millions of samples, whose other fields depend on one of these alone. */
    GHashTable *fields_of_context;
    GHashTable *fields_of_thread;
};

static void add_text(struct pprof *pprof, GByteArray *message, int field, const char *text)
{
    protobuf_number(message, field, profile_intern_string(pprof->profile, text));
}

static void add_value_type(struct pprof *pprof, enum profile_field field, enum metric metric)
{
    g_autoptr(GByteArray) type = g_byte_array_new();

    add_text(pprof, type, VALUE_TYPE_NAME, metric_name(metric));
    add_text(pprof, type, VALUE_TYPE_UNIT, metric == METRIC_EVENT ? "count" : "nanoseconds");
    protobuf_message(pprof->message, field, type);
}

/* Its flags tell pprof not to look for the binary. */
static void add_mapping(struct pprof *pprof, const struct selection *selection)
{
    g_autoptr(GByteArray) mapping = g_byte_array_new();
    g_autofree char *program = program_title(selection);

    protobuf_number(mapping, MAPPING_ID, ONLY_MAPPING);
    add_text(pprof, mapping, MAPPING_FILE, program);
    protobuf_number(mapping, MAPPING_HAS_FUNCTIONS, true);
    protobuf_number(mapping, MAPPING_HAS_FILES, true);
    protobuf_number(mapping, MAPPING_HAS_LINES, true);
    protobuf_number(mapping, MAPPING_HAS_INLINED_FRAMES, true);
    protobuf_message(pprof->message, PROFILE_MAPPING, mapping);
}

static void add_header(struct pprof *pprof, const struct view *view)
{
    const struct profile *profile = pprof->profile;

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_is_recorded(metric, profile))
            add_value_type(pprof, PROFILE_SAMPLE_TYPE, metric);
    }
    add_text(pprof, pprof->message, PROFILE_DEFAULT_SAMPLE_TYPE, metric_name(view->metric));
    add_value_type(pprof, PROFILE_PERIOD_TYPE, METRIC_TIME);
    protobuf_number(pprof->message, PROFILE_PERIOD, recording_period_ns(&profile->recording));
    protobuf_number(pprof->message, PROFILE_TIME_NANOS,
                    profile->recording.started_unix_ns + view->selection->from_ns);
    protobuf_number(pprof->message, PROFILE_DURATION_NANOS, selection_wall_ns(view->selection));
    for (guint i = 0; i < profile->notes->len; i++)
        protobuf_number(pprof->message, PROFILE_COMMENT,
                        g_array_index(profile->notes, uint32_t, i));
    add_mapping(pprof, view->selection);
}

static uint32_t function_id(struct pprof *pprof, uint32_t frame_id)
{
    const struct frame *frame = profile_frame(pprof->profile, frame_id);
    struct function_key key = {
        .name = profile_intern_string(pprof->profile, frame_label(pprof->profile, frame_id)),
        .file = frame->file,
        .start_line = frame_first_line(frame),
    };
    uint32_t next_id = intern_count(pprof->functions);
    uint32_t id = intern(pprof->functions, &key);

    if (id == next_id) {
        g_autoptr(GByteArray) function = g_byte_array_new();

        protobuf_number(function, FUNCTION_ID, id);
        protobuf_number(function, FUNCTION_NAME, key.name);
        protobuf_number(function, FUNCTION_FILE, key.file);
        protobuf_number(function, FUNCTION_START_LINE, key.start_line);
        protobuf_message(pprof->message, PROFILE_FUNCTION, function);
    }
    return id;
}

/* The frames come innermost first. */
static uint32_t location_id(struct pprof *pprof, const uint32_t *frames, size_t count)
{
    uint32_t id = 0;

    for (size_t i = count; i > 0; i--)
        id = profile_intern_stack(pprof->profile, id, frames[i - 1]);
    if (!g_hash_table_add(pprof->written_locations, GUINT_TO_POINTER(id)))
        return id;

    g_autoptr(GByteArray) location = g_byte_array_new();
    protobuf_number(location, LOCATION_ID, id);
    protobuf_number(location, LOCATION_MAPPING, ONLY_MAPPING);
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GByteArray) line = g_byte_array_new();

        protobuf_number(line, LINE_FUNCTION, function_id(pprof, frames[i]));
        protobuf_number(line, LINE_NUMBER, profile_frame(pprof->profile, frames[i])->line);
        protobuf_message(location, LOCATION_LINE, line);
    }
    protobuf_message(pprof->message, PROFILE_LOCATION, location);
    return id;
}

static void add_locations(struct pprof *pprof, GByteArray *sample, uint32_t stack)
{
    g_autoptr(GArray) frames = stack_frames(pprof->profile, stack);
    g_autoptr(GByteArray) ids = g_byte_array_new();
    const uint32_t *frame = (const uint32_t *)frames->data;

    for (guint first = 0, last = 0; last < frames->len; last++) {
        if (last + 1 < frames->len && profile_frame(pprof->profile, frame[last])->inlined)
            continue;
        protobuf_varint(ids, location_id(pprof, frame + first, last + 1 - first));
        first = last + 1;
    }
    protobuf_message(sample, SAMPLE_LOCATIONS, ids);
}

static void add_label(struct pprof *pprof, GByteArray *sample, const char *key, const char *text)
{
    g_autoptr(GByteArray) label = g_byte_array_new();

    add_text(pprof, label, LABEL_KEY, key);
    add_text(pprof, label, LABEL_TEXT, text);
    protobuf_message(sample, SAMPLE_LABEL, label);
}

static const GByteArray *context_fields(struct pprof *pprof, uint32_t id)
{
    GByteArray *fields = g_hash_table_lookup(pprof->fields_of_context, GUINT_TO_POINTER(id));
    const struct context *context = profile_context(pprof->profile, id);

    if (fields)
        return fields;
    fields = g_byte_array_new();
    add_locations(pprof, fields, visible_stack(pprof->visible, id));
    add_label(pprof, fields, "state", state_name(context->state));
    if (context->region)
        add_label(pprof, fields, "region", frame_label(pprof->profile, context->region));
    g_hash_table_insert(pprof->fields_of_context, GUINT_TO_POINTER(id), fields);
    return fields;
}

static const GByteArray *thread_fields(struct pprof *pprof, uint32_t thread)
{
    GByteArray *fields = g_hash_table_lookup(pprof->fields_of_thread, GUINT_TO_POINTER(thread));

    if (fields)
        return fields;

    g_autofree char *title = thread_title(pprof->profile, thread);
    fields = g_byte_array_new();
    add_label(pprof, fields, "thread", title);
    g_hash_table_insert(pprof->fields_of_thread, GUINT_TO_POINTER(thread), fields);
    return fields;
}

static void add_sample(struct pprof *pprof, const struct total *total)
{
    const GByteArray *of_thread = thread_fields(pprof, total->thread);
    const GByteArray *of_context = context_fields(pprof, total->context);
    const struct context *context = profile_context(pprof->profile, total->context);
    g_autoptr(GByteArray) sample = g_byte_array_new();
    g_autoptr(GByteArray) values = g_byte_array_new();

    for (enum metric metric = 0; metric < METRIC_COUNT; metric++) {
        if (metric_is_recorded(metric, pprof->profile))
            protobuf_varint(values, metric_includes(metric, context) ? total->amount : 0);
    }
    g_byte_array_append(sample, of_thread->data, of_thread->len);
    g_byte_array_append(sample, of_context->data, of_context->len);
    protobuf_message(sample, SAMPLE_VALUES, values);
    protobuf_message(pprof->message, PROFILE_SAMPLE, sample);
}

static GHashTable *fields_new(void)
{
    return g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_byte_array_unref);
}

bool export_pprof(const struct view *view, FILE *out, G_GNUC_UNUSED GError **error)
{
    struct profile *profile = visible_profile(view->visible);
    g_autoptr(GByteArray) message = g_byte_array_new();
    g_autoptr(GHashTable) written_locations = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) fields_of_context = fields_new();
    g_autoptr(GHashTable) fields_of_thread = fields_new();
    struct pprof pprof = {
        .profile = profile,
        .visible = view->visible,
        .message = message,
        .functions = intern_table_new(sizeof(struct function_key)),
        .written_locations = written_locations,
        .fields_of_context = fields_of_context,
        .fields_of_thread = fields_of_thread,
    };

    add_header(&pprof, view);
    for (guint i = 0; i < view->selection->totals->len; i++) {
        const struct total *total = selection_total(view->selection, i);

        if (metrics_of(profile_context(profile, total->context)))
            add_sample(&pprof, total);
    }
    for (uint32_t id = 0; id < profile_string_count(profile); id++)
        protobuf_string(message, PROFILE_STRING, id ? profile_string(profile, id) : "");
    intern_table_free(pprof.functions);

    g_autoptr(GByteArray) packed = gzip_bytes(message->data, message->len);
    fwrite(packed->data, 1, packed->len, out);
    return true;
}
