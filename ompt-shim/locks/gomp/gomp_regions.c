/* Counts libgomp's regions. Each wrapper ends in a jump, and so is on no stack. */
#include "ompt-shim/locks/gomp/gomp.h"
#include "ompt-shim/locks/wrapped.h"
#include "ompt-shim/region.h"

static const struct gomp *count_region(void *body, void *site)
{
    const struct gomp *runtime = gomp_resolve(body);
    struct table_header *table = published_table();

    if (table && !runtime->is_foreign)
        region_count(table, (__u64)site, (__u64)body);
    return runtime;
}

/* Every argument and result is an integer or a pointer, so a long carries it unchanged. */
#define DEFINE_FORK(name, version, parameters, arguments)                               \
    HIDE_BEHIND(name, version)                                                          \
    SHIM_EXPORT long name parameters                                                    \
    {                                                                                   \
        __typeof__(name) *real = count_region(body, __builtin_return_address(0))->name; \
                                                                                        \
        return real arguments;                                                          \
    }

#define FORK(name, version)                                                          \
    DEFINE_FORK(name, version, (void *body, long a, long b, long c, long d, long e), \
                (body, a, b, c, d, e))
#define FORK_OF_7(name, version)                                                             \
    DEFINE_FORK(name, version, (void *body, long a, long b, long c, long d, long e, long f), \
                (body, a, b, c, d, e, f))
#define FORK_OF_8(name, version)                                                      \
    DEFINE_FORK(name, version,                                                        \
                (void *body, long a, long b, long c, long d, long e, long f, long g), \
                (body, a, b, c, d, e, f, g))

GOMP_FORKS(FORK)
GOMP_FORKS_OF_7(FORK_OF_7)
GOMP_FORKS_OF_8(FORK_OF_8)
