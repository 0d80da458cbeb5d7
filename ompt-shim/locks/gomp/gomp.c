/*
 * A program that was linked with libgomp has one runtime for all its code. A library that is loaded
 * later, such as a Python extension, may bring a copy of its own, and must keep getting that one.
 */
#include "ompt-shim/locks/gomp/gomp.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>

#include "ompt-shim/locks/gomp/unlinked.h"
#include "ompt-shim/locks/libc.h"

#define MAX_RUNTIMES 64
#define MAX_LIBRARIES 1024

#define RESOLVE(name, version) found.name = dlsym(handle, #name);

struct library {
    __u64 start;
    __u64 end; /* 0 once another library has been seen in its place */
    const struct gomp *runtime;
    __u64 closings; /* when the loader was last asked about it */
};

static struct gomp runtimes[MAX_RUNTIMES];
static __u32 runtime_count;
static void *section_holders[MAX_RUNTIMES][TABLE_LOCK_ATOMIC + 1]; /* thread pointers */
static struct library libraries[MAX_LIBRARIES];
static __u32 library_count;
static __u64 closings;
static const struct gomp *last_runtime;
static const struct gomp *only_runtime;

/* After this, another library can come to the same address. */
SHIM_EXPORT int dlclose(void *handle)
{
    INCREMENT(closings);

    int result = libc()->dlclose(handle);
    INCREMENT(closings); /* A destructor may have opened a region. */
    return result;
}

static struct link_map *file_of(const void *code)
{
    struct link_map *file;
    Dl_info info;

    return dladdr1(code, &info, (void **)&file, RTLD_DL_LINKMAP) ? file : NULL;
}

static void *open_loaded(const struct link_map *file)
{
    return file ? dlopen(file->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* Keeps the runtime loaded for good, as its functions are remembered. */
static const struct gomp *runtime_with(void *critical_start)
{
    for (__u32 i = 0; i < LOAD(runtime_count) && i < MAX_RUNTIMES; i++) {
        if (LOAD(runtimes[i].GOMP_critical_start) == critical_start)
            return &runtimes[i];
    }

    void *handle = open_loaded(file_of(critical_start));
    __u32 index = INCREMENT(runtime_count);
    if (!handle || index >= MAX_RUNTIMES)
        return NULL;

    struct gomp found = {.is_foreign = dlsym(handle, "__kmpc_fork_call")};
    GOMP_FUNCTIONS(RESOLVE)
    found.GOMP_critical_start = NULL;
    runtimes[index] = found;
    STORE(runtimes[index].GOMP_critical_start, critical_start);
    return &runtimes[index];
}

static const struct gomp *runtime_in_scope(void *scope)
{
    void *critical_start = dlsym(scope, "GOMP_critical_start");

    if (!critical_start || file_of(critical_start) == file_of(runtimes))
        return NULL;
    return runtime_with(critical_start);
}

static const struct gomp *runtime_needed_by(const struct link_map *file)
{
    void *handle = open_loaded(file);
    const struct gomp *runtime = handle ? runtime_in_scope(handle) : NULL;

    if (handle)
        libc()->dlclose(handle);
    return runtime;
}

static const struct gomp *first_runtime(void)
{
    const struct gomp *runtime = NULL;

    for (const struct link_map *file = _r_debug.r_map; file && !runtime; file = file->l_next)
        runtime = runtime_needed_by(file);
    return runtime;
}

/* A build without OpenMP may link a library that defines the lock functions alone. */
static const struct gomp *stubs(void)
{
    static struct gomp found = {.is_foreign = true};
    void *handle = RTLD_NEXT;

    GOMP_FUNCTIONS(RESOLVE)
    return &found;
}

static const struct library *known_library(const void *code)
{
    for (__u32 i = 0; i < LOAD(library_count) && i < MAX_LIBRARIES; i++) {
        if ((__u64)code < LOAD(libraries[i].end) && (__u64)code >= libraries[i].start)
            return &libraries[i];
    }
    return NULL;
}

/* A file's code lies between its base and its dynamic section. */
static void remember_library(const struct link_map *file, const struct gomp *runtime)
{
    struct library seen = {file->l_addr, (__u64)file->l_ld, runtime, LOAD(closings)};

    for (__u32 i = 0; i < LOAD(library_count) && i < MAX_LIBRARIES; i++) {
        struct library *old = &libraries[i];
        __u64 end = LOAD(old->end);

        if (end == seen.end && old->start == seen.start) {
            STORE(old->runtime, runtime);
            STORE(old->closings, seen.closings);
            return;
        }
        if (end > seen.start && old->start < seen.end)
            STORE(old->end, 0);
    }

    __u32 index = LOAD(library_count) < MAX_LIBRARIES ? INCREMENT(library_count) : MAX_LIBRARIES;
    if (index < MAX_LIBRARIES) {
        libraries[index] = (struct library){seen.start, 0, runtime, seen.closings};
        STORE(libraries[index].end, seen.end);
    }
}

/* The loader's own order: the global scope, and then the library's dependencies. */
OUT_OF_LINE static const struct gomp *ask_loader(const void *code)
{
    int saved_errno = errno;
    const struct link_map *file = file_of(code);
    const struct gomp *runtime = runtime_in_scope(RTLD_NEXT);

    if (runtime && !LOAD(last_runtime))
        STORE(only_runtime, runtime);
    if (!runtime)
        runtime = runtime_needed_by(file);
    /* A tail call hides its caller. Unlinked calls were bound when there was only one runtime. */
    if (!runtime && !has_unlinked_calls(file))
        runtime = LOAD(last_runtime);
    if (!runtime)
        runtime = first_runtime();
    if (!runtime)
        runtime = stubs();
    if (file)
        remember_library(file, runtime);
    STORE(last_runtime, runtime);
    dlerror();
    errno = saved_errno;
    return runtime;
}

const struct gomp *gomp_resolve(const void *code)
{
    const struct gomp *runtime = LOAD(only_runtime);

    if (runtime)
        return runtime;

    const struct library *library = known_library(code);
    if (!library || LOAD(library->closings) != LOAD(closings))
        return ask_loader(code);
    runtime = LOAD(library->runtime);
    if (LOAD(last_runtime) != runtime)
        STORE(last_runtime, runtime);
    return runtime;
}

const struct gomp *gomp_of(const void *code)
{
    const struct gomp *runtime = LOAD(only_runtime);

    if (runtime)
        return runtime;

    const struct library *library = known_library(code);
    runtime = library ? LOAD(library->runtime) : LOAD(last_runtime);
    return runtime ? runtime : ask_loader(code);
}

void gomp_section_entered(const struct gomp *runtime, enum table_lock_kind kind)
{
    if (UNLIKELY(!LOAD(only_runtime)))
        STORE(section_holders[runtime - runtimes][kind], __builtin_thread_pointer());
}

const struct gomp *gomp_leaving_section(const void *code, enum table_lock_kind kind)
{
    for (__u32 i = 0; !LOAD(only_runtime) && i < LOAD(runtime_count) && i < MAX_RUNTIMES; i++) {
        if (LOAD(section_holders[i][kind]) == __builtin_thread_pointer()) {
            STORE(section_holders[i][kind], NULL);
            return &runtimes[i];
        }
    }
    return gomp_of(code);
}
