#include "report/report_conditions.h"

#include <math.h>

#include "base/cpu_mask.h"
#include "base/format.h"
#include "print/json.h"
#include "query/conditions.h"

/* A list of every thread's or rank's own value would fill the screen. */
#define VALUE_COLUMNS 60

static void add_line(json_t *lines, const char *title, GString *text)
{
    if (text->len)
        json_array_append_new(lines, json_pack("[ss]", title, g_strchug(text->str)));
    g_string_truncate(text, 0);
}

static void append_value(GString *text, const char *lead, const char *value, int columns)
{
    g_autofree char *shown = text_elide(value, columns);

    g_string_append_printf(text, "%s%s", lead, shown);
}

static void append_settings(GString *text, GTree *settings, int columns)
{
    for (GTreeNode *node = g_tree_node_first(settings); node; node = g_tree_node_next(node)) {
        g_string_append_printf(text, " %s", (char *)g_tree_node_key(node));
        append_value(text, "=", g_tree_node_value(node), columns);
    }
    if (!text->len)
        g_string_append(text, "none for OpenMP, malloc or BLAS");
}

static void append_threads(GString *text, const struct conditions *conditions, int columns)
{
    g_string_append_printf(text, "%s migration%s", format_count(conditions->migrations).text,
                           conditions->migrations == 1 ? "" : "s");
    if (conditions->seen_cpus)
        append_value(text, "; seen on CPUs ", conditions->seen_cpus, columns);
    if (conditions->allowed_cpus)
        append_value(text, "; allowed on ", conditions->allowed_cpus, columns);
}

static json_t *lines_of(const struct summary *summary, int columns)
{
    g_autoptr(Conditions) conditions = conditions_new(summary);
    g_autoptr(GString) text = g_string_new(NULL);
    json_t *lines = json_array();

    if (conditions->settings)
        append_settings(text, conditions->settings, columns);
    add_line(lines, "Settings", text);
    add_line(lines, "Machine", g_string_append(text, conditions->machine ?: ""));
    if (conditions->migrations != UNKNOWN)
        append_threads(text, conditions, columns);
    add_line(lines, "Threads", text);
    g_string_append(text, conditions->quota ?: "");
    if (conditions->throttled.throttled_ns)
        g_string_append_printf(text, "; throttled in %s of its periods, for %s summed over CPUs",
                               format_percent(conditions_throttled_share(conditions), 1).text,
                               format_duration(conditions->throttled.throttled_ns).text);
    add_line(lines, "CPU quota", text);
    if (conditions->stolen_ns)
        g_string_printf(text, "%s, or %s of the threads' time on a CPU",
                        format_duration(conditions->stolen_ns).text,
                        format_percent(conditions_stolen_share(conditions), 1).text);
    else if (conditions->running_ns)
        g_string_append(text, "none");
    add_line(lines, "Steal time", text);
    return lines;
}

json_t *report_condition_lines(const struct summary *summary)
{
    return lines_of(summary, G_MAXINT);
}

void report_print_conditions(const struct report_page *page)
{
    json_auto_t *lines = lines_of(page->summary, page->all_rows ? G_MAXINT : VALUE_COLUMNS);

    if (json_array_size(lines))
        terminal_heading(page->terminal, "Conditions");
    for (size_t i = 0; i < json_array_size(lines); i++) {
        const json_t *line = json_array_get(lines, i);
        g_autofree char *lead =
            g_strdup_printf("  %-12s", json_string_value(json_array_get(line, 0)));

        terminal_paragraph(page->terminal, STYLE_PLAIN, lead, "%s",
                           json_string_value(json_array_get(line, 1)));
    }
}

static json_t *cpus_json(const struct cpu_mask *mask)
{
    json_t *cpus = json_array();

    for (unsigned cpu = 0, count = cpu_mask_count(mask); json_array_size(cpus) < count; cpu++) {
        if (cpu_mask_has(mask, cpu))
            json_array_append_new(cpus, json_integer(cpu));
    }
    return cpus;
}

static json_t *cpu_list_json(const struct profile *profile, uint32_t list)
{
    struct cpu_mask mask = cpu_mask_parse(profile_string(profile, list) ?: "");

    return list ? cpus_json(&mask) : json_null();
}

static json_t *groups_json(const struct profile *profile, uint32_t lists)
{
    g_autoptr(GArray) groups = cpu_groups(profile, lists);
    json_t *list = lists ? json_array() : json_null();

    for (guint i = 0; i < groups->len; i++)
        json_array_append_new(list, cpus_json(&g_array_index(groups, struct cpu_mask, i)));
    return list;
}

void report_add_hosts(json_t *report, const struct summary *summary)
{
    const struct profile *profile = summary->profile;
    const bool *passes = summary->selection->process_passes;
    g_autoptr(GHashTable) listed = g_hash_table_new(NULL, NULL);
    json_t *hosts = json_array();

    /* Of a host's processes, some may come from a profile that knows no cores. */
    for (int with_cores = 1; with_cores >= 0; with_cores--) {
        for (guint i = 0; i < profile->processes->len; i++) {
            const struct process *process = profile_process(profile, i);

            if ((passes && !passes[i]) || (with_cores && !process->host_cores) ||
                !g_hash_table_add(listed, GUINT_TO_POINTER(process->host)))
                continue;
            json_array_append_new(
                hosts, json_pack("{so so so}", "name", json_profile_string(profile, process->host),
                                 "cores", groups_json(profile, process->host_cores), "numa_nodes",
                                 groups_json(profile, process->host_nodes)));
        }
    }
    json_object_set_new(report, "hosts", hosts);
}

static gboolean add_setting(void *name, void *value, void *object)
{
    json_object_set_new(object, name, json_string(value));
    return FALSE;
}

static json_t *cgroup_json(const struct quota *quota)
{
    double cpus = quota->millicpus ? (double)quota->millicpus / MILLICPUS_PER_CPU : NAN;

    if (!quota->is_known)
        return json_null();
    return json_pack("{so so so so}", "quota_cpus", json_known_real(cpus), "throttled_s",
                     json_seconds(quota->throttled_ns), "periods",
                     json_known_integer((int64_t)quota->periods), "throttled_periods",
                     json_known_integer((int64_t)quota->throttled_periods));
}

void report_add_process_conditions(json_t *row, const struct profile *profile,
                                   const struct process *process)
{
    g_autoptr(GTree) settings = process_settings(profile, process);
    json_t *object = settings ? json_object() : json_null();

    if (settings)
        g_tree_foreach(settings, add_setting, object);
    json_object_set_new(row, "settings", object);
    json_object_set_new(row, "cgroup", cgroup_json(&process->quota));
}

void report_add_thread_conditions(json_t *row, const struct profile *profile,
                                  const struct thread *thread)
{
    json_object_set_new(row, "cpus", cpu_list_json(profile, thread->seen_cpus));
    json_object_set_new(row, "allowed_cpus", cpu_list_json(profile, thread->allowed_cpus));
    json_object_set_new(row, "migrations",
                        thread->seen_cpus ? json_integer(thread->migrations) : json_null());
    json_object_set_new(row, "steal_s",
                        thread->running_ns ? json_seconds(thread->stolen_ns) : json_null());
}
