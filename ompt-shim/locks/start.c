/* How libompbpf-locks.so starts: as a preloaded library, and then perhaps as libomp's tool. */
#include <dlfcn.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "ompt-shim/locks/gomp/gomp.h"
#include "ompt-shim/locks/memory/growth.h"
#include "ompt-shim/locks/memory/segment.h"
#include "ompt-shim/locks/request.h"
#include "ompt-shim/tool.h"

#define OWN_PREFIX "libompbpf"

typedef ompt_start_tool_result_t *start_function(unsigned version, const char *runtime);

static void create_table(void)
{
    if (!segment_create(growth_start))
        publish_memfd(sizeof(struct lock_table), growth_start);
}

/*
 * Linked to run before every other constructor, so that their locks are counted. That includes
 * libc's: nothing here may allocate, or an allocator would start without its environment.
 */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
#define REVEAL(name, ...) wrapper_reveal(#name);
    GOMP_FUNCTIONS(REVEAL)
    CLOCK_FUNCTIONS(REVEAL)
    libc();
    locking_threads_start();
    segment_find_recorder(environment);
    publish_table(TABLE_HAS_LOCKS, create_table);
}

static ompt_start_tool_result_t *start_tool_in(void *scope, unsigned version, const char *runtime)
{
    start_function *start_tool = dlsym(scope, "ompt_start_tool");

    return start_tool ? start_tool(version, runtime) : NULL;
}

static ompt_start_tool_result_t *start_library(const char *path, unsigned version,
                                               const char *runtime)
{
    if (!*path || strncmp(basename(path), OWN_PREFIX, strlen(OWN_PREFIX)) == 0)
        return NULL;

    void *library = dlopen(path, RTLD_LAZY);
    return library ? start_tool_in(library, version, runtime) : NULL;
}

static ompt_start_tool_result_t *start_listed_tool(unsigned version, const char *runtime)
{
    ompt_start_tool_result_t *tool = NULL;

    for (const char *list = getenv("OMP_TOOL_LIBRARIES"); list && *list && !tool;) {
        size_t length = strcspn(list, ":");
        char path[PATH_MAX] = "";

        if (length < sizeof(path))
            memcpy(path, list, length);
        tool = start_library(path, version, runtime);
        list += length + (list[length] == ':');
    }
    return tool;
}

/* Being preloaded, this is the first tool that libomp finds. Any of the user's comes before it. */
SHIM_EXPORT ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    ompt_start_tool_result_t *tool = start_tool_in(RTLD_NEXT, version, runtime);

    if (!tool)
        tool = start_listed_tool(version, runtime);
    return tool ? tool : tool_start();
}
