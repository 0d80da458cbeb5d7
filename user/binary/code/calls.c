#include "binary/code/calls.h"

#include <string.h>

#include "binary/code/arguments.h"
#include "binary/code/bodies.h"
#include "binary/code/callee.h"
#include "binary/code/fork_sites.h"
#include "binary/elf/imports.h"
#include "binary/symbols/names.h"

/* In instructions. libomp's loops test for oversubscription and yield, which makes them long. */
#define MAX_SPIN_LOOP_LENGTH 48
#define NUM_THREADS_ARGUMENT 2

static const struct lock_taker {
    const char *pattern;
    unsigned argument;
} lock_takers[] = {
    {"GOMP_critical_name_*", 0},
    {"__kmpc_*critical*", 2},
    {"omp_*_lock*", 0},
    {"pthread_mutex_*", 0},
    {"pthread_rwlock_*", 0},
    {"pthread_spin_*", 0},
    {"mtx_*lock", 0},
};

static const struct lock_taker *lock_taker_named(const char *callee)
{
    for (size_t i = 0; callee && i < G_N_ELEMENTS(lock_takers); i++) {
        if (name_matches(callee, lock_takers[i].pattern))
            return &lock_takers[i];
    }
    return NULL;
}

static bool find_previous_call(const struct code *code, uint32_t index, uint32_t *previous)
{
    while (index--) {
        if (code_instruction(code, index)->flow == FLOW_CALL) {
            *previous = index;
            return true;
        }
    }
    return false;
}

/* libomp is told the number by a call of its own, just before the fork. */
static uint32_t team_size(struct module *module, const struct code *code, uint32_t index,
                          const char *callee)
{
    if (g_str_has_prefix(callee, "GOMP_parallel") && !g_str_equal(callee, "GOMP_parallel_end"))
        return decode_constant_argument(module, code, index, NUM_THREADS_ARGUMENT);
    if (g_str_equal(callee, "__kmpc_fork_call") && find_previous_call(code, index, &index) &&
        !g_strcmp0(callee_of(module, code, index).name, "__kmpc_push_num_threads"))
        return decode_constant_argument(module, code, index, NUM_THREADS_ARGUMENT);
    return 0;
}

static struct call call_to(struct callee callee, uint64_t address)
{
    return (struct call){
        .address = address,
        .indirect = callee.indirect,
        .callee = callee.name,
        .target = callee.address,
    };
}

static struct call describe(struct module *module, const struct code *code, uint32_t index)
{
    struct call call =
        call_to(callee_of(module, code, index), code_instruction(code, index)->range.start);
    enum code_role role = module_role(module, call.address);
    const struct lock_taker *taker = lock_taker_named(call.callee);
    uint32_t previous;

    if (role == CODE_RUNTIME && find_previous_call(code, index, &previous))
        call.follows_indirect = callee_of(module, code, previous).indirect;
    if (role == CODE_PROGRAM && taker)
        call.lock = decode_constant_argument(module, code, index, taker->argument);
    if (role == CODE_PROGRAM && fork_sites_may_call(call.callee)) {
        const struct fork_site *site = fork_site_at(module, call.address);

        call.body = site ? body_of_function(module, site->body) : NULL;
        call.team_size = team_size(module, code, index, call.callee);
    }
    return call;
}

/*
 * Bytes that call the very start of a function are no accident. So for most frames, whose arguments
 * are of no interest, the function around them need not be decoded.
 */
static bool read_plain_call(struct module *module, uint64_t address, struct call *call)
{
    uint8_t bytes[ARCH_DIRECT_CALL_SIZE];
    uint64_t target =
        module_role(module, address) != CODE_RUNTIME &&
                elf_file_read_uncached(module_file(module), address, bytes, sizeof(bytes))
            ? decode_direct_call(bytes, address)
            : 0;

    if (!target || !(import_of_stub(module, target) || module_starts_function(module, target)))
        return false;
    *call = call_to(callee_at(module, target), address);
    return !lock_taker_named(call->callee) && !fork_sites_may_call(call->callee);
}

static const struct code *find_ending_at(struct module *module, uint64_t end, uint32_t *index)
{
    const struct code *code = code_of_function(module, end - 1);

    if (code && code_find(code, end - 1, index) && code_instruction(code, *index)->range.end == end)
        return code;
    return NULL;
}

const struct instruction *calls_ending_at(struct module *module, uint64_t return_address)
{
    uint32_t index;
    const struct code *code = find_ending_at(module, return_address, &index);

    return code && code_instruction(code, index)->flow == FLOW_CALL ? code_instruction(code, index)
                                                                    : NULL;
}

bool calls_decode(struct module *module, uint64_t return_address, struct call *call)
{
    uint32_t index;

    if (read_plain_call(module, return_address - ARCH_DIRECT_CALL_SIZE, call))
        return true;

    const struct code *code = find_ending_at(module, return_address, &index);
    if (!code || code_instruction(code, index)->flow != FLOW_CALL)
        return false;
    *call = describe(module, code, index);
    return true;
}

/* Not a switch, and not a jump between a function's hot and cold parts. */
static bool is_tail_call(struct module *module, const struct code *code, uint32_t index)
{
    if (!leaves_function(code, index) || code_instruction(code, index)->flow == FLOW_CALL)
        return false;
    struct callee callee = callee_of(module, code, index);
    if (!callee.address)
        return !callee.indirect || code_instruction(code, index)->through_slot;

    const struct symbol *symbol = module_function_symbol(module, callee.address);
    return !(symbol && strstr(symbol->name, ".cold")) &&
           source_function_entry(module, callee.address) == callee.address;
}

size_t calls_tail_jumps(struct module *module, uint64_t function, struct call *jumps, size_t max)
{
    const struct code *code = code_of_function(module, function);
    size_t count = 0;

    for (uint32_t i = 0; code && i < code->instructions->len && count < max; i++) {
        if (is_tail_call(module, code, i))
            jumps[count++] = describe(module, code, i);
    }
    return count;
}

GArray *calls_of_function(struct module *module, uint64_t function, size_t max)
{
    const struct code *code = code_of_function(module, function);
    g_autoptr(GArray) indices = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    GArray *calls = g_array_new(FALSE, FALSE, sizeof(struct call));

    if (!code)
        return calls;
    for (uint32_t i = 0; i < code->instructions->len && indices->len <= max; i++) {
        if (code_instruction(code, i)->flow == FLOW_CALL || is_tail_call(module, code, i))
            g_array_append_val(indices, i);
    }
    for (guint i = 0; indices->len <= max && i < indices->len; i++) {
        struct call call = describe(module, code, g_array_index(indices, uint32_t, i));

        g_array_append_val(calls, call);
    }
    return calls;
}

static enum call_verdict judge_instruction(struct module *module, const struct code *code,
                                           uint32_t index, call_judge *judge, const void *data)
{
    if (code_instruction(code, index)->flow != FLOW_CALL)
        return CALL_IGNORED;

    struct call call = describe(module, code, index);
    return judge(&call, data);
}

/* Walks backwards. Padding, which nothing leads to, is no path. */
bool calls_on_every_path(struct module *module, uint64_t address, call_judge *judge,
                         const void *data, uint64_t *wanted)
{
    const struct code *code = code_of_function(module, address);
    uint32_t index;

    *wanted = 0;
    if (!code || !code_find(code, address, &index) || index == 0)
        return false;

    g_autofree bool *visited = g_new0(bool, code->instructions->len);
    g_autoptr(GArray) queue = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    code_predecessors(code, index, queue);
    for (guint next = 0; next < queue->len; next++) {
        index = g_array_index(queue, uint32_t, next);
        if (visited[index])
            continue;
        visited[index] = true;

        enum call_verdict verdict = judge_instruction(module, code, index, judge, data);
        if (verdict == CALL_FORBIDDEN || (verdict == CALL_IGNORED && index == 0))
            return false;
        if (verdict == CALL_IGNORED)
            code_predecessors(code, index, queue);
        else if (!*wanted)
            *wanted = code_instruction(code, index)->range.end;
    }
    return *wanted;
}

static bool may_spin(struct module *module, uint64_t address)
{
    uint64_t start;
    uint64_t end;

    if (!module_function(module, address, &start, &end) || end - start > MAX_FUNCTION_SIZE)
        return false;

    size_t size = end - start;
    const uint8_t *bytes = module_bytes(module, start, &size);
    return bytes && decode_may_have_spin_hint(bytes, size);
}

bool calls_in_spin_loop(struct module *module, uint64_t address)
{
    const struct code *code = may_spin(module, address) ? code_of_function(module, address) : NULL;
    uint32_t index;

    return code && code_find(code, address, &index) &&
           code_is_spinning(code, index, MAX_SPIN_LOOP_LENGTH);
}

/* One that calls through a pointer, as clock_gettime does, enters the kernel only if that fails. */
static bool enters_kernel(const struct code *code)
{
    bool enters = false;

    for (uint32_t i = 0; code && i < code->instructions->len; i++) {
        const struct instruction *instruction = code_instruction(code, i);

        if (instruction->flow == FLOW_CALL && !instruction->target)
            return false;
        enters |= instruction->enters_kernel;
    }
    return enters;
}

bool calls_wraps_system_call(struct module *module, uint64_t function)
{
    struct call jump;

    return enters_kernel(code_of_function(module, function)) ||
           (calls_tail_jumps(module, function, &jump, 1) && jump.target &&
            enters_kernel(code_of_function(module, jump.target)));
}
