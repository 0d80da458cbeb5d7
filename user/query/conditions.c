#include "query/conditions.h"

#include <math.h>

#include "base/cpu_mask.h"
#include "base/text.h"

#define UNSET "(unset)"

GTree *process_settings(const struct profile *profile, const struct process *process)
{
    const char *text = profile_string(profile, process->settings);
    g_auto(GStrv) words = NULL;

    if (!text || (*text && !g_shell_parse_argv(text, NULL, &words, NULL)))
        return NULL;

    GTree *settings = text_tree_new(g_free);
    for (char **word = words; word && *word; word++) {
        const char *equals = strchr(*word, '=');

        if (equals)
            g_tree_insert(settings, g_strndup(*word, equals - *word), g_strdup(equals + 1));
    }
    return settings;
}

GArray *cpu_groups(const struct profile *profile, uint32_t lists)
{
    g_auto(GStrv) texts = g_strsplit(profile_string(profile, lists) ?: "", ";", CPU_MASK_CAPACITY);
    GArray *groups = g_array_new(FALSE, FALSE, sizeof(struct cpu_mask));
    struct cpu_mask listed = {0};

    for (char **text = texts; *text; text++) {
        struct cpu_mask group = cpu_mask_parse(*text);
        unsigned count = cpu_mask_count(&listed) + cpu_mask_count(&group);

        cpu_mask_add_all(&listed, &group);
        if (cpu_mask_count(&listed) < count)
            break;
        g_array_append_val(groups, group);
    }
    return groups;
}

static void add_value(GTree *values, const char *value)
{
    if (value && !g_tree_lookup_node(values, value))
        g_tree_insert(values, g_strdup(value), NULL);
}

/* NULL if there are none. */
static char *join_values(GTree *values)
{
    GString *text = g_string_new(NULL);

    for (GTreeNode *node = g_tree_node_first(values); node; node = g_tree_node_next(node))
        g_string_append_printf(text, "%s%s", (char *)g_tree_node_key(node),
                               g_tree_node_next(node) ? " | " : "");
    return g_string_free(text, !g_tree_nnodes(values));
}

static guint hash_conditions(const void *data)
{
    const struct process *process = data;

    return process->settings ^ process->host_cores << 8 ^ process->host_nodes << 16;
}

static gboolean have_same_conditions(const void *left_data, const void *right_data)
{
    const struct process *left = left_data;
    const struct process *right = right_data;

    return left->settings == right->settings && left->host_cores == right->host_cores &&
           left->host_nodes == right->host_nodes;
}

/* Processes are many, and their different conditions few. */
static GPtrArray *processes_that_differ(const struct summary *summary)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(hash_conditions, have_same_conditions);
    GPtrArray *processes = g_ptr_array_new();

    for (guint i = 0; i < summary->processes->len; i++) {
        struct process *process = profile_process(summary->profile, i);

        if (summary_process(summary, i)->counts && g_hash_table_add(seen, process))
            g_ptr_array_add(processes, process);
    }
    return processes;
}

/* One variable, over several processes. */
struct variable {
    GTree *values;
    guint processes;
};

static void free_variable(void *variable)
{
    g_tree_unref(((struct variable *)variable)->values);
    g_free(variable);
}

static gboolean add_setting(void *name, void *value, void *variables)
{
    struct variable *variable = g_tree_lookup(variables, name);

    if (!variable) {
        variable = g_new0(struct variable, 1);
        variable->values = text_tree_new(NULL);
        g_tree_insert(variables, g_strdup(name), variable);
    }
    add_value(variable->values, value);
    variable->processes++;
    return FALSE;
}

static GTree *join_settings(const struct profile *profile, const GPtrArray *processes)
{
    g_autoptr(GTree) variables = text_tree_new(free_variable);
    guint known = 0;

    for (guint i = 0; i < processes->len; i++) {
        g_autoptr(GTree) settings = process_settings(profile, processes->pdata[i]);

        known += settings != NULL;
        if (settings)
            g_tree_foreach(settings, add_setting, variables);
    }

    GTree *joined = known ? text_tree_new(g_free) : NULL;
    for (GTreeNode *node = g_tree_node_first(variables); node; node = g_tree_node_next(node)) {
        struct variable *variable = g_tree_node_value(node);

        if (variable->processes < known)
            add_value(variable->values, UNSET);
        g_tree_insert(joined, g_strdup(g_tree_node_key(node)), join_values(variable->values));
    }
    return joined;
}

static const char *plural(double count)
{
    return count == 1 ? "" : "s";
}

static char *describe_machine(const struct profile *profile, const struct process *process)
{
    g_autoptr(GArray) cores = cpu_groups(profile, process->host_cores);
    g_autoptr(GArray) nodes = cpu_groups(profile, process->host_nodes);
    unsigned cpu_count = 0;
    unsigned node_count = 0;

    if (!cores->len)
        return NULL;
    for (guint i = 0; i < cores->len; i++)
        cpu_count += cpu_mask_count(&g_array_index(cores, struct cpu_mask, i));
    for (guint i = 0; i < nodes->len; i++)
        node_count += cpu_mask_count(&g_array_index(nodes, struct cpu_mask, i)) > 0;

    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u CPU%s on %u core%s", cpu_count, plural(cpu_count), cores->len,
                    plural(cores->len));
    if (node_count)
        g_string_append_printf(text, " in %u NUMA node%s", node_count, plural(node_count));
    return g_string_free(text, FALSE);
}

static char *join_machines(const struct profile *profile, const GPtrArray *processes)
{
    g_autoptr(GTree) machines = text_tree_new(NULL);

    for (guint i = 0; i < processes->len; i++) {
        g_autofree char *machine = describe_machine(profile, processes->pdata[i]);

        add_value(machines, machine);
    }
    return join_values(machines);
}

static void add_quotas(struct conditions *conditions, const struct summary *summary)
{
    g_autoptr(GTree) quotas = text_tree_new(NULL);

    for (guint i = 0; i < summary->processes->len; i++) {
        struct quota quota = profile_process(summary->profile, i)->quota;
        double cpus = (double)quota.millicpus / MILLICPUS_PER_CPU;

        if (!summary_process(summary, i)->counts || !quota.is_known)
            continue;
        g_autofree char *text = g_strdup_printf("%g CPU%s", cpus, plural(cpus));
        add_value(quotas, quota.millicpus ? text : "none");
        if (quota.throttled_ns >= conditions->throttled.throttled_ns)
            conditions->throttled = quota;
    }
    conditions->quota = join_values(quotas);
}

static void add_threads(struct conditions *conditions, const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    g_autoptr(GTree) allowed = text_tree_new(NULL);
    struct cpu_mask seen = {0};

    for (guint i = 0; i < summary->threads->len; i++) {
        uint32_t index = g_array_index(summary->threads, struct thread_summary, i).thread;
        const struct thread *thread = profile_thread(profile, index);

        if (!thread->seen_cpus || !summary_process_of(summary, index)->counts ||
            (summary->openmp && !thread->openmp))
            continue;

        struct cpu_mask its_cpus = cpu_mask_parse(profile_string(profile, thread->seen_cpus));
        cpu_mask_add_all(&seen, &its_cpus);
        add_value(allowed, profile_string(profile, thread->allowed_cpus));
        conditions->migrations = MAX(conditions->migrations, 0) + thread->migrations;
        conditions->running_ns += thread->running_ns;
        conditions->stolen_ns += thread->stolen_ns;
    }
    conditions->allowed_cpus = join_values(allowed);
    conditions->seen_cpus = cpu_mask_count(&seen) ? cpu_mask_text(&seen) : NULL;
}

struct conditions *conditions_new(const struct summary *summary)
{
    struct conditions *conditions = g_new0(struct conditions, 1);
    g_autoptr(GPtrArray) processes = processes_that_differ(summary);

    conditions->settings = join_settings(summary->profile, processes);
    conditions->machine = join_machines(summary->profile, processes);
    conditions->migrations = UNKNOWN;
    add_quotas(conditions, summary);
    add_threads(conditions, summary);
    return conditions;
}

void conditions_free(struct conditions *conditions)
{
    g_clear_pointer(&conditions->settings, g_tree_unref);
    g_free(conditions->machine);
    g_free(conditions->allowed_cpus);
    g_free(conditions->seen_cpus);
    g_free(conditions->quota);
    g_free(conditions);
}

double conditions_throttled_share(const struct conditions *conditions)
{
    const struct quota *quota = &conditions->throttled;

    return quota->is_known
               ? MIN((double)quota->throttled_periods / (double)MAX(quota->periods, 1), 1)
               : NAN;
}

double conditions_stolen_share(const struct conditions *conditions)
{
    return conditions->running_ns
               ? MIN((double)conditions->stolen_ns / (double)conditions->running_ns, 1)
               : NAN;
}
