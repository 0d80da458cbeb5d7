#include "openmp/stack/libc_locks.h"

#include "binary/spin/futex_stubs.h"
#include "binary/symbols/names.h"

/* With these the program itself synchronises, so their futexes are not the library's. */
static const char *const synchronising[] = {
    "*pthread_*",     "sem_*",   "*_sem_*",
    "cnd_*",          "mtx_*",   "thrd_*",
    "syscall",        "*futex*", "*condition_variable*",
    "std::thread::*",
};

static bool synchronises(const char *name)
{
    for (size_t i = 0; name && i < G_N_ELEMENTS(synchronising); i++) {
        if (name_matches(name, synchronising[i]))
            return true;
    }
    return false;
}

/* The call comes first: rand() is mostly in random(), and a stripped library names few frames. */
const char *libc_call_between(const struct code_point *caller, const struct code_point *called)
{
    const struct call *call = &caller->call;

    if (caller->role != CODE_PROGRAM || called->role != CODE_SYSTEM || !caller->has_call)
        return NULL;
    if (call->callee &&
        (!call->target || module_role(caller->location.module, call->target) == CODE_SYSTEM))
        return call->callee;
    return called->symbol ?: module_name(called->location.module);
}

void libc_describe_leaf(struct parser *parser, size_t first)
{
    struct shape *shape = &parser->result.shape;
    const struct code_location *leaf = &parser->points[parser->count - 1]->location;
    const char *call =
        first ? libc_call_between(parser->points[first - 1], parser->points[first]) : NULL;

    if (!call || parser->result.hides_kernel || synchronises(call) ||
        synchronises(parser->points[first]->symbol))
        return;
    for (size_t i = first; i < parser->count; i++) {
        const char *symbol = parser->points[i]->symbol;

        if (symbol && strstr(symbol, "pthread_cond_"))
            return;
    }
    shape->libc_call = call;
    if (is_futex_stub(leaf->module, leaf->address - !leaf->interrupted)) {
        shape->wait = STATE_LOCK;
        shape->is_waiting = true;
    }
}
