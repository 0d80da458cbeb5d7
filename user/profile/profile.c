#include "profile/profile.h"

#include "base/intern.h"
#include "base/text.h"
#include "profile/hot_code.h"
#include "profile/locks.h"
#include "profile/shared_accesses.h"
#include "profile/timeline_private.h"
#include "profile/totals.h"

struct attachment {
    const void *key;
    void *part;
    GDestroyNotify free_part;
};

struct profile_index {
    GPtrArray *strings;
    GHashTable *string_ids;
    struct intern_table *frames;
    struct intern_table *stacks;
    struct intern_table *contexts;
    GArray *attachments;
};

const char *state_name(enum state state)
{
    static const char *const names[STATE_COUNT] = {
        "work", "runtime", "barrier", "taskwait", "lock", "idle", "blocked", "preempted", "mpi",
    };

    return names[state];
}

static void clear_attachment(void *data)
{
    struct attachment *attachment = data;

    attachment->free_part(attachment->part);
}

static void clear_code_part(void *part)
{
    g_bytes_unref(((struct code_part *)part)->bytes);
}

struct profile *profile_new(void)
{
    struct profile *profile = g_new0(struct profile, 1);
    struct profile_index *index = g_new0(struct profile_index, 1);

    profile->processes = g_array_new(FALSE, TRUE, sizeof(struct process));
    profile->threads = g_array_new(FALSE, TRUE, sizeof(struct thread));
    profile->totals = g_array_new(FALSE, TRUE, sizeof(struct total));
    profile->region_calls = g_array_new(FALSE, TRUE, sizeof(struct region_calls));
    profile->notes = g_array_new(FALSE, TRUE, sizeof(uint32_t));
    profile->origins = g_array_new(FALSE, TRUE, sizeof(uint64_t));
    profile->locks = g_array_new(FALSE, TRUE, sizeof(struct lock));
    profile->deadlock_steps = g_array_new(FALSE, TRUE, sizeof(struct deadlock_step));
    profile->code_parts = g_array_new(FALSE, TRUE, sizeof(struct code_part));
    g_array_set_clear_func(profile->code_parts, clear_code_part);
    profile->code_marks = g_array_new(FALSE, TRUE, sizeof(struct code_mark));
    profile->code_sources = g_array_new(FALSE, TRUE, sizeof(struct code_source));
    profile->shared_accesses = g_array_new(FALSE, TRUE, sizeof(struct shared_access));
    profile->index = index;
    index->strings = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(index->strings, NULL);
    index->string_ids = g_hash_table_new(g_str_hash, g_str_equal);
    index->frames = intern_table_new(sizeof(struct frame));
    index->stacks = intern_table_new(sizeof(struct stack));
    index->contexts = intern_table_new(sizeof(struct context));
    index->attachments = g_array_new(FALSE, FALSE, sizeof(struct attachment));
    g_array_set_clear_func(index->attachments, clear_attachment);
    profile->totals_index = totals_index_new();
    profile->timeline = timeline_new();
    return profile;
}

void profile_free(struct profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->index->attachments);
    totals_index_free(profile->totals_index);
    timeline_free(profile->timeline);
    g_array_unref(profile->processes);
    g_array_unref(profile->threads);
    g_array_unref(profile->totals);
    g_array_unref(profile->region_calls);
    g_array_unref(profile->notes);
    g_array_unref(profile->origins);
    g_array_unref(profile->locks);
    g_array_unref(profile->deadlock_steps);
    g_array_unref(profile->code_parts);
    g_array_unref(profile->code_marks);
    g_array_unref(profile->code_sources);
    g_array_unref(profile->shared_accesses);
    g_clear_pointer(&profile->code_part_ids, intern_table_free);
    g_clear_pointer(&profile->code_mark_ids, intern_table_free);
    g_hash_table_unref(profile->index->string_ids);
    g_ptr_array_unref(profile->index->strings);
    intern_table_free(profile->index->frames);
    intern_table_free(profile->index->stacks);
    intern_table_free(profile->index->contexts);
    g_free(profile->index);
    g_free(profile);
}

uint32_t profile_intern_string(struct profile *profile, const char *text)
{
    struct profile_index *index = profile->index;

    if (!text)
        return 0;
    uint32_t id = GPOINTER_TO_UINT(g_hash_table_lookup(index->string_ids, text));
    if (id)
        return id;

    g_autofree char *printable = text_printable(text);
    id = GPOINTER_TO_UINT(g_hash_table_lookup(index->string_ids, printable));
    if (id)
        return id;
    id = index->strings->len;
    g_hash_table_insert(index->string_ids, printable, GUINT_TO_POINTER(id));
    g_ptr_array_add(index->strings, g_steal_pointer(&printable));
    return id;
}

uint32_t profile_intern_frame(struct profile *profile, const struct frame *frame)
{
    return intern(profile->index->frames, frame);
}

uint32_t profile_intern_marker(struct profile *profile, const char *label)
{
    struct frame marker = {.kind = FRAME_MARKER, .function = profile_intern_string(profile, label)};

    return profile_intern_frame(profile, &marker);
}

uint32_t profile_intern_stack(struct profile *profile, uint32_t parent, uint32_t frame)
{
    return intern(profile->index->stacks, &(struct stack){parent, frame});
}

uint32_t profile_intern_context(struct profile *profile, const struct context *context)
{
    return intern(profile->index->contexts, context);
}

const char *profile_string(const struct profile *profile, uint32_t id)
{
    g_assert(id < profile->index->strings->len);
    return profile->index->strings->pdata[id];
}

const struct frame *profile_frame(const struct profile *profile, uint32_t id)
{
    return intern_get(profile->index->frames, id);
}

const struct stack *profile_stack(const struct profile *profile, uint32_t id)
{
    return intern_get(profile->index->stacks, id);
}

const struct context *profile_context(const struct profile *profile, uint32_t id)
{
    return intern_get(profile->index->contexts, id);
}

uint32_t profile_string_count(const struct profile *profile)
{
    return profile->index->strings->len;
}

uint32_t profile_frame_count(const struct profile *profile)
{
    return intern_count(profile->index->frames);
}

uint32_t profile_stack_count(const struct profile *profile)
{
    return intern_count(profile->index->stacks);
}

uint32_t profile_context_count(const struct profile *profile)
{
    return intern_count(profile->index->contexts);
}

uint32_t profile_function_of(struct profile *profile, uint32_t frame)
{
    struct frame function = *profile_frame(profile, frame);

    if (function.kind != FRAME_MARKER)
        function.kind = FRAME_FUNCTION;
    function.line = function.function_line;
    function.pragma_line = function.chunk = function.construct = function.schedule = 0;
    function.address = 0;
    function.module = function.is_python ? 0 : function.module;
    function.inlined = false;
    function.hidden = false;
    return profile_intern_frame(profile, &function);
}

uint32_t profile_region_of(struct profile *profile, uint32_t frame)
{
    struct frame region = *profile_frame(profile, frame);

    region.line = region.pragma_line;
    region.inlined = false;
    return profile_intern_frame(profile, &region);
}

void profile_add(struct profile *profile, uint32_t thread, uint32_t context, uint64_t amount)
{
    totals_add(profile, thread, context, amount);
}

void profile_charge(struct profile *profile, uint64_t tick, uint32_t thread, uint32_t context,
                    uint64_t amount)
{
    profile_charge_all(profile, tick, &(struct total){thread, context, amount}, 1);
}

void profile_charge_ahead(struct profile *profile, uint64_t tick, uint32_t ticks,
                          struct total charge)
{
    struct charge_run run = {0, ticks, charge.thread, charge.context, charge.amount};
    struct latest_run *note;

    charge.amount *= ticks;
    totals_add_batch(profile, &charge, 1, &note);
    timeline_charge(profile, tick, &run, note);
}

void profile_charge_all(struct profile *profile, uint64_t tick, const struct total *charges,
                        size_t count)
{
    struct latest_run *notes[TOTALS_BATCH];

    for (size_t i = 0; i < count; i++) {
        const struct total *charge = &charges[i];
        struct charge_run run = {0, 1, charge->thread, charge->context, charge->amount};

        if (i % TOTALS_BATCH == 0)
            totals_add_batch(profile, charge, MIN(count - i, TOTALS_BATCH), notes);
        timeline_charge(profile, tick, &run, notes[i % TOTALS_BATCH]);
    }
}

void profile_set_region_calls(struct profile *profile, uint32_t process, uint32_t region,
                              uint64_t calls)
{
    for (guint i = 0; i < profile->region_calls->len; i++) {
        struct region_calls *row = &g_array_index(profile->region_calls, struct region_calls, i);

        if (row->process == process && row->region == region) {
            row->calls = calls;
            return;
        }
    }
    g_array_append_vals(profile->region_calls, &(struct region_calls){process, region, calls}, 1);
}

void profile_forget_region_calls(struct profile *profile, uint32_t process, uint32_t region)
{
    for (guint i = profile->region_calls->len; i-- > 0;) {
        const struct region_calls *row =
            &g_array_index(profile->region_calls, struct region_calls, i);

        if (row->process == process && row->region == region)
            g_array_remove_index(profile->region_calls, i);
    }
}

void profile_set_command_ending(struct profile *profile, int32_t pid, struct ending ending)
{
    profile->recording.ending = ending;
    for (guint i = profile->processes->len; i-- > 0;) {
        if (profile_process(profile, i)->pid == pid) {
            profile_process(profile, i)->ending = ending;
            return;
        }
    }
}

void profile_add_note(struct profile *profile, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    uint32_t note = profile_intern_string(profile, text);
    for (guint i = 0; i < profile->notes->len; i++) {
        if (g_array_index(profile->notes, uint32_t, i) == note)
            return;
    }
    g_array_append_val(profile->notes, note);
}

void profile_attach(const struct profile *profile, const void *key, void *part,
                    GDestroyNotify free_part)
{
    struct attachment attachment = {key, part, free_part};

    g_array_append_val(profile->index->attachments, attachment);
}

void *profile_attachment(const struct profile *profile, const void *key)
{
    GArray *attachments = profile->index->attachments;

    for (guint i = 0; i < attachments->len; i++) {
        if (g_array_index(attachments, struct attachment, i).key == key)
            return g_array_index(attachments, struct attachment, i).part;
    }
    return NULL;
}
