#include "ompt-shim/locks/libc.h"

#include "ompt-shim/locks/wrapped.h"

struct libc_functions libc_functions;

static void resolve_conditions(struct condition_functions *functions, bool old_version)
{
#define RESOLVE_VERSION(name) functions->name = wrapped_symbol(#name, old_version);
    CONDITION_FUNCTIONS(RESOLVE_VERSION)
}

/* Does not allocate, so an allocator's own locks may lead here. */
OUT_OF_LINE void libc_resolve(void)
{
#define RESOLVE(name) libc_functions.name = wrapped_symbol(#name, false);
    LIBC_FUNCTIONS(RESOLVE)
    resolve_conditions(&libc_functions.condition, false);
    resolve_conditions(&libc_functions.old_condition, true);
    STORE(libc_functions.resolved, true);
}
