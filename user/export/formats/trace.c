/*
 * Chrome's trace-event JSON, streamed from the timeline. A state's slice never crosses a
 * construct's edge, nor that a region's, so slices nest. Each kind is written in a pass of its own,
 * outermost first, as readers take the first of two slices that begin together for the outer one.
 */
#include <inttypes.h>
#include <jansson.h>

#include "export/export.h"
#include "export/formats/microseconds.h"
#include "export/names.h"

/* Above every id that the kernel gives out. */
#define FIRST_SPARE_ID (1 << 22)

enum pass {
    PASS_REGIONS,
    PASS_CONSTRUCTS,
    PASS_STATES,
    PASS_COUNT,
};

struct track {
    int32_t pid;
    int32_t tid;
    uint32_t context; /* of the open slice; 0 if there is none */
    uint64_t start_ns;
    uint64_t end_ns;
};

struct trace {
    const struct view *view;
    struct profile *profile;
    FILE *out;
    struct track *tracks; /* by thread */
    enum pass pass;
    bool has_events;
    GHashTable *quoted_labels; /* by frame */
};

static void begin_event(struct trace *trace, char phase, int32_t pid, int32_t tid)
{
    fprintf(trace->out, "%s\n{\"ph\":\"%c\",\"pid\":%" PRId32 ",\"tid\":%" PRId32 ",",
            trace->has_events ? "," : "", phase, pid, tid);
    trace->has_events = true;
}

/* Free the result with free(). */
static char *quoted(const char *text)
{
    json_auto_t *string = json_string(text);

    return json_dumps(string, JSON_ENCODE_ANY);
}

static const char *quoted_label(struct trace *trace, uint32_t frame)
{
    char *label = g_hash_table_lookup(trace->quoted_labels, GUINT_TO_POINTER(frame));

    if (!label) {
        label = quoted(frame_label(trace->profile, frame));
        g_hash_table_insert(trace->quoted_labels, GUINT_TO_POINTER(frame), label);
    }
    return label;
}

static void write_name(struct trace *trace, const char *what, const struct track *track,
                       const char *name)
{
    char *text = quoted(name);

    begin_event(trace, 'M', track->pid, track->tid);
    fprintf(trace->out, "\"name\":\"%s\",\"args\":{\"name\":%s}}", what, text);
    free(text);
}

/* Ids repeat after exec, after reuse and across hosts, but each track needs its own. */
static int32_t unique_id(GHashTable *taken, int32_t id)
{
    int32_t spare = FIRST_SPARE_ID + (int32_t)g_hash_table_size(taken);

    while (id <= 0 || !g_hash_table_add(taken, GINT_TO_POINTER(id)))
        id = spare++;
    return id;
}

static void name_tracks(struct trace *trace)
{
    const struct profile *profile = trace->profile;
    const struct selection *selection = trace->view->selection;
    g_autoptr(GHashTable) taken_pids = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) taken_tids = g_hash_table_new(NULL, NULL);
    g_autofree int32_t *pids = g_new0(int32_t, profile->processes->len);

    for (guint i = 0; i < selection->totals->len; i++) {
        uint32_t index = selection_total(selection, i)->thread;
        const struct thread *thread = profile_thread(profile, index);
        struct track *track = &trace->tracks[index];

        if (track->tid || !view_includes(trace->view, selection_total(selection, i)->context))
            continue;
        track->tid = unique_id(taken_tids, thread->tid);
        track->pid = pids[thread->process];
        if (!track->pid) {
            g_autofree char *process_name = process_title(profile, thread->process);

            track->pid = pids[thread->process] =
                unique_id(taken_pids, profile_process(profile, thread->process)->pid);
            write_name(trace, "process_name", track, process_name);
        }
        g_autofree char *thread_name = thread_title(profile, index);
        write_name(trace, "thread_name", track, thread_name);
    }
}

static void write_state(struct trace *trace, uint32_t context_id)
{
    const struct context *context = profile_context(trace->profile, context_id);

    fprintf(trace->out, "\"cat\":\"state\",\"name\":\"%s\"", state_name(context->state));
    if (context->lock) {
        uint32_t stack = visible_stack(trace->view->visible, context_id);

        fprintf(trace->out, ",\"args\":{\"lock\":%s}",
                quoted_label(trace, profile_stack(trace->profile, stack)->frame));
    }
}

static bool has_slice(const struct trace *trace, const struct context *context)
{
    if (trace->pass == PASS_CONSTRUCTS)
        return profile_frame(trace->profile, context->construct)->kind == FRAME_CONSTRUCT;
    return trace->pass == PASS_STATES || context->region;
}

static void close_slice(struct trace *trace, struct track *track)
{
    uint32_t id = track->context;
    const struct context *context = profile_context(trace->profile, id);
    uint64_t start = nearest_microseconds(track->start_ns);

    track->context = 0;
    if (!id || !has_slice(trace, context))
        return;
    begin_event(trace, 'X', track->pid, track->tid);
    if (trace->pass == PASS_REGIONS)
        fprintf(trace->out, "\"cat\":\"region\",\"name\":%s", quoted_label(trace, context->region));
    else if (trace->pass == PASS_CONSTRUCTS)
        fprintf(trace->out, "\"cat\":\"construct\",\"name\":%s",
                quoted_label(trace, context->construct));
    else
        write_state(trace, id);
    fprintf(trace->out, ",\"ts\":%" PRIu64 ",\"dur\":%" PRIu64 "}", start,
            nearest_microseconds(track->end_ns) - start);
}

static bool continues_slice(const struct trace *trace, const struct track *track,
                            const struct span *span)
{
    const struct context *open = profile_context(trace->profile, track->context);
    const struct context *next = profile_context(trace->profile, span->context);

    if (!track->context || track->end_ns != span->start_ns || open->region != next->region)
        return false;
    if (trace->pass >= PASS_CONSTRUCTS && open->construct != next->construct)
        return false;
    return trace->pass != PASS_STATES || (open->state == next->state && open->lock == next->lock);
}

static void add_span(const struct span *span, void *data)
{
    struct trace *trace = data;
    struct track *track = &trace->tracks[span->thread];

    if (!track->tid || !view_includes(trace->view, span->context))
        return;
    if (!continues_slice(trace, track, span)) {
        close_slice(trace, track);
        track->context = span->context;
        track->start_ns = span->start_ns;
    }
    track->end_ns = span->start_ns + span->duration_ns;
}

static bool write_pass(struct trace *trace, enum pass pass, GError **error)
{
    trace->pass = pass;
    if (!selection_visit(trace->view->selection, add_span, trace, error))
        return false;
    for (guint i = 0; i < trace->profile->threads->len; i++)
        close_slice(trace, &trace->tracks[i]);
    return true;
}

bool export_trace(const struct view *view, FILE *out, GError **error)
{
    struct profile *profile = view->selection->profile;
    g_autofree struct track *tracks = g_new0(struct track, profile->threads->len);
    g_autoptr(GHashTable) quoted_labels = g_hash_table_new_full(NULL, NULL, NULL, free);
    struct trace trace = {
        .view = view,
        .profile = profile,
        .out = out,
        .tracks = tracks,
        .quoted_labels = quoted_labels,
    };

    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[", out);
    name_tracks(&trace);
    for (enum pass pass = 0; pass < PASS_COUNT; pass++) {
        if (!write_pass(&trace, pass, error))
            return false;
    }
    fputs("\n]}\n", out);
    return true;
}
