#include "ompt-shim/locks/libc.h"

#include <dlfcn.h>

struct libc_functions libc_functions;

static void resolve_conditions(struct condition_functions *functions, const char *version)
{
#define RESOLVE_VERSION(name) functions->name = dlvsym(RTLD_NEXT, #name, version);
    CONDITION_FUNCTIONS(RESOLVE_VERSION)
}

/* A look-up that succeeds does not allocate, so an allocator's own locks may lead here. */
void libc_resolve(void)
{
#define RESOLVE(name) libc_functions.name = dlsym(RTLD_NEXT, #name);
    LIBC_FUNCTIONS(RESOLVE)
    resolve_conditions(&libc_functions.condition, CONDITION_VERSION);
    resolve_conditions(&libc_functions.old_condition, OLD_CONDITION_VERSION);
    STORE(libc_functions.resolved, true);
}
