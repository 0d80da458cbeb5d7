#include "sampler/stacks.h"

#include "base/clock.h"
#include "sampler/outer_frames.h"
#include "target/python/python_walk.h"

#define KEEP_FINISHED_NS (3000 * NS_PER_MS)
/* About 5 MB. Sweeping fewer would save less than resolving them again costs. */
#define FRAMES_WORTH_SWEEPING (1 << 17)
#define RECENT_STACKS 4096

/* Addresses as the target had them. */
struct raw_stack {
    uint64_t id;
    struct code_stack *versions; /* several, if other code has come to the same addresses */
    enum walk_outcome outcome;
    uint32_t steps_by_sampler;
    uint32_t depth;
    bool is_used;                /* since the last sweep */
    struct python_stack *python; /* or NULL. It is all that some stacks have */
    uint64_t python_hash;
    uint64_t frames[];
};

struct finished_walk {
    uint64_t id; /* the unfinished observation's */
    uint64_t raw_id;
    uint64_t needed_ns;
    uint64_t python_id; /* or 0 */
};

/* Spares a sample the four cache misses on the way from its id to the current version. */
struct recent_stack {
    uint64_t id;
    struct code_stack *version; /* of a raw stack that is marked as used; or NULL */
    uint64_t resolved_for_ns;   /* the version's, or earlier */
};

struct queued_copy {
    struct unfinished_walk walk;
    struct stack_bytes copy;
    uint8_t bytes[];
};

struct stacks {
    struct images *images;
    code_handler *passed;
    void *data;
    GHashTable *raw;      /* by id */
    GHashTable *by_image; /* owns the raw stacks, in a GPtrArray for each image id */
    GHashTable *finished; /* by id */
    GPtrArray *copies;
    struct outer_frames *outer;
    size_t frame_count;
    struct recent_stack recent[RECENT_STACKS]; /* by id */
};

static void free_raw_stack(void *data)
{
    struct raw_stack *raw = data;

    while (raw->versions) {
        struct code_stack *version = raw->versions;

        raw->versions = version->other_version;
        g_free(version->data);
        g_free(version);
    }
    g_free(raw->python);
    g_free(raw);
}

struct stacks *stacks_new(struct images *images, code_handler *passed, void *data)
{
    struct stacks *stacks = g_new0(struct stacks, 1);

    stacks->images = images;
    stacks->passed = passed;
    stacks->data = data;
    stacks->raw = g_hash_table_new(g_int64_hash, g_int64_equal);
    stacks->by_image = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    stacks->finished = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    stacks->copies = g_ptr_array_new_with_free_func(g_free);
    stacks->outer = outer_frames_new();
    return stacks;
}

void stacks_free(struct stacks *stacks)
{
    if (!stacks)
        return;
    g_hash_table_unref(stacks->raw);
    g_hash_table_unref(stacks->by_image);
    g_hash_table_unref(stacks->finished);
    g_ptr_array_unref(stacks->copies);
    outer_frames_free(stacks->outer);
    g_free(stacks);
}

static struct raw_stack *use_raw(const struct stacks *stacks, uint64_t id)
{
    struct raw_stack *raw = g_hash_table_lookup(stacks->raw, &id);

    if (raw)
        raw->is_used = true;
    return raw;
}

static size_t frames_in(const struct raw_stack *raw)
{
    return raw->depth + (raw->python ? raw->python->depth : 0);
}

/* python may be NULL. */
static struct raw_stack *add_raw(struct stacks *stacks, const struct walked_stack *stack,
                                 uint32_t steps_by_sampler, const struct python_stack *python)
{
    struct raw_stack *raw = use_raw(stacks, stack->id);

    if (raw)
        return raw;

    size_t frame_bytes = stack->depth * sizeof(*stack->frames);
    GPtrArray *owned = g_hash_table_lookup(stacks->by_image, GUINT_TO_POINTER(stack->image));

    raw = g_malloc(sizeof(*raw) + frame_bytes);
    *raw = (struct raw_stack){stack->id,        NULL,         stack->outcome,
                              steps_by_sampler, stack->depth, .is_used = true};
    raw->python = python ? g_memdup2(python, python_stack_size(python)) : NULL;
    stacks->frame_count += frames_in(raw);
    memcpy(raw->frames, stack->frames, frame_bytes);
    if (!owned) {
        owned = g_ptr_array_new_with_free_func(free_raw_stack);
        g_hash_table_insert(stacks->by_image, GUINT_TO_POINTER(stack->image), owned);
    }
    g_ptr_array_add(owned, raw);
    g_hash_table_add(stacks->raw, raw);
    return raw;
}

void stacks_define(struct stacks *stacks, const struct walked_stack *stack)
{
    add_raw(stacks, stack, stack->depth, NULL);
}

uint64_t stacks_define_python(struct stacks *stacks, uint64_t id, const struct image *image,
                              const struct python_stack *python)
{
    uint64_t hash =
        stack_hash_add(~(uint64_t)image->id, 2 * python->lacks_callers + python->lacks_leaf);

    for (const struct python_frame *frame = python->frames; frame < python->frames + python->depth;
         frame++)
        hash = stack_hash_add(stack_hash_add(hash, (uintptr_t)frame->function),
                              2ULL * frame->line + frame->is_entry);

    struct walked_stack no_frames = {id ?: hash, image->id, .frames = (const __u64[]){0}};
    add_raw(stacks, &no_frames, 0, python)->python_hash = hash;
    return no_frames.id;
}

static struct recent_stack *recent_stack(struct stacks *stacks, uint64_t id)
{
    return &stacks->recent[id % RECENT_STACKS];
}

static void unlist(struct stacks *stacks, const struct raw_stack *raw)
{
    recent_stack(stacks, raw->id)->version = NULL;
    g_hash_table_remove(stacks->raw, raw);
    stacks->frame_count -= frames_in(raw);
}

static void sweep_image(void *image G_GNUC_UNUSED, void *value, void *stacks)
{
    GPtrArray *owned = value;

    for (guint i = owned->len; i-- > 0;) {
        struct raw_stack *raw = owned->pdata[i];

        if (raw->is_used) {
            raw->is_used = false;
        } else {
            unlist(stacks, raw);
            g_ptr_array_remove_index_fast(owned, i);
        }
    }
}

bool stacks_sweep(struct stacks *stacks)
{
    if (stacks->frame_count < FRAMES_WORTH_SWEEPING)
        return false;
    g_hash_table_foreach(stacks->by_image, sweep_image, stacks);
    memset(stacks->recent, 0, sizeof(stacks->recent));
    return true;
}

void stacks_forget_image(struct stacks *stacks, const struct image *image)
{
    const GPtrArray *owned = g_hash_table_lookup(stacks->by_image, GUINT_TO_POINTER(image->id));

    if (!image->id || !owned)
        return;
    for (guint i = 0; i < owned->len; i++)
        unlist(stacks, owned->pdata[i]);
    g_hash_table_remove(stacks->by_image, GUINT_TO_POINTER(image->id));
}

/* An address inside the instruction that a frame is running. */
static uint64_t frame_code_address(uint64_t frame)
{
    return frame & FRAME_INTERRUPTED ? frame & ~FRAME_INTERRUPTED : frame - 1;
}

static uint64_t read_sleepers_python(struct stacks *stacks, struct image *image,
                                     const struct unfinished_walk *walk)
{
    struct python_thread thread = {image->python->target, (pid_t)walk->identity.tid,
                                   .stack_pointer = unwind_stack_pointer(&walk->registers)};
    __u64 words[MAX_FRAMES];
    bool lacks_callers;
    uint32_t count = python_walk(&thread, words, &lacks_callers);
    g_autofree struct python_stack *python =
        python_name_frames(image->python, thread.tid, words, count, lacks_callers);

    return stacks_define_python(stacks, 0, image, python);
}

static void finish(struct stacks *stacks, const struct unfinished_walk *walk,
                   const struct stack_bytes *copy, int memory_fd)
{
    struct image *image = images_find(stacks->images, &walk->identity);
    struct walk_request request = {&image->space, walk->time_ns, walk->registers, copy,
                                   .memory_fd = memory_fd};
    const struct raw_stack *start = use_raw(stacks, walk->walked);
    __u64 frames[MAX_FRAMES];
    struct walked_stack stack = {.image = image->id, .frames = frames};

    if (walk->walked && !start)
        return;
    /* The last frame that the sampler reached is the first that is walked here. */
    if (start && start->depth > 0) {
        stack.depth = start->depth - 1;
        memcpy(frames, start->frames, stack.depth * sizeof(*frames));
    }

    uint32_t steps_by_sampler = stack.depth;
    uint64_t cut;

    stack.outcome = copy ? walk_beyond_copy(stacks->outer, &request, image->id,
                                            (pid_t)walk->identity.tid, frames, &stack.depth, &cut)
                         : finish_walk(&request, frames, &stack.depth);
    stack.id = stack_hash_add(stack_hash_add(stack.image, steps_by_sampler), stack.outcome);
    for (uint32_t i = 0; i < stack.depth; i++)
        stack.id = stack_hash_add(stack.id, frames[i]);
    add_raw(stacks, &stack, steps_by_sampler, NULL);
    for (uint32_t i = steps_by_sampler; i < stack.depth; i++)
        stacks->passed(stacks->data, image, frame_code_address(frames[i]));

    struct finished_walk finished = {walk->stack, stack.id, monotonic_ns(), 0};
    /* BPF has not seen a thread that fell asleep before the attach. */
    if (!walk->walked && python_is_readable(image->python))
        finished.python_id = read_sleepers_python(stacks, image, walk);
    g_hash_table_add(stacks->finished, g_memdup2(&finished, sizeof(finished)));
}

void stacks_add_copy(struct stacks *stacks, const struct unfinished_walk *walk,
                     const struct stack_bytes *copy)
{
    struct queued_copy *queued = g_malloc(sizeof(*queued) + copy->size);

    *queued = (struct queued_copy){*walk, {copy->address, copy->size, queued->bytes}};
    memcpy(queued->bytes, copy->bytes, copy->size);
    g_ptr_array_add(stacks->copies, queued);
}

static gboolean is_unneeded(void *finished, void *value G_GNUC_UNUSED, void *closed_ns)
{
    return ((struct finished_walk *)finished)->needed_ns + KEEP_FINISHED_NS <
           *(uint64_t *)closed_ns;
}

void stacks_prune_walks(struct stacks *stacks, uint64_t closed_ns)
{
    g_hash_table_foreach_remove(stacks->finished, is_unneeded, &closed_ns);
}

void stacks_finish_copies(struct stacks *stacks)
{
    for (guint i = 0; i < stacks->copies->len; i++) {
        const struct queued_copy *queued = stacks->copies->pdata[i];

        /* A copy is sent late, and the whole stack may have been read meanwhile. */
        if (!g_hash_table_contains(stacks->finished, &queued->walk.stack))
            finish(stacks, &queued->walk, &queued->copy, -1);
    }
    g_ptr_array_set_size(stacks->copies, 0);
}

bool stacks_is_finished(struct stacks *stacks, const struct observation *observation)
{
    struct finished_walk *finished = g_hash_table_lookup(stacks->finished, &observation->stack);

    if (finished)
        finished->needed_ns = monotonic_ns();
    return finished;
}

void stacks_finish_sleeper(struct stacks *stacks, const struct unfinished_walk *walk, int memory_fd)
{
    finish(stacks, walk, NULL, memory_fd);
}

void stacks_discard(struct stacks *stacks, const struct observation *observation)
{
    g_hash_table_remove(stacks->finished, &observation->stack);
}

static struct code_stack *new_version(const struct raw_stack *raw)
{
    struct code_stack *stack = g_malloc0(sizeof(*stack) + raw->depth * sizeof(*stack->frames));

    stack->outcome = raw->outcome;
    stack->python = raw->python;
    return stack;
}

static struct code_stack *resolve(const struct raw_stack *raw, const struct image *image,
                                  uint64_t time_ns)
{
    struct code_stack *stack = new_version(raw);

    while (stack->depth < raw->depth) {
        uint32_t i = stack->depth++;
        bool interrupted = raw->frames[i] & FRAME_INTERRUPTED;
        uint64_t address = raw->frames[i] & ~FRAME_INTERRUPTED;
        const struct mapping *mapping =
            address_space_find(&image->space, frame_code_address(raw->frames[i]), time_ns);

        stack->frames[i] = mapping_locate(mapping, address, interrupted);
        stack->hash =
            stack_hash_add(stack_hash_add(stack->hash, (uintptr_t)stack->frames[i].module),
                           2 * stack->frames[i].address + interrupted);
        if (mapping && i < raw->steps_by_sampler && time_ns < mapping->stale_until_ns) {
            stack->outcome = WALK_FAILED;
            break;
        }
    }
    return stack;
}

static bool are_equal(const struct code_stack *one, const struct code_stack *other)
{
    if (one->depth != other->depth || one->outcome != other->outcome)
        return false;
    for (uint32_t i = 0; i < one->depth; i++) {
        if (one->frames[i].module != other->frames[i].module ||
            one->frames[i].address != other->frames[i].address)
            return false;
    }
    return true;
}

static bool is_current(uint64_t resolved_for_ns, const struct image *image, uint64_t time_ns)
{
    return MIN(time_ns, resolved_for_ns) >= image->space.settled_ns;
}

static struct code_stack *version_at(struct raw_stack *raw, const struct image *image,
                                     uint64_t time_ns)
{
    struct code_stack *version;

    for (version = raw->versions; version; version = version->other_version) {
        if (is_current(version->resolved_for_ns, image, time_ns))
            return version;
    }

    struct code_stack *fresh = resolve(raw, image, time_ns);
    for (version = raw->versions; version && !are_equal(version, fresh);)
        version = version->other_version;
    if (version) {
        g_free(fresh);
    } else {
        fresh->other_version = raw->versions;
        version = raw->versions = fresh;
    }
    version->resolved_for_ns = MAX(version->resolved_for_ns, time_ns);
    return version;
}

static struct raw_stack *with_python(struct stacks *stacks, const struct image *image,
                                     const struct raw_stack *native, const struct raw_stack *python)
{
    struct walked_stack both = {stack_hash_add(native->id, python->python_hash), image->id,
                                native->outcome, native->depth, (const __u64 *)native->frames};

    return add_raw(stacks, &both, native->steps_by_sampler, python->python);
}

struct code_stack *stacks_user(struct stacks *stacks, const struct image *image,
                               const struct observation *observation)
{
    uint64_t id = observation->stack;
    uint64_t python_id = observation->python_stack;

    if (observation->flags & OBSERVED_UNFINISHED) {
        const struct finished_walk *finished = g_hash_table_lookup(stacks->finished, &id);

        id = finished ? finished->raw_id : observation->walked;
        python_id = python_id ?: finished ? finished->python_id : 0;
    }

    const struct raw_stack *python = python_id ? use_raw(stacks, python_id) : NULL;
    const struct raw_stack *native = python ? use_raw(stacks, id) : NULL;
    if (native)
        id = with_python(stacks, image, native, python)->id;

    struct recent_stack *recent = recent_stack(stacks, id);
    if (recent->id == id && recent->version &&
        is_current(recent->resolved_for_ns, image, observation->time_ns)) {
        __builtin_prefetch(recent->version);
        return recent->version;
    }

    struct raw_stack *raw = use_raw(stacks, id);
    if (!raw)
        return NULL;

    struct code_stack *version = version_at(raw, image, observation->time_ns);
    *recent = (struct recent_stack){id, version, version->resolved_for_ns};
    return version;
}

struct code_stack *stacks_kernel(struct stacks *stacks, const struct observation *observation)
{
    struct raw_stack *raw =
        observation->kernel_stack ? use_raw(stacks, observation->kernel_stack) : NULL;

    if (raw && !raw->versions) {
        raw->versions = new_version(raw);
        raw->versions->depth = raw->depth;
        for (uint32_t i = 0; i < raw->depth; i++)
            raw->versions->frames[i] = (struct code_location){NULL, raw->frames[i], i == 0};
    }
    return raw ? raw->versions : NULL;
}
