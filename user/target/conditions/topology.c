#include "target/conditions/topology.h"

#include <glib.h>

/* A list of CPUs or nodes, or NULL. */
G_GNUC_PRINTF(1, 2) static char *read_list(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *name = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    g_autofree char *path = g_strconcat("/sys/devices/system/", name, NULL);
    char *list = NULL;
    return g_file_get_contents(path, &list, NULL, NULL) ? g_strchomp(list) : NULL;
}

static char *read_cores(const struct cpu_mask *online)
{
    g_autoptr(GString) cores = g_string_new(NULL);
    struct cpu_mask listed = {0};

    for (unsigned cpu = 0; cpu < CPU_MASK_CAPACITY; cpu++) {
        if (!cpu_mask_has(online, cpu) || cpu_mask_has(&listed, cpu))
            continue;

        g_autofree char *list = read_list("cpu/cpu%u/topology/thread_siblings_list", cpu);
        if (!list)
            return NULL;
        struct cpu_mask siblings = cpu_mask_parse(list);
        cpu_mask_add_all(&listed, &siblings);
        g_string_append_printf(cores, ";%s", list);
    }
    return cores->len ? g_strdup(cores->str + 1) : NULL;
}

static char *read_nodes(void)
{
    g_autofree char *numbers = read_list("node/has_cpu");
    struct cpu_mask remaining = cpu_mask_parse(numbers ?: "");
    g_autoptr(GString) nodes = g_string_new(NULL);

    for (unsigned node = 0; cpu_mask_count(&remaining); node++) {
        g_autofree char *list = read_list("node/node%u/cpulist", node);

        g_string_append_printf(nodes, ";%s", list ?: "");
        cpu_mask_remove(&remaining, node);
    }
    return nodes->len ? g_strdup(nodes->str + 1) : NULL;
}

const struct topology *host_topology(void)
{
    static struct topology topology;
    static gsize is_read;

    if (g_once_init_enter(&is_read)) {
        g_autofree char *online = read_list("cpu/online");

        topology.online = cpu_mask_parse(online ?: "");
        topology.cores = read_cores(&topology.online);
        topology.nodes = read_nodes();
        g_once_init_leave(&is_read, true);
    }
    return &topology;
}
