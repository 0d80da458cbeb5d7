/*
 * Every short way from an instruction back to itself is a round. Each is run three times with the
 * rest of memory held still. If the last two runs end alike, only another thread can end the loop.
 * One that relaxes, or tries for a lock, may also count, as a back-off does.
 *
 * Loops nest, and the code has ways that no run takes. So the shortest round decides: a scan over
 * flags holds a wait, while a wait for a stop flag may hold a scan.
 */
#include "binary/spin/spin_loops.h"

#include "base/hash.h"
#include "binary/code/decode.h"
#include "binary/module_private.h"
#include "binary/symbols/names.h"

/* In instructions. Short rounds are sought first, as one that works ends the search. */
#define SHORT_ROUND 24
#define MAX_ROUND 512 /* enough for std::atomic at -O0 */
#define MAX_STEPS 1500
#define MAX_FORKS 10 /* branches that could go either way */
/* Before any sign of waiting. Nearly all code shows none, so these set the cost. */
#define FIRST_STEPS 300
#define FIRST_FORKS 3
#define MAX_CASES_BYTES 128
#define MAX_DISPATCH_LENGTH 8
/* Enough for sums with a clock's time, and for an index into a Fortran array of flags. */
#define MAX_COMPUTATIONS 14
#define MAX_SHARED_READS 12

static const struct {
    const char *pattern;
    enum quiet_call effect;
} quiet_calls[] = {
    {"*sched_yield", QUIET_YIELD},
    {"pthread_yield", QUIET_YIELD},
    {"thrd_yield", QUIET_YIELD},
    {"__kmpc_flush", QUIET_CONSTANT},
    {"__tls_get_addr", QUIET_CONSTANT},
    {"omp_get_thread_num*", QUIET_CONSTANT},
    {"omp_get_num_threads*", QUIET_CONSTANT},
    {"omp_get_wtime*", QUIET_CLOCK},
    {"clock_gettime", QUIET_CLOCK_BY_POINTER},
    {"gettimeofday", QUIET_CLOCK_BY_POINTER},
    {"_ZNSt6chrono*_clock3nowEv", QUIET_CLOCK},
    {"std::chrono::*_clock::now", QUIET_CLOCK},
    {"omp_test_*lock*", QUIET_TRY_LOCK},
    {"pthread_*_try*lock", QUIET_TRY_LOCK},
    {"mtx_trylock", QUIET_TRY_LOCK},
};

struct visit {
    uint64_t address;
    uint64_t caller; /* a hash of the return addresses */
    bool has_jumped;
};

struct search {
    struct spin_loop *loop;
    uint64_t start;
    size_t limit;
    size_t steps;
    size_t shortest_spin;
    size_t shortest_work;
    size_t nearest_dispatch;
    size_t forks; /* on the path */
    struct visit path[MAX_ROUND];
};

/* One run of a round. */
struct run {
    struct conduct conduct;
    uint64_t state;                     /* a hash of the registers and the stack */
    struct datum conditions[MAX_ROUND]; /* by instruction; all zero but for a branch's */
    bool is_impossible;                 /* a branch went against its known condition */
    bool skips_rounds;                  /* one did so to leave an inner loop */
};

bool spin_is_quiet_call(const char *name, enum quiet_call *effect)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(quiet_calls); i++) {
        *effect = quiet_calls[i].effect;
        if (name_matches(name, quiet_calls[i].pattern))
            return true;
    }
    return false;
}

static struct machine_step step_through_calls(struct machine *machine)
{
    struct machine_step step = machine_step(machine);
    enum quiet_call effect;

    if (step.kind != STEP_CALL)
        return step;
    if (spin_is_quiet_call(step.callee, &effect))
        return (struct machine_step){
            .kind = machine_skip_call(machine, &step, effect) ? STEP_ON : STEP_RETURN};
    return (struct machine_step){.kind = step.target && machine_enter(machine, &step) ? STEP_ON
                                                                                      : STEP_STUCK};
}

static uint64_t state_of(const struct machine *machine)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < ARCH_MACHINE_REGISTERS; i++)
        hash = hash * HASH_MULTIPLIER + machine->registers[i].number;
    for (size_t i = 0; i < machine->cell_count; i++)
        hash = hash * HASH_MULTIPLIER + machine->cells[i].datum.number;
    return hash;
}

/* Whether the path has left the branch at index that way before. */
static bool was_taken(const struct search *search, size_t index, bool jumps)
{
    const struct visit *branch = &search->path[index];

    for (const struct visit *visit = search->path; visit < branch; visit++) {
        if (visit->address == branch->address && visit->caller == branch->caller &&
            visit->has_jumped == jumps)
            return true;
    }
    return false;
}

static bool ends_inner_loop(const struct search *search, size_t index)
{
    const struct visit *branch = &search->path[index];

    return was_taken(search, index, !branch->has_jumped) ||
           (search->loop->kind && spin_loop_holds(search->loop, branch->address));
}

static bool run_again(const struct search *search, size_t length, struct machine *machine,
                      struct run *run)
{
    machine->conduct = (struct conduct){0};
    run->is_impossible = run->skips_rounds = false;
    for (size_t i = 0; i < length; i++) {
        machine->next = search->path[i].address;

        struct machine_step step = step_through_calls(machine);
        if (step.kind != STEP_ON && step.kind != STEP_BRANCH)
            return false;
        run->conditions[i] = step.condition;
        if (step.condition.is_exact && step.condition.number != search->path[i].has_jumped)
            *(ends_inner_loop(search, i) ? &run->skips_rounds : &run->is_impossible) = true;
    }
    run->conduct = machine->conduct;
    run->state = state_of(machine);
    return true;
}

/* What a round's branches depend on. */
struct tests {
    uint64_t polled;    /* the sources of those that only a write by another thread can turn */
    bool has_repeats;   /* as in a chain of `else if`, whose last `else` may never happen */
    bool has_constants; /* likewise: nothing can turn these */
};

static struct tests tests_of(const struct run *before, const struct run *run, size_t length)
{
    struct tests tests = {0};

    for (size_t i = 0; i < length; i++) {
        struct datum condition = run->conditions[i];

        if (condition.is_exact || !condition.number ||
            condition.number != before->conditions[i].number)
            continue;
        tests.has_repeats |= (tests.polled & condition.sources) != 0;
        tests.has_constants |= !condition.sources;
        tests.polled |= condition.sources;
    }
    return tests;
}

/* Sets *works if the round shows that the loop is no wait. */
static enum spin_kind kind_of_round(const struct run *before, const struct run *run, size_t length,
                                    bool *works)
{
    const struct conduct *conduct = &run->conduct;
    struct tests tests = tests_of(before, run, length);

    *works = conduct->addresses != before->conduct.addresses ||
             conduct->labour > before->conduct.labour || conduct->updates ||
             conduct->attempts & ~tests.polled || !(tests.polled || conduct->relaxes);
    if (*works || run->is_impossible)
        return SPIN_NONE;
    if (conduct->relaxes && !tests.polled)
        return SPIN_DELAY;
    if (conduct->relaxes)
        return conduct->attempts ? SPIN_LOCK : SPIN_FLAG;
    if (run->skips_rounds)
        return SPIN_NONE;
    if (conduct->attempts)
        return SPIN_LOCK;
    if (tests.has_repeats || tests.has_constants)
        return SPIN_NONE;
    if (conduct->reads_clock)
        return SPIN_DELAY;
    return run->state == before->state ? SPIN_FLAG : SPIN_NONE;
}

static void judge_round(struct search *search, struct machine *machine, size_t length)
{
    g_autofree struct run *runs = g_new(struct run, 2);
    struct spin_loop *loop = search->loop;
    enum spin_kind kind = SPIN_NONE;
    bool works = true;

    if (run_again(search, length, machine, &runs[0]) &&
        run_again(search, length, machine, &runs[1]))
        kind = kind_of_round(&runs[0], &runs[1], length, &works);
    search->steps += length;
    if (works)
        search->shortest_work = MIN(search->shortest_work, length);
    if (!kind)
        return;
    if (kind > loop->kind || (kind == loop->kind && length < search->shortest_spin))
        loop->variable = machine->conduct.variable;
    loop->kind = MAX(loop->kind, kind);
    if (length < search->shortest_spin) {
        search->shortest_spin = length;
        loop->looks_first = kind == SPIN_FLAG;
        loop->relaxes = machine->conduct.relaxes;
    }
    if (!loop->instructions)
        loop->instructions = g_hash_table_new(NULL, NULL);
    for (size_t i = 0; i < length; i++)
        g_hash_table_add(loop->instructions, GSIZE_TO_POINTER(search->path[i].address));
}

static uint64_t callers_of(const struct machine *machine)
{
    uint64_t hash = 0;

    for (size_t i = 0; i < machine->depth; i++)
        hash = hash * HASH_MULTIPLIER + machine->returns[i];
    return hash;
}

static bool is_promising(const struct search *search, const struct machine *machine)
{
    return search->loop->kind || machine->conduct.relaxes || machine->conduct.attempts;
}

static bool may_go_on(const struct search *search, const struct machine *machine, size_t length)
{
    /* A lock's longer round, with the try, says what its short one waits for. */
    bool is_decided = length >= search->shortest_work && !search->loop->kind;

    return length < search->limit &&
           search->steps < (is_promising(search, machine) ? MAX_STEPS : FIRST_STEPS) &&
           !is_decided && machine->conduct.computations <= MAX_COMPUTATIONS &&
           machine->conduct.shared_reads <= MAX_SHARED_READS;
}

/* A branch goes each way at most once in a round, which takes an inner loop once. */
static void explore(struct search *search, struct machine machine, size_t length)
{
    struct machine_step step = {.kind = STEP_ON};

    while (step.kind == STEP_ON) {
        if (length && machine.next == search->start && !machine.depth) {
            judge_round(search, &machine, length);
            return;
        }
        if (!may_go_on(search, &machine, length))
            return;
        search->steps++;
        search->path[length++] = (struct visit){machine.next, callers_of(&machine), false};
        step = step_through_calls(&machine);
        if (step.kind == STEP_BRANCH && step.condition.is_exact) {
            bool jumps =
                step.condition.number != was_taken(search, length - 1, step.condition.number);

            if (was_taken(search, length - 1, jumps))
                return;
            search->path[length - 1].has_jumped = jumps;
            machine.next = jumps ? step.target : machine.next;
            step.kind = STEP_ON;
        }
    }
    if (step.kind == STEP_DISPATCH && length < search->nearest_dispatch) {
        search->nearest_dispatch = length;
        search->loop->dispatch = search->path[length - 1].address;
    }
    if (step.kind != STEP_BRANCH ||
        search->forks >= (is_promising(search, &machine) ? MAX_FORKS : FIRST_FORKS))
        return;

    const uint64_t ways[] = {machine.next, step.target};
    bool jumps = step.target < machine.next;
    search->forks++;
    for (int tried = 0; tried < 2; tried++, jumps = !jumps) {
        machine.next = ways[jumps];
        search->path[length - 1].has_jumped = jumps;
        if (!was_taken(search, length - 1, jumps))
            explore(search, machine, length);
    }
    search->forks--;
}

static struct spin_loop *find_loop(struct module *module, uint64_t address)
{
    struct spin_loop *loop = g_new0(struct spin_loop, 1);
    struct search search = {loop,
                            address,
                            SHORT_ROUND,
                            .shortest_spin = SIZE_MAX,
                            .shortest_work = SIZE_MAX,
                            .nearest_dispatch = SIZE_MAX};
    struct machine machine;

    machine_start(&machine, module, address);
    explore(&search, machine, 0);
    if (search.shortest_spin <= search.shortest_work) {
        search.limit = MAX_ROUND;
        search.steps = 0;
        explore(&search, machine, 0);
    }
    /* A switch with no default seems to spin on the values that it has no case for. */
    bool is_switch = loop->kind == SPIN_FLAG && !loop->relaxes &&
                     search.nearest_dispatch <= search.shortest_spin + MAX_DISPATCH_LENGTH;
    if (is_switch || search.shortest_work <= search.shortest_spin)
        loop->kind = SPIN_NONE;
    loop->works = search.shortest_work < search.shortest_spin;
    return loop;
}

static void free_loop(void *data)
{
    struct spin_loop *loop = data;

    g_clear_pointer(&loop->instructions, g_hash_table_unref);
    g_free(loop);
}

/*
 * An unoptimised atomic has a case for each memory order. A round that starts after the order was
 * set cannot tell which case comes, but one that starts in that case passes the same way.
 */
static struct spin_loop *find_loop_or_cases(struct module *module, uint64_t address)
{
    struct spin_loop *loop = find_loop(module, address);
    uint64_t start = loop->dispatch;
    size_t size = MAX_CASES_BYTES;
    const uint8_t *bytes = start && !loop->kind ? module_bytes(module, start, &size) : NULL;

    for (size_t at = 0; bytes && at < size && !loop->kind;) {
        struct instruction next = decode_instruction(bytes + at, size - at, start + at);

        at = next.range.end - start;
        if (next.flow != FLOW_JUMP)
            continue;

        struct spin_loop *other = find_loop(module, next.range.end);
        bool fits = other->kind == SPIN_LOCK && spin_loop_holds(other, address);
        free_loop(fits ? loop : other);
        loop = fits ? other : loop;
    }
    return loop;
}

static void *new_cache(struct module *module G_GNUC_UNUSED)
{
    return g_hash_table_new_full(NULL, NULL, NULL, free_loop);
}

const struct spin_loop *spin_loop_at(struct module *module, uint64_t address)
{
    GHashTable *cache =
        module_cache(module, CACHE_SPIN_LOOPS, new_cache, (GDestroyNotify)g_hash_table_unref);
    struct spin_loop *loop = g_hash_table_lookup(cache, GSIZE_TO_POINTER(address));

    if (!loop) {
        loop = find_loop_or_cases(module, address);
        g_hash_table_insert(cache, GSIZE_TO_POINTER(address), loop);
    }
    return loop;
}
