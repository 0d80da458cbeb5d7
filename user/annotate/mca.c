#include "annotate/mca.h"

#include <errno.h>
#include <jansson.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "annotate/assembly.h"
#include "base/error.h"
#include "base/text.h"

/* --json has had its present form since 14. */
#define OLDEST_VERSION 14
#define NEWEST_VERSION 40
/* A resource that is busy for this part of the cycles is what limits them. */
#define SATURATED 0.85
#define SIMULATED_INSTRUCTIONS 100000

char *mca_find(GError **error)
{
    char *program = g_find_program_in_path("llvm-mca");

    for (int version = NEWEST_VERSION; !program && version >= OLDEST_VERSION; version--) {
        g_autofree char *name = g_strdup_printf("llvm-mca-%d", version);

        program = g_find_program_in_path(name);
    }
    if (!program)
        fail(error, "llvm-mca is not installed, so no cycles are shown\n"
                    "it comes with LLVM: on Debian and Ubuntu, sudo apt install llvm");
    return program;
}

static void give_input(void *fd)
{
    dup2(GPOINTER_TO_INT(fd), STDIN_FILENO);
}

static bool run(const char *const *command, const char *input, char **output, GError **error)
{
    int fd = memfd_create("assembly", MFD_CLOEXEC);
    g_autofree char *complaint = NULL;
    int status = 0;

    if (fd < 0)
        return fail(error, "cannot run llvm-mca: %s", g_strerror(errno));
    bool ran =
        pwrite(fd, input, strlen(input), 0) == (ssize_t)strlen(input)
            ? g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_CHILD_INHERITS_STDIN, give_input,
                           GINT_TO_POINTER(fd), output, &complaint, &status, error)
            : fail(error, "cannot run llvm-mca: %s", g_strerror(errno));
    close(fd);
    if (ran && status)
        return fail(error, "llvm-mca cannot model this code: %.*s\n--mca=CPU chooses another model",
                    (int)strcspn(complaint, "\n"), complaint);
    return ran;
}

static double number_in(json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* The units of one resource are named "NAME.N", with N a byte. */
static void append_resource(GString *names, json_t *resource)
{
    const char *name = json_string_value(resource) ?: "?";
    g_autofree char *group = g_strndup(name, strcspn(name, "."));

    if (!g_str_has_suffix(names->str, group))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", group);
}

/* The row after the last instruction's holds the sums. */
static char *saturated_resources(json_t *document, json_t *region, double cycles)
{
    json_t *summary = json_object_get(region, "SummaryView");
    json_t *resources = json_object_get(json_object_get(document, "TargetInfo"), "Resources");
    json_t *pressures =
        json_object_get(json_object_get(region, "ResourcePressureView"), "ResourcePressureInfo");
    double sum_row = number_in(summary, "Instructions") / number_in(summary, "Iterations");
    GString *names = g_string_new(NULL);
    json_t *pressure;
    size_t i;

    json_array_foreach(pressures, i, pressure)
    {
        size_t resource = json_integer_value(json_object_get(pressure, "ResourceIndex"));

        if (number_in(pressure, "InstructionIndex") == sum_row &&
            number_in(pressure, "ResourceUsage") >= SATURATED * cycles)
            append_resource(names, json_array_get(resources, resource));
    }
    return g_string_free(names, !names->len);
}

static bool read_model(json_t *document, struct hot_path *path, GError **error)
{
    json_t *region = json_array_get(json_object_get(document, "CodeRegions"), 0);
    json_t *summary = json_object_get(region, "SummaryView");
    const char *cpu =
        json_string_value(json_object_get(json_object_get(document, "TargetInfo"), "CPUName"));

    if (!cpu || number_in(summary, "Iterations") <= 0)
        return fail(error, "cannot read llvm-mca's answer\nit takes LLVM %d or later",
                    OLDEST_VERSION);
    path->cycles = number_in(summary, "TotalCycles") / number_in(summary, "Iterations");
    path->modelled_cpu = text_printable(cpu);
    g_autofree char *resources = saturated_resources(document, region, path->cycles);
    if (resources)
        path->bottleneck = text_printable(resources);
    else if (number_in(summary, "uOpsPerCycle") >= SATURATED * number_in(summary, "DispatchWidth"))
        path->bottleneck = g_strdup("the dispatch width");
    else
        path->bottleneck = g_strdup("a chain of dependent instructions");
    return true;
}

bool mca_model(const char *program, const char *cpu, struct hot_path *path, GError **error)
{
    g_autofree char *assembly = assembly_of_path(path);
    g_autofree char *cpu_option = g_strconcat("-mcpu=", cpu ?: "native", NULL);
    /* Enough rounds for filling the pipeline not to show. */
    g_autofree char *iterations = g_strdup_printf(
        "-iterations=%u", CLAMP(SIMULATED_INSTRUCTIONS / path->instructions, 10, 1000));
    const char *command[] = {program,    "--json",   "-mtriple", ARCH_LLVM_TRIPLE,
                             cpu_option, iterations, NULL};
    g_autofree char *output = NULL;

    if (!run(command, assembly, &output, error))
        return false;
    json_t *document = json_loads(output, JSON_ALLOW_NUL, NULL);
    bool read = read_model(document, path, error);
    json_decref(document);
    return read;
}
