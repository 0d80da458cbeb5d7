#include "target/conditions/cpu_quota.h"

#include <stdlib.h>

#include "base/procfs.h"
#include "base/time_units.h"

/* Where the hierarchy with the CPU controller is mounted. */
struct hierarchy {
    bool is_version_1;
    char *root; /* the cgroup at the mount point, which in a container is the container's */
    char *mount_point;
};

struct limited_cgroup {
    char *folder;
    struct quota start;
};

struct quota_watch {
    char *membership;
    GArray *limited; /* struct limited_cgroup */
    struct quota quota;
};

/* The first two groups of the first line that matches, or false. */
static bool find_line(const char *pattern, const char *text, char **first, char **second)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;

    if (!text || !g_regex_match(regex, text, 0, &match))
        return false;

    g_autofree char *escaped_first = g_match_info_fetch(match, 1);
    g_autofree char *escaped_second = g_match_info_fetch(match, 2);
    *first = g_strcompress(escaped_first);
    *second = g_strcompress(escaped_second);
    return true;
}

#define MOUNT_LINE "^\\S+ \\S+ \\S+ (\\S+) (\\S+) .* - "

static const struct hierarchy *cpu_hierarchy(void)
{
    static struct hierarchy found;
    static gsize is_found;

    if (g_once_init_enter(&is_found)) {
        g_autofree char *mounts = procfs_read(getpid(), "mountinfo", NULL);

        found.is_version_1 = find_line(MOUNT_LINE "cgroup \\S+ \\S*,cpu(,|$)", mounts, &found.root,
                                       &found.mount_point);
        if (!found.is_version_1)
            find_line(MOUNT_LINE "cgroup2 ", mounts, &found.root, &found.mount_point);
        g_once_init_leave(&is_found, true);
    }
    return &found;
}

/* Each line is NUMBER:CONTROLLERS:PATH. Version 2 counts only if no other has the controller. */
static char *folder_of(const char *membership, const struct hierarchy *hierarchy)
{
    g_auto(GStrv) lines = g_strsplit(membership, "\n", -1);
    size_t root_length = g_str_equal(hierarchy->root, "/") ? 0 : strlen(hierarchy->root);

    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);

        if (g_strv_length(fields) < 3)
            continue;
        g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);
        bool has_cpu = g_strv_contains((const char *const *)controllers, "cpu");
        if (!has_cpu && *fields[1])
            continue;

        g_autofree char *path = g_strconcat(fields[2], "/", NULL);
        bool is_visible = has_cpu == hierarchy->is_version_1 && !g_str_has_prefix(path, "/../") &&
                          strncmp(path, hierarchy->root, root_length) == 0 &&
                          path[root_length] == '/';
        return is_visible ? g_canonicalize_filename(path + root_length + 1, hierarchy->mount_point)
                          : NULL;
    }
    return NULL;
}

static char *read_file(const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? g_steal_pointer(&text) : NULL;
}

/* 0 for no limit, which the files spell "max" or "-1". */
static uint32_t read_millicpus(const char *folder, bool is_version_1)
{
    g_autofree char *limit = read_file(folder, is_version_1 ? "cpu.cfs_quota_us" : "cpu.max");
    char *rest;
    double quota_us = strtod(limit ?: "", &rest);

    if (quota_us <= 0)
        return 0;

    g_autofree char *period = is_version_1 ? read_file(folder, "cpu.cfs_period_us") : NULL;
    double period_us = strtod(period ?: rest, NULL);
    return period_us > 0 ? (uint32_t)CLAMP(MILLICPUS_PER_CPU * quota_us / period_us, 1, UINT32_MAX)
                         : 0;
}

static uint64_t number_after(const char *key, const char *text)
{
    const char *line = strstr(text, key);

    return line ? strtoull(line + strlen(key), NULL, 10) : 0;
}

static struct quota read_throttling(const char *folder)
{
    g_autofree char *stat = read_file(folder, "cpu.stat");

    if (!stat)
        return (struct quota){0};
    return (struct quota){
        .is_known = true,
        .throttled_ns = number_after("\nthrottled_time ", stat) +
                        number_after("\nthrottled_usec ", stat) * NS_PER_US,
        .periods = number_after("nr_periods ", stat),
        .throttled_periods = number_after("nr_throttled ", stat),
    };
}

static void add_if_limited(struct quota_watch *watch, const char *folder, bool is_version_1)
{
    uint32_t millicpus = read_millicpus(folder, is_version_1);

    if (!millicpus)
        return;

    struct limited_cgroup cgroup = {g_strdup(folder), read_throttling(folder)};
    g_array_append_val(watch->limited, cgroup);
    watch->quota.millicpus = MIN(watch->quota.millicpus ?: UINT32_MAX, millicpus);
}

struct quota_watch *quota_watch_new(pid_t tid)
{
    const struct hierarchy *hierarchy = cpu_hierarchy();
    g_autofree char *membership = hierarchy->root ? procfs_read(tid, "cgroup", NULL) : NULL;
    g_autofree char *folder = membership ? folder_of(membership, hierarchy) : NULL;

    if (!folder || !g_file_test(folder, G_FILE_TEST_IS_DIR))
        return NULL;

    struct quota_watch *watch = g_new0(struct quota_watch, 1);
    watch->membership = g_steal_pointer(&membership);
    watch->limited = g_array_new(FALSE, FALSE, sizeof(struct limited_cgroup));
    watch->quota.is_known = true;
    for (; strlen(folder) >= strlen(hierarchy->mount_point); *strrchr(folder, '/') = '\0')
        add_if_limited(watch, folder, hierarchy->is_version_1);
    return watch;
}

void quota_watch_free(struct quota_watch *watch)
{
    if (!watch)
        return;
    for (guint i = 0; i < watch->limited->len; i++)
        g_free(g_array_index(watch->limited, struct limited_cgroup, i).folder);
    g_array_unref(watch->limited);
    g_free(watch->membership);
    g_free(watch);
}

bool quota_watch_is_stale(const struct quota_watch *watch, pid_t tid)
{
    g_autofree char *membership = procfs_read(tid, "cgroup", NULL);

    return membership && !g_str_equal(membership, watch->membership);
}

struct quota quota_watch_read(struct quota_watch *watch)
{
    for (guint i = 0; i < watch->limited->len; i++) {
        const struct limited_cgroup *cgroup =
            &g_array_index(watch->limited, struct limited_cgroup, i);
        struct quota now = read_throttling(cgroup->folder);

        if (!now.is_known ||
            now.throttled_ns < cgroup->start.throttled_ns + watch->quota.throttled_ns)
            continue;
        watch->quota.throttled_ns = now.throttled_ns - cgroup->start.throttled_ns;
        watch->quota.periods = now.periods - cgroup->start.periods;
        watch->quota.throttled_periods = now.throttled_periods - cgroup->start.throttled_periods;
    }
    return watch->quota;
}
