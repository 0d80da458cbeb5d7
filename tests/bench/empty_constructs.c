/*
 * Times empty regions and barriers under the tool in OMP_TOOL_LIBRARIES, and with each callback
 * that it registers replaced by an empty one. The two take short turns in one process, because its
 * layout and the cores that a virtual machine is given move the times by more than a tool.
 *
 * Prints a line a turn: the construct, and its nanoseconds with empty callbacks and with the tool.
 */
#include <dlfcn.h>
#include <err.h>
#include <omp-tools.h>
#include <sys/mman.h>
#include <unistd.h>

#include "truth.h"

#define TURNS 30
#define WARM_UP 100
#define REPEATS 500
#define EVENTS 64
#define PAGE_SIZE 4096UL

static ompt_start_tool_result_t *tool;
static ompt_function_lookup_t lookup;
static ompt_callback_t callbacks[EVENTS];

static int initialize(ompt_function_lookup_t runtime_lookup, int device, ompt_data_t *data)
{
    lookup = runtime_lookup;
    return tool->initialize(lookup, device, data);
}

/*
 * Shifts the runtime's heap, and the tool against the runtime. Some distances make their addresses
 * collide in the CPU's caches, and ASLR keeps the same distances in every process.
 */
static void vary_layout(void)
{
    static void *volatile padding;

    srandom(getpid());
    padding = malloc(PAGE_SIZE + random() % PAGE_SIZE);
    padding = mmap(NULL, (1 + random() % 8192) * PAGE_SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0);
    (void)padding;
}

/* The runtime prefers this to OMP_TOOL_LIBRARIES. It starts the same tool, and keeps `lookup`. */
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime)
{
    static ompt_start_tool_result_t wrapper;

    vary_layout();

    void *library = dlopen(getenv("OMP_TOOL_LIBRARIES") ?: "?", RTLD_NOW);
    __typeof__(&ompt_start_tool) start = library ? dlsym(library, "ompt_start_tool") : NULL;
    tool = start ? start(version, runtime) : NULL;
    if (!tool)
        errx(1, "OMP_TOOL_LIBRARIES names no tool that starts");
    wrapper = *tool;
    wrapper.initialize = initialize;
    return &wrapper;
}

static void save_callbacks(void)
{
    ompt_get_callback_t get = (ompt_get_callback_t)lookup("ompt_get_callback");
    int count = 0;

    for (int event = 0; event < EVENTS; event++)
        count += get(event, &callbacks[event]);
    if (count == 0)
        errx(1, "the tool has registered no callback");
}

static void ignore(void)
{
}

static void set_callbacks(bool empty)
{
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");

    for (int event = 0; event < EVENTS; event++) {
        if (callbacks[event])
            set(event, empty ? ignore : callbacks[event]);
    }
}

static NOINLINE void regions(int count)
{
    for (int i = 0; i < count; i++) {
#pragma omp parallel
        KEEP_FRAME();
    }
}

static NOINLINE void barriers(int count)
{
#pragma omp parallel
    for (int i = 0; i < count; i++) {
#pragma omp barrier
    }
}

static double nanoseconds(void (*construct)(int), bool empty)
{
    set_callbacks(empty);
    construct(WARM_UP);

    double start = truth_now();
    construct(REPEATS);
    return (truth_now() - start) / REPEATS * 1e9;
}

static void compare(const char *name, void (*construct)(int))
{
    for (int turn = 0; turn < TURNS; turn++) {
        bool empty_first = turn % 2;
        double first = nanoseconds(construct, empty_first);
        double second = nanoseconds(construct, !empty_first);

        printf("%s %.1f %.1f\n", name, empty_first ? first : second, empty_first ? second : first);
    }
}

int main(void)
{
    regions(1);
    save_callbacks();
    compare("region", regions);
    compare("barrier", barriers);
    return 0;
}
