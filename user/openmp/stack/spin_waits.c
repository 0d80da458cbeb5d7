#include "openmp/stack/spin_waits.h"

/* From a try for a lock to the loop's exit, in instructions. */
#define MAX_STEPS_AHEAD 32
/* Enough for compare_exchange_weak() at -O0. */
#define MAX_HELPER_BYTES 2048

static bool has_runtime(const struct image *image)
{
    for (guint i = 0; i < image->space.mappings->len; i++) {
        struct module *module = g_array_index(image->space.mappings, struct mapping, i).module;

        if (module && module_may_run_openmp(module) && module_runtime(module))
            return true;
    }
    return false;
}

/* A thread that OpenMP did not start is a pool's if a library did, or if OpenMP has its own. */
static const struct module *pool_of(const struct parser *parser)
{
    const struct shape *shape = &parser->result.shape;
    size_t root = 0;

    while (root < parser->count && parser->points[root]->role != CODE_PROGRAM)
        root++;
    if (root == parser->count || !shape->is_complete || shape->worker || parser->opened->len)
        return NULL;

    const struct module *module = parser->points[root]->location.module;
    return module_is_library(module) || has_runtime(parser->image) ? module : NULL;
}

/* 0 if the frame's call could not be read. */
static uint64_t running_instruction(const struct code_point *point)
{
    if (point->location.interrupted)
        return point->location.address;
    return point->has_call ? point->call.address : 0;
}

static bool holds_frames(const struct parser *parser, const struct spin_loop *loop, size_t owner,
                         size_t innermost)
{
    for (size_t i = owner; i <= innermost; i++) {
        if (!spin_loop_holds(loop, running_instruction(parser->points[i])))
            return false;
    }
    return true;
}

static bool is_small_function(struct module *module, uint64_t address)
{
    uint64_t start;
    uint64_t end;

    return module_function(module, address, &start, &end) && end - start <= MAX_HELPER_BYTES;
}

/* The loop may be some calls further out, as around try_lock() or an unoptimised atomic. */
static void find_loop(struct parser *parser, size_t innermost)
{
    struct module *module = parser->points[innermost]->location.module;

    for (size_t i = innermost + 1; i-- > 0 && innermost - i <= MACHINE_MAX_CALLS;) {
        const struct code_point *point = parser->points[i];

        if (!module || point->location.module != module || !running_instruction(point) ||
            (point->location.interrupted && i + 1 < parser->count))
            return;

        /* A round that starts after a call has set the call's arguments when it gets there. */
        const struct spin_loop *loop = spin_loop_at(module, point->location.address);
        if (loop->kind > parser->result.shape.spin && holds_frames(parser, loop, i, innermost)) {
            parser->result.shape.spin = loop->kind;
            parser->result.shape.spins_in = module;
            parser->result.spin_loop = loop;
            parser->result.spin_frame = parser->count - 1 - i;
            parser->result.lock_module = module;
            parser->result.lock_address = loop->variable;
        }
        if (loop->works || !is_small_function(module, running_instruction(point)))
            return;
    }
}

static bool yields(const struct parser *parser)
{
    enum quiet_call effect;

    return spin_is_quiet_call(parser->points[parser->count - 1]->symbol, &effect) &&
           effect == QUIET_YIELD;
}

void spin_describe_stack(struct parser *parser, bool is_main_thread)
{
    struct shape *shape = &parser->result.shape;
    size_t end = 0;

    for (size_t i = 0; i < parser->count; i++) {
        if (parser->points[i]->role == CODE_MPI)
            return;
        end = parser->points[i]->role == CODE_PROGRAM ? i + 1 : end;
    }
    if (!end)
        return;
    shape->pool = is_main_thread ? NULL : pool_of(parser);
    find_loop(parser, end - 1);
    /* A pool that steals work looks for it in more ways than a short loop holds. */
    if (!shape->spin && shape->leaf == LEAF_SYSTEM && yields(parser))
        shape->spin = SPIN_DELAY;
}

/* An interrupt comes after the slow instruction, so the registers mostly hold what it found. */
static bool is_leaving(const struct classified_stack *stack, const struct sample *sample,
                       bool *last_try_failed)
{
    const struct code_location *frame = sample->stack->frames;
    const struct code_location *owner = frame + stack->spin_frame;
    const struct spin_loop *loop = stack->spin_loop;
    struct machine machine;
    bool has_branched = false;

    machine_start(&machine, frame->module, frame->address);
    machine_load(&machine, &sample->observation->registers);
    for (int i = 0; i < MAX_STEPS_AHEAD && machine.module; i++) {
        if (frame == owner && !spin_loop_holds(loop, machine.next)) {
            *last_try_failed = false;
            return true;
        }

        struct machine_step step = machine_step(&machine);
        if (machine.conduct.attempts && loop->looks_first)
            return has_branched;
        if (machine.conduct.attempts) {
            /* Nothing tells a first try from a later one, so it fares as the last that was seen. */
            *last_try_failed |= has_branched;
            return !*last_try_failed && !loop->relaxes;
        }
        if (step.kind == STEP_RETURN && frame < owner) {
            machine.module = (++frame)->module;
            machine.next = frame->address;
        } else if (step.kind == STEP_BRANCH && step.condition.is_exact) {
            machine.next = step.condition.number ? step.target : machine.next;
            has_branched = true;
        } else if (step.kind != STEP_ON || machine.conduct.relaxes) {
            break;
        }
    }
    *last_try_failed |= has_branched;
    return false;
}

enum spin_kind spin_of_sample(const struct classified_stack *stack, const struct sample *sample,
                              bool *last_try_failed)
{
    const struct observation *observation = sample->observation;

    if (!stack->spin_loop || observation->system_call != NO_SYSTEM_CALL)
        return stack->shape.spin;

    bool takes_page_fault = observation->flags & OBSERVED_ON_CPU
                                ? sample->kernel_stack && sample->kernel_stack->depth &&
                                      sample->kernel_stack->frames->address != KERNEL_UNKNOWN_PLACE
                                : !(observation->flags & (OBSERVED_RUNNABLE | OBSERVED_STOPPED));
    if (takes_page_fault ||
        (!(observation->flags & OBSERVED_UNFINISHED) && is_leaving(stack, sample, last_try_failed)))
        return SPIN_NONE;
    return stack->shape.spin;
}
