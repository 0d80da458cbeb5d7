#include "made_up.h"

#include <string.h>

#include "profile/locks.h"
#include "profile/place.h"

#define CPUS 64

struct profile *made_up_profile(unsigned wall_ms)
{
    struct profile *profile = profile_new();

    profile->recording.complete = true;
    profile->recording.frequency_hz = MADE_UP_HZ;
    profile->recording.wall_ns = wall_ms * MS;
    profile->recording.samples = profile->recording.complete_stacks = wall_ms;
    return profile;
}

uint32_t made_up_process(struct profile *profile, int32_t pid, unsigned openmp_threads)
{
    uint32_t first_thread = profile->threads->len;
    struct process process = {
        .pid = pid,
        .rank = UNKNOWN,
        .host = profile_intern_string(profile, "node"),
        .command = profile_intern_string(profile, openmp_threads ? "./app" : "sh"),
        .runtime = profile_intern_string(profile, openmp_threads ? "libomp" : NULL),
        .source = openmp_threads ? SOURCE_OMPT : SOURCE_STACKS,
        .cpu_count = CPUS,
        .host_cpu_count = CPUS,
    };

    for (int32_t i = 0; i < (int32_t)MAX(openmp_threads, 1); i++) {
        struct thread thread = {
            .process = profile->processes->len,
            .tid = pid + i,
            .name = profile_intern_string(profile, openmp_threads ? "app" : "sh"),
            .openmp = openmp_threads > 0,
            .thread_num = openmp_threads ? i : UNKNOWN,
            .cpu_count = CPUS,
            .bound_cpu = UNKNOWN,
        };

        g_array_append_val(profile->threads, thread);
    }
    g_array_append_val(profile->processes, process);
    return first_thread;
}

/* Returns the text after the tag. */
static const char *apply_tag(const char *text, struct frame *frame)
{
    static const struct {
        const char *tag;
        enum frame_kind kind;
        enum frame_origin origin;
    } tags[] = {
        {"{parallel}", FRAME_REGION, ORIGIN_PROGRAM}, {"{task}", FRAME_TASK, ORIGIN_PROGRAM},
        {"{system}", FRAME_FUNCTION, ORIGIN_SYSTEM},  {"{mpi}", FRAME_FUNCTION, ORIGIN_MPI},
        {"{kernel}", FRAME_FUNCTION, ORIGIN_KERNEL},  {"{runtime}", FRAME_FUNCTION, ORIGIN_RUNTIME},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(tags); i++) {
        if (g_str_has_prefix(text, tags[i].tag)) {
            frame->kind = tags[i].kind;
            frame->origin = tags[i].origin;
            frame->hidden = tags[i].origin == ORIGIN_RUNTIME;
            return text + strlen(tags[i].tag);
        }
    }
    return text;
}

uint32_t made_up_frame(struct profile *profile, const char *text)
{
    struct frame frame = {.module = profile_intern_string(profile, "app")};

    if (text[0] == '[')
        return profile_intern_marker(profile, text);

    g_autofree char *name = g_strdup(apply_tag(text, &frame));
    char *space = strrchr(name, ' ');
    char *colon = space ? strrchr(space, ':') : NULL;
    if (colon) {
        *space = *colon = '\0';
        frame.file = profile_intern_string(profile, space + 1);
        frame.line = (uint32_t)g_ascii_strtoull(colon + 1, NULL, 10);
        frame.function_line = 1;
        frame.pragma_line = frame.kind == FRAME_FUNCTION ? 0 : frame.line;
    }
    frame.function = profile_intern_string(profile, name);
    return profile_intern_frame(profile, &frame);
}

/* 0 if the text names none. */
static uint32_t construct_named(struct profile *profile, const char *text)
{
    static const char *const tags[SCHEDULE_COUNT] = {"{single}", "{static}",           "{dynamic}",
                                                     "{guided}", "{runtime-schedule}", "{auto}"};

    for (int schedule = 0; schedule < SCHEDULE_COUNT; schedule++) {
        if (!g_str_has_prefix(text, tags[schedule]))
            continue;

        struct frame frame =
            *profile_frame(profile, made_up_frame(profile, text + strlen(tags[schedule])));
        frame.kind = FRAME_CONSTRUCT;
        frame.pragma_line = frame.line;
        frame.construct = schedule ? CONSTRUCT_LOOP : CONSTRUCT_SINGLE;
        frame.schedule = schedule;
        frame.chunk = schedule == SCHEDULE_DYNAMIC;
        return profile_intern_frame(profile, &frame);
    }
    return 0;
}

static uint32_t construct_in(struct profile *profile, const char *stack)
{
    g_auto(GStrv) frames = g_strsplit(stack ?: "", ";", -1);
    uint32_t construct = 0;

    for (char **frame = frames; *frame && !construct; frame++)
        construct = construct_named(profile, *frame);
    return construct;
}

uint32_t made_up_stack(struct profile *profile, const char *text)
{
    g_auto(GStrv) frames = g_strsplit(text ? text : "", ";", -1);
    uint32_t stack = 0;

    for (char **frame = frames; *frame; frame++) {
        if (!construct_named(profile, *frame))
            stack = profile_intern_stack(profile, stack, made_up_frame(profile, *frame));
    }
    return stack;
}

uint32_t made_up_context(struct profile *profile, const struct made_up_charge *charge)
{
    uint32_t stack = made_up_stack(profile, charge->stack);
    struct context context = {
        .stack = stack,
        .region = charge->state == STATE_IDLE ? 0 : place_region(profile, stack),
        .construct = construct_in(profile, charge->stack),
        .lock = charge->lock,
        .lock_site = made_up_stack(profile, charge->lock_site),
        .team_size = charge->team_size,
        .measure = charge->measure,
        .state = charge->state,
        .cause_state = charge->cause_state,
        .flags = charge->flags,
    };

    return profile_intern_context(profile, &context);
}

void made_up_add(struct profile *profile, const struct made_up_charge *charge)
{
    profile_add(profile, charge->thread, made_up_context(profile, charge), charge->ms * MS);
}

struct phase {
    struct profile *profile;
    uint32_t first_thread;
    const struct made_up_activity *team;
    unsigned size;
    GArray *each_tick; /* struct total */
};

static struct context context_of(const struct phase *phase, unsigned member)
{
    const struct made_up_activity *activity = &phase->team[member];
    bool runs = activity->state == STATE_WORK || activity->state == STATE_RUNTIME;
    struct made_up_charge charge = {
        .stack = activity->stack,
        .state = activity->state,
        .team_size = phase->size,
        .lock = activity->state == STATE_LOCK && profile_lock_count(phase->profile) > 1,
        .flags = activity->flags | (runs ? CONTEXT_ON_CPU : 0),
    };

    return *profile_context(phase->profile, made_up_context(phase->profile, &charge));
}

static void plan(struct phase *phase, unsigned member, const struct context *context, uint64_t ns)
{
    struct total total = {phase->first_thread + member,
                          profile_intern_context(phase->profile, context), ns};

    g_array_append_val(phase->each_tick, total);
}

static bool waits_for_team(enum state state)
{
    return state_is_wait(state) && state != STATE_MPI;
}

static void plan_blame(struct phase *phase, unsigned waiter)
{
    struct context blame = context_of(phase, waiter);
    unsigned culprits = 0;

    blame.measure = MEASURE_BLAME;
    for (unsigned i = 0; i < phase->size; i++)
        culprits += !waits_for_team(phase->team[i].state);
    if (!culprits) {
        blame.stack = made_up_stack(phase->profile, "[unattributed]");
        blame.flags = CONTEXT_UNATTRIBUTED | (blame.flags & CONTEXT_STOPPED);
        plan(phase, waiter, &blame, MS);
    }
    for (uint64_t left_ns = MS, i = 0; culprits; i++) {
        struct context culprit = context_of(phase, i);

        if (waits_for_team(culprit.state))
            continue;
        uint64_t share_ns = left_ns / culprits--;
        blame.stack = culprit.stack;
        blame.construct = culprit.construct;
        blame.cause_state = culprit.state;
        blame.flags = culprit.flags;
        plan(phase, i, &blame, share_ns);
        left_ns -= share_ns;
    }
}

static void plan_wall(struct phase *phase)
{
    struct context wall = context_of(phase, 0);
    struct profile *profile = phase->profile;

    wall.measure = MEASURE_WALL;
    wall.construct = 0;
    wall.lock = wall.region ? 0 : wall.lock;
    while (wall.region &&
           profile_frame(profile, profile_stack(profile, wall.stack)->frame)->kind != FRAME_REGION)
        wall.stack = profile_stack(profile, wall.stack)->parent;
    plan(phase, 0, &wall, MS);
}

unsigned made_up_phase(struct profile *profile, uint32_t first_thread, unsigned start_ms,
                       unsigned ms, const struct made_up_activity *team, unsigned size)
{
    g_autoptr(GArray) each_tick = g_array_new(FALSE, FALSE, sizeof(struct total));
    struct phase phase = {profile, first_thread, team, size, each_tick};

    plan_wall(&phase);
    for (unsigned member = 0; member < size; member++) {
        struct context time = context_of(&phase, member);

        plan(&phase, member, &time, MS);
        if (waits_for_team(team[member].state))
            plan_blame(&phase, member);
    }
    for (unsigned tick = start_ms; tick < start_ms + ms; tick++) {
        for (guint i = 0; i < each_tick->len; i++) {
            const struct total *total = &g_array_index(each_tick, struct total, i);

            profile_charge(profile, tick, total->thread, total->context, total->amount);
        }
    }
    return start_ms + ms;
}
