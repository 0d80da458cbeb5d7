#include "base/procfs.h"

#include <glib.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>

bool procfs_match_namespace(void)
{
    g_autofree char *status = NULL;

    if (g_file_get_contents("/proc/self/status", &status, NULL, NULL) &&
        !g_regex_match_simple("^NSpid:\\s*\\d+\\t", status, G_REGEX_MULTILINE, 0))
        return true;
    return unshare(CLONE_NEWNS) == 0 && mount(NULL, "/proc", NULL, MS_PRIVATE, NULL) == 0 &&
           mount("proc", "/proc", "proc", MS_NOSUID | MS_NODEV | MS_NOEXEC, NULL) == 0;
}

char *procfs_read(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    char *contents = NULL;

    return g_file_get_contents(path, &contents, size, NULL) ? g_steal_pointer(&contents) : NULL;
}

char *procfs_status(pid_t pid, const char *key)
{
    g_autofree char *status = procfs_read(pid, "status", NULL);
    g_autofree char *label = g_strconcat("\n", key, ":", NULL);
    const char *line = status ? strstr(status, label) : NULL;

    if (!line)
        return NULL;
    const char *value = line + strlen(label);
    return g_strstrip(g_strndup(value, strcspn(value, "\n")));
}

long procfs_status_number(pid_t pid, const char *key, int base)
{
    g_autofree char *value = procfs_status(pid, key);

    return value ? strtol(value, NULL, base) : -1;
}

pid_t procfs_parent(pid_t pid)
{
    return (pid_t)procfs_status_number(pid, "PPid", 10);
}

GArray *procfs_threads(pid_t pid)
{
    g_autofree char *folder = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) tasks = g_dir_open(folder, 0, NULL);
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (const char *name; tasks && (name = g_dir_read_name(tasks));)
        g_array_append_vals(threads, &(pid_t){(pid_t)strtol(name, NULL, 10)}, 1);
    return threads;
}

pid_t procfs_live_thread(pid_t pid)
{
    g_autoptr(GArray) threads = procfs_threads(pid);

    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *memory = procfs_status(g_array_index(threads, pid_t, i), "VmSize");

        if (memory)
            return g_array_index(threads, pid_t, i);
    }
    return -1;
}

GArray *procfs_children(pid_t pid)
{
    g_autoptr(GArray) threads = procfs_threads(pid);
    GArray *children = g_array_new(FALSE, FALSE, sizeof(pid_t));

    for (guint i = 0; i < threads->len; i++) {
        g_autofree char *name =
            g_strdup_printf("task/%d/children", g_array_index(threads, pid_t, i));
        g_autofree char *list = procfs_read(pid, name, NULL);
        char *at = list;

        for (pid_t child; at && (child = (pid_t)strtol(at, &at, 10)) > 0;)
            g_array_append_val(children, child);
    }
    return children;
}

char **procfs_words(pid_t pid, const char *name)
{
    size_t size = 0;
    g_autofree char *contents = procfs_read(pid, name, &size);

    if (!contents)
        return NULL;
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    for (size_t at = 0; at < size; at += strlen(contents + at) + 1)
        g_strv_builder_add(words, contents + at);
    return g_strv_builder_end(words);
}

/* Of /proc/PID/stat, counted from the state. */
enum stat_field {
    STAT_START_CODE = 23,
    STAT_ENVIRONMENT_START = 47,
    STAT_ENVIRONMENT_END,
};

/* -1 if the program is gone, or exec has not finished it: it sets the code's address last. */
static int64_t environment_size(pid_t tid)
{
    g_autofree char *stat = procfs_read(tid, "stat", NULL);
    const char *name_end = stat ? strrchr(stat, ')') : NULL;
    g_auto(GStrv) fields = g_strsplit(name_end ? name_end + strlen(") ") : "", " ", -1);

    if (g_strv_length(fields) <= STAT_ENVIRONMENT_END ||
        strtoll(fields[STAT_START_CODE], NULL, 10) <= 1)
        return -1;
    return strtoll(fields[STAT_ENVIRONMENT_END], NULL, 10) -
           strtoll(fields[STAT_ENVIRONMENT_START], NULL, 10);
}

char **procfs_environment(pid_t tid)
{
    int64_t missing = environment_size(tid);
    g_auto(GStrv) environment = missing < 0 ? NULL : procfs_words(tid, "environ");

    /* If the program ends meanwhile, the file ends early, and without an error. */
    for (char **word = environment; word && *word; word++)
        missing -= (int64_t)strlen(*word) + 1;
    return missing <= 0 ? g_steal_pointer(&environment) : NULL;
}
