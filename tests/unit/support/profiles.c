#include "profiles.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>

#include <cmocka.h>

#include "made_up.h"
#include "profile/timeline.h"
#include "store/store.h"

#define FUNCTIONS 12

struct profile *random_profile_new(int32_t pid, unsigned threads)
{
    struct profile *profile = made_up_profile(0);

    made_up_process(profile, pid, threads);
    return profile;
}

static uint32_t random_context(struct profile *profile, GRand *random, enum measure measure)
{
    g_autofree char *stack =
        g_strdup_printf("main a.c:3;{parallel}solve a.c:20;f%d b.c:%d",
                        g_rand_int_range(random, 0, FUNCTIONS), g_rand_int_range(random, 1, 3));
    struct made_up_charge charge = {
        .stack = stack,
        .measure = measure,
        .state = g_rand_boolean(random) ? STATE_WORK : STATE_BARRIER,
        .team_size = profile->threads->len,
    };

    return made_up_context(profile, &charge);
}

void random_profile_charge(struct profile *profile, uint32_t seed, uint64_t from, uint64_t to)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autofree uint32_t *contexts = g_new0(uint32_t, profile->threads->len);
    uint64_t period = recording_period_ns(&profile->recording);

    for (uint64_t tick = from; tick < to; tick++) {
        uint32_t blame = random_context(profile, random, MEASURE_BLAME);

        for (uint32_t thread = 0; thread < profile->threads->len; thread++) {
            if (!contexts[thread] || g_rand_int_range(random, 0, 4) == 0)
                contexts[thread] = random_context(profile, random, MEASURE_TIME);
            profile_charge(profile, tick, thread, contexts[thread], period);
            profile_charge(profile, tick, thread / 2, blame, g_rand_int_range(random, 1, 1000));
            profile->recording.samples++;
        }
    }
    profile->recording.wall_ns = to * period;
}

static char *describe_key(const struct profile *profile, uint32_t thread, uint32_t context_id)
{
    const struct context *context = profile_context(profile, context_id);
    GString *text = g_string_new(NULL);

    g_string_printf(text, "pid %d tid %d measure %d state %d region %u",
                    profile_process(profile, profile_thread(profile, thread)->process)->pid,
                    profile_thread(profile, thread)->tid, context->measure, context->state,
                    profile_frame(profile, context->region)->line);
    for (uint32_t id = context->stack; id; id = profile_stack(profile, id)->parent) {
        const struct frame *frame = profile_frame(profile, profile_stack(profile, id)->frame);

        g_string_append_printf(text, " %s:%u", profile_string(profile, frame->function),
                               frame->line);
    }
    return g_string_free(text, FALSE);
}

struct description {
    const struct profile *profile;
    GTree *amounts;
};

static struct description description_new(const struct profile *profile)
{
    GCompareDataFunc compare = (GCompareDataFunc)(void (*)(void))strcmp;

    return (struct description){profile, g_tree_new_full(compare, NULL, g_free, NULL)};
}

static void add_span(const struct span *span, void *data)
{
    struct description *description = data;
    char *key = describe_key(description->profile, span->thread, span->context);
    uint64_t amount = GPOINTER_TO_SIZE(g_tree_lookup(description->amounts, key)) + span->amount;

    g_tree_insert(description->amounts, key, GSIZE_TO_POINTER(amount));
}

static gboolean append_line(void *key, void *amount, void *text)
{
    g_string_append_printf(text, "%s = %zu\n", (char *)key, GPOINTER_TO_SIZE(amount));
    return FALSE;
}

static char *description_finish(struct description *description)
{
    GString *text = g_string_new(NULL);

    g_tree_foreach(description->amounts, append_line, text);
    g_tree_unref(description->amounts);
    return g_string_free(text, FALSE);
}

char *describe_totals(const struct profile *profile)
{
    struct description description = description_new(profile);

    for (guint i = 0; i < profile->totals->len; i++) {
        const struct total *total = &g_array_index(profile->totals, struct total, i);
        struct span span = {
            .amount = total->amount, .thread = total->thread, .context = total->context};

        add_span(&span, &description);
    }
    return description_finish(&description);
}

char *describe_timeline(struct profile *profile, uint64_t from_ns, uint64_t to_ns)
{
    struct description description = description_new(profile);
    GError *error = NULL;

    if (!timeline_visit(profile, from_ns, to_ns, add_span, &description, &error))
        fail_msg("%s", error->message);
    return description_finish(&description);
}

void must_write(struct profile *profile, const char *path)
{
    GError *error = NULL;

    if (!profile_write(profile, path, &error))
        fail_msg("%s", error->message);
}

struct profile *must_read(const char *path)
{
    GError *error = NULL;
    struct profile *profile = profile_read(path, &error);

    if (!profile)
        fail_msg("%s", error->message);
    return profile;
}

void assert_error_says(GError **error, const char *text)
{
    if (!*error)
        fail_msg("expected an error that says \"%s\"", text);
    else if (!strstr((*error)->message, text))
        fail_msg("expected \"%s\" in \"%s\"", text, (*error)->message);
    g_clear_error(error);
}

void assert_unreadable(const char *path, const char *text)
{
    GError *error = NULL;

    assert_null(profile_read(path, &error));
    assert_error_says(&error, text);
}
