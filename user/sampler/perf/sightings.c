#include "sampler/perf/sightings.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "sampler/outer_frames.h"
#include "sampler/perf/frozen_stack.h"

#define MUTEX_CONTENDED 2
/* The runtime reaches the kernel through a function or two of libc's. */
#define MOST_SYSTEM_FRAMES 4

/* Its callers may be found before its tick is closed. */
struct cut_stack {
    struct sighting *sighting;
    uint64_t cut;
    uint32_t image;
    uint32_t depth;
    __u64 frames[];
};

struct stack_reader {
    struct stacks *stacks;
    struct outer_frames *outer;
    GPtrArray *cut_stacks;
    GHashTable *call_kinds;
};

static void free_cut_stack(void *stack)
{
    g_rc_box_release(((struct cut_stack *)stack)->sighting);
    g_free(stack);
}

struct stack_reader *stack_reader_new(struct stacks *stacks)
{
    struct stack_reader *reader = g_new(struct stack_reader, 1);

    *reader = (struct stack_reader){stacks, outer_frames_new(),
                                    g_ptr_array_new_with_free_func(free_cut_stack),
                                    g_hash_table_new(NULL, NULL)};
    return reader;
}

void stack_reader_free(struct stack_reader *reader)
{
    if (!reader)
        return;
    g_ptr_array_unref(reader->cut_stacks);
    g_hash_table_unref(reader->call_kinds);
    outer_frames_free(reader->outer);
    g_free(reader);
}

static uint64_t define(struct stack_reader *reader, struct walked_stack stack)
{
    stack.id = stack_hash_add(stack.image, stack.outcome);
    for (uint32_t i = 0; i < stack.depth; i++)
        stack.id = stack_hash_add(stack.id, stack.frames[i]);
    stacks_define(reader->stacks, &stack);
    return stack.id;
}

static void keep_cut_stack(struct stack_reader *reader, struct sighting *sighting,
                           const struct walked_stack *stack, uint64_t cut)
{
    struct cut_stack *kept = g_malloc(sizeof(*kept) + stack->depth * sizeof(*stack->frames));

    *kept = (struct cut_stack){g_rc_box_acquire(sighting), cut, stack->image, stack->depth};
    memcpy(kept->frames, stack->frames, stack->depth * sizeof(*stack->frames));
    g_ptr_array_add(reader->cut_stacks, kept);
}

static void mend(struct stack_reader *reader, const struct cut_stack *kept)
{
    __u64 frames[MAX_FRAMES];
    struct walked_stack stack = {0, kept->image, WALK_COMPLETE, kept->depth, frames};

    memcpy(frames, kept->frames, kept->depth * sizeof(*frames));
    if (outer_frames_recall(reader->outer, kept->cut, kept->sighting->observation.time_ns, frames,
                            &stack.depth))
        kept->sighting->observation.stack = define(reader, stack);
}

void stack_reader_settle(struct stack_reader *reader)
{
    static const __u64 fault = KERNEL_PAGE_FAULT, other = KERNEL_UNKNOWN_PLACE;

    for (guint i = 0; i < reader->cut_stacks->len; i++)
        mend(reader, reader->cut_stacks->pdata[i]);
    g_ptr_array_set_size(reader->cut_stacks, 0);
    stacks_define(reader->stacks,
                  &(struct walked_stack){IN_PAGE_FAULT, 0, WALK_COMPLETE, 1, &fault});
    stacks_define(reader->stacks,
                  &(struct walked_stack){ELSEWHERE_IN_KERNEL, 0, WALK_COMPLETE, 1, &other});
}

/* After a call its number is gone. No other call takes a private futex's command in that place. */
static void describe_call(struct observation *observation, const struct stack_copy *copy)
{
    uint64_t command = copy->arguments[1] & FUTEX_CMD_MASK;
    bool waits = command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET || command == FUTEX_LOCK_PI;
    bool looks_like_futex =
        copy->arguments[1] & FUTEX_PRIVATE_FLAG && (waits || command == FUTEX_WAKE);

    observation->system_call = copy->system_call;
    if (copy->system_call != SYS_futex &&
        !(copy->system_call == UNKNOWN_SYSTEM_CALL && looks_like_futex))
        return;
    observation->flags |= waits ? OBSERVED_FUTEX_WAIT : OBSERVED_FUTEX_WAKE;
    observation->futex = waits ? copy->arguments[0] : 0;
    if (waits && (command == FUTEX_LOCK_PI || (uint32_t)copy->arguments[2] == MUTEX_CONTENDED))
        observation->futex_owner = copy->futex_owner;
}

static const struct module *runtime_at_leaf(const struct walk_request *request,
                                            const struct walked_stack *stack)
{
    for (uint32_t i = 0; i < MIN(stack->depth, MOST_SYSTEM_FRAMES); i++) {
        struct code_location location =
            address_space_locate(request->space, stack->frames[i] & ~FRAME_INTERRUPTED,
                                 stack->frames[i] & FRAME_INTERRUPTED, request->time_ns);
        enum code_role role =
            location.module ? module_role(location.module, location.address) : CODE_PROGRAM;

        if (role != CODE_SYSTEM)
            return role == CODE_RUNTIME || role == CODE_MPI ? location.module : NULL;
    }
    return NULL;
}

static bool is_in_python(const struct python *python, const struct walked_stack *stack)
{
    for (uint32_t i = 0; python_is_readable(python) && i < stack->depth; i++) {
        uint64_t address = stack->frames[i] & ~FRAME_INTERRUPTED;

        if (address >= python->target.code_start && address < python->target.code_end)
            return true;
    }
    return false;
}

/* Returns false if it tells nothing. */
static bool walk_frozen_stack(const struct frozen_stack *frozen, enum task_news news, __u64 *frames,
                              struct walked_stack *stack, struct sighting *sighting)
{
    bool may_yield = news == TASK_FOUND_YIELDING || news == TASK_FOUND_PREEMPTED;

    stack->outcome = WALK_COMPLETE;
    stack->depth = walk_without_registers(frozen, may_yield ? A_YIELD : A_SYSTEM_CALL, frames);
    sighting->may_be_running = !stack->depth && news == TASK_FOUND_SILENT;
    if (sighting->may_be_running)
        stack->depth = walk_without_registers(frozen, ANY_CALL, frames);
    /* A runtime's other calls are known from the samples between them. */
    return stack->depth &&
           (news == TASK_PROBED || (runtime_at_leaf(frozen->request, stack) != NULL) == may_yield);
}

struct sighting *sighting_new(struct stack_reader *reader, const struct image *image,
                              const struct task_record *record, struct thread_stack *known)
{
    const struct stack_copy *copy = record->copy;
    struct stack_bytes bytes = {unwind_stack_pointer(&copy->registers), copy->size, copy->bytes};
    struct walk_request request = {&image->space, record->time_ns, copy->registers, .copy = &bytes};
    __u64 frames[MAX_FRAMES];
    struct walked_stack stack = {.image = image->id, .frames = frames};
    struct sighting *sighting = g_rc_box_new0(struct sighting);
    uint64_t cut = 0;

    if (copy->is_frozen) {
        request.reads_beyond_copy = bytes.address + bytes.size != known->top;
        request.memory_fd = outer_frames_memory(reader->outer, image->id, record->tid);
        if (!walk_frozen_stack(&(struct frozen_stack){&request, known->recent, reader->call_kinds},
                               record->news, frames, &stack, sighting)) {
            g_rc_box_release(sighting);
            return NULL;
        }
    } else {
        request.top = &known->top;
        stack.outcome = walk_beyond_copy(reader->outer, &request, image->id, record->tid, frames,
                                         &stack.depth, &cut);
        if (stack.outcome == WALK_COMPLETE)
            g_array_append_vals(g_array_set_size(known->recent, 0), frames, stack.depth);
    }
    if (stack.outcome == WALK_FAILED)
        keep_cut_stack(reader, sighting, &stack, cut);
    sighting->observation.time_ns = record->time_ns;
    sighting->observation.stack = define(reader, stack);
    sighting->observation.registers = copy->registers;
    describe_call(&sighting->observation, copy);
    sighting->runtime = runtime_at_leaf(&request, &stack);
    sighting->faults = copy->faults;
    sighting->is_in_python = is_in_python(image->python, &stack);
    for (uint32_t i = copy->system_call == NO_SYSTEM_CALL; i < stack.depth; i++)
        sighting->callers = stack_hash_add(sighting->callers, frames[i]);
    return sighting;
}

uint64_t stack_reader_last_deep_ns(const struct stack_reader *reader)
{
    return outer_frames_last_needed_ns(reader->outer);
}
