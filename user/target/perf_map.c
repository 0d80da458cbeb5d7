#include "target/perf_map.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/procfs.h"

#define LARGEST_MAP_BYTES (64 << 20)
#define LONGEST_LINE 4096
#define RETRY_AFTER_NS (10 * NS_PER_MS)

struct named_code {
    uint64_t start;
    uint64_t size;
    char name[];
};

struct perf_map {
    pid_t pid;
    time_t since_unix_s;
    char *path; /* NULL until it is needed */
    FILE *file; /* or NULL */
    uint64_t read_ns;
    GTree *codes; /* struct named_code */
};

static int by_start(const void *left, const void *right, G_GNUC_UNUSED void *unused)
{
    return (*(const uint64_t *)left > *(const uint64_t *)right) -
           (*(const uint64_t *)left < *(const uint64_t *)right);
}

struct perf_map *perf_map_new(pid_t pid, time_t since_unix_s)
{
    struct perf_map *map = g_new(struct perf_map, 1);

    *map = (struct perf_map){pid, since_unix_s,
                             .codes = g_tree_new_full(by_start, NULL, g_free, NULL)};
    return map;
}

void perf_map_free(struct perf_map *map)
{
    if (!map)
        return;
    if (map->file)
        fclose(map->file);
    g_tree_unref(map->codes);
    g_free(map->path);
    g_free(map);
}

/* START SIZE NAME, in hexadecimal. A later line replaces one with the same start. */
static void add_line(struct perf_map *map, char *line)
{
    uint64_t start = strtoull(line, &line, 16);
    uint64_t size = strtoull(line, &line, 16);
    const char *name = g_strstrip(line);

    if (!size || !*name)
        return;

    struct named_code *code = g_malloc(sizeof(*code) + strlen(name) + 1);
    *code = (struct named_code){start, size};
    memcpy(code->name, name, strlen(name) + 1);
    g_tree_replace(map->codes, code, NULL);
}

/* The process names it by its pid in its own namespace. */
static char *path_for(pid_t pid)
{
    g_autofree char *pids = procfs_status(pid, "NSpid");
    const char *innermost = pids ? strrchr(pids, '\t') : NULL;

    return g_strdup_printf("/tmp/perf-%ld.map", innermost ? strtol(innermost, NULL, 10) : pid);
}

static FILE *open_map(struct perf_map *map, const struct file_view *view)
{
    map->path = map->path ?: path_for(map->pid);

    int fd = view ? file_view_open(view, map->path) : -1;
    struct stat status;

    if (fd < 0)
        return NULL;
    if (fstat(fd, &status) == 0 && status.st_mtime >= map->since_unix_s)
        return fdopen(fd, "r");
    close(fd);
    return NULL;
}

static void read_new_lines(struct perf_map *map)
{
    char line[LONGEST_LINE];
    long start;

    clearerr(map->file);
    while ((start = ftell(map->file)) < LARGEST_MAP_BYTES && fgets(line, sizeof(line), map->file)) {
        /* The rest of it has not been written yet. */
        if (feof(map->file)) {
            fseek(map->file, start, SEEK_SET);
            return;
        }
        add_line(map, line);
    }
}

const char *perf_map_name(struct perf_map *map, const struct file_view *view, uint64_t address)
{
    if (monotonic_ns() - map->read_ns >= RETRY_AFTER_NS) {
        map->file = map->file ?: open_map(map, view);
        if (map->file)
            read_new_lines(map);
        map->read_ns = monotonic_ns();
    }

    GTreeNode *after = g_tree_upper_bound(map->codes, &address);
    GTreeNode *node = after ? g_tree_node_previous(after) : g_tree_node_last(map->codes);
    const struct named_code *code = node ? g_tree_node_key(node) : NULL;

    return code && address - code->start < code->size ? code->name : NULL;
}
