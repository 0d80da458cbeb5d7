#include "target/images.h"

#include "base/clock.h"
#include "base/procfs.h"
#include "target/command_line.h"
#include "target/conditions/settings.h"
#include "target/modules.h"
#include "target/mpi_rank.h"
#include "target/tables/handover.h"

#define RETIRE_AFTER_NS (2000 * NS_PER_MS)
#define TABLE_SEARCHES 3

struct images {
    struct process_events *events;
    struct modules *modules;
    GPtrArray *all;
    GHashTable *by_id;
    GHashTable *latest_by_pid;
    struct images_options options;
};

static struct image *latest_image(const struct images *images, pid_t pid)
{
    return g_hash_table_lookup(images->latest_by_pid, GINT_TO_POINTER(pid));
}

struct image *images_followed(const struct images *images, pid_t pid)
{
    struct image *image = latest_image(images, pid);

    return image && !image->pid_was_reused ? image : NULL;
}

static struct image *add_image(struct images *images, pid_t pid, uint64_t start_ns,
                               const struct image *parent)
{
    struct image *image = g_new0(struct image, 1);

    image->pid = pid;
    image->rank = -1;
    image->start_ns = start_ns;
    image->seen_ns = monotonic_ns();
    image->previous = latest_image(images, pid);
    address_space_init(&image->space, parent ? &parent->space : NULL);
    if (parent) {
        image->command = g_strdup(parent->command);
        image->rank = parent->rank;
        /* What was read after the fork may be that of the parent's next program. */
        if (parent->settings_read_ns < start_ns)
            image->settings = g_strdup(parent->settings);
        image->python = python_copy(parent->python);
        image->has_locks_shim = parent->has_locks_shim;
        image->view = parent->view ? file_view_ref(parent->view) : NULL;
    }
    g_ptr_array_add(images->all, image);
    g_hash_table_insert(images->latest_by_pid, GINT_TO_POINTER(pid), image);
    return image;
}

static void unlink_image(struct images *images, const struct image *image)
{
    struct image *later = latest_image(images, image->pid);

    if (later == image && image->previous)
        g_hash_table_insert(images->latest_by_pid, GINT_TO_POINTER(image->pid), image->previous);
    else if (later == image)
        g_hash_table_remove(images->latest_by_pid, GINT_TO_POINTER(image->pid));
    if (later == image && image->previous)
        image->previous->pid_was_reused = true;
    for (; later; later = later->previous) {
        if (later->previous != image)
            continue;
        later->previous = image->previous;
        later->began_with_exec &= image->began_with_exec;
    }
    g_hash_table_remove(images->by_id, GUINT_TO_POINTER(image->id));
}

static void free_image(struct images *images, struct image *image)
{
    images->options.ending(images->options.data, image);
    address_space_clear(&image->space);
    python_free(image->python);
    perf_map_free(image->perf_map);
    shim_table_free(image->table);
    g_clear_error(&image->table_error);
    if (image->view)
        file_view_unref(image->view);
    g_free(image->command);
    g_free(image->settings);
    quota_watch_free(image->quota);
    g_free(image->lost_file);
    g_free(image);
}

static void announce(struct images *images, struct image *image)
{
    if (images->options.changed)
        images->options.changed(images->options.data, image);
}

static void open_table(struct images *images, struct image *image,
                       const struct process_event *event, bool is_segment)
{
    image->should_have_counts = image->has_locks_shim;
    if (image->table || images->options.ignore_tables)
        return;

    g_autoptr(GError) error = NULL;
    int fd = is_segment ? -1 : open_mapped_file(event);

    if (is_segment)
        image->table = handover_take(event->inode, event->pid, &error);
    else if (fd >= 0)
        image->table = shim_table_open(fd, false, &error);
    if (!image->table && !error)
        return;
    g_clear_error(&image->table_error);
    image->table_error = g_steal_pointer(&error);
    announce(images, image);
}

static void read_environment(struct image *image, pid_t tid)
{
    g_auto(GStrv) environment = procfs_environment(tid);

    if (!environment)
        return;
    image->settings = settings_in(environment);
    image->rank = mpi_rank_in(environment);
    image->settings_read_ns = monotonic_ns();
}

/* Just after exec there are no arguments yet, so each mapping and the first sample try again. */
static void describe(struct image *image, pid_t tid)
{
    if (!image->view)
        image->view = file_view_of_process(tid);
    if (!image->command) {
        image->command = command_line_of(tid);
        image->described_ns = monotonic_ns();
    }
    if (image->command && !image->settings)
        read_environment(image, tid);
    if (image->command && !image->quota)
        image->quota = quota_watch_new(tid);
}

/* A launcher such as chroot may have left its files' root by the time that its view was taken. */
static struct module *open_module(struct images *images, struct image *image,
                                  const struct process_event *event)
{
    for (const struct image *viewer = image; viewer; viewer = viewer->previous) {
        bool is_lost;
        struct module *module = modules_open(images->modules, event, viewer->view, &is_lost);

        if (!is_lost)
            return module;
    }
    if (!image->lost_file)
        image->lost_file = g_strdup(event->path);
    return NULL;
}

static void add_mapping(struct images *images, struct image *image,
                        const struct process_event *event)
{
    struct mapping mapping = {event->start, event->end, .mapped_ns = event->time_ns};
    uint64_t link_address;

    describe(image, event->tid);

    bool is_segment = g_str_has_prefix(event->path, "/SYSV");
    if (is_segment || g_str_has_prefix(event->path, "/memfd:" TABLE_NAME)) {
        open_table(images, image, event, is_segment);
        return;
    }
    if (strstr(event->path, "/libompbpf-locks") && !images->options.ignore_tables)
        image->has_locks_shim = image->should_have_counts = true;
    mapping.module = open_module(images, image, event);
    if (mapping.module && module_address_of_offset(mapping.module, event->offset, &link_address))
        mapping.bias = event->start - link_address;
    else
        mapping.module = NULL;

    struct mapping *added = address_space_add(&image->space, &mapping);
    if (!added)
        return;
    if (images->options.mapped)
        images->options.mapped(images->options.data, image, added);
    if (!image->python && (image->python = python_find(added)))
        announce(images, image);
    if (g_str_has_prefix(added->module ? module_name(added->module) : "", "libompbpf"))
        image->table_searches = TABLE_SEARCHES;
}

static void handle_event(void *data, const struct process_event *event);

static void read_maps(struct images *images, const struct image *image, uint64_t time_ns)
{
    pid_t tid = procfs_live_thread(image->pid);

    if (tid > 0 && images_followed(images, image->pid) == image)
        process_events_from_maps(image->pid, tid, time_ns, handle_event, images);
}

static void handle_fork(struct images *images, const struct process_event *event)
{
    const struct image *parent = images_followed(images, event->parent);
    struct image *former = latest_image(images, event->pid);

    if (parent)
        add_image(images, event->pid, event->time_ns, parent);
    else if (former && former->start_ns < event->time_ns)
        former->pid_was_reused = true;
}

static void handle_exec(struct images *images, struct image *former,
                        const struct process_event *event)
{
    struct image *image = add_image(images, event->pid, event->time_ns, NULL);

    image->began_with_exec = true;
    /* Better than none, if the process is gone before its files are opened. */
    image->view = file_view_of_process(event->pid) ?: file_view_ref(former->view);
    /* The arguments that were read for the former program were this one's already. */
    if (former->described_ns > event->time_ns)
        g_clear_pointer(&former->command, g_free);
    if (former->settings_read_ns > event->time_ns)
        g_clear_pointer(&former->settings, g_free);
}

static void handle_event(void *data, const struct process_event *event)
{
    struct images *images = data;
    struct image *image = images_followed(images, event->pid);

    if (event->type == PROCESS_FORKED) {
        handle_fork(images, event);
    } else if (event->type == PROCESS_EVENTS_LOST) {
        for (guint i = 0; i < images->all->len; i++)
            read_maps(images, images->all->pdata[i], event->time_ns);
    } else if (image && event->type == PROCESS_MAPPED) {
        add_mapping(images, image, event);
    } else if (image && image->start_ns < event->time_ns) {
        handle_exec(images, image, event);
    }
}

struct images *images_open(const struct images_options *options, GError **error)
{
    struct process_events *events = process_events_open(options->cpu_count, error);

    if (!events)
        return NULL;

    struct images *images = g_new0(struct images, 1);
    *images = (struct images){
        .events = events,
        .modules = modules_new(),
        .all = g_ptr_array_new(),
        .by_id = g_hash_table_new(NULL, NULL),
        .latest_by_pid = g_hash_table_new(NULL, NULL),
        .options = *options,
    };
    return images;
}

void images_free(struct images *images)
{
    if (!images)
        return;
    for (guint i = 0; i < images->all->len; i++)
        free_image(images, images->all->pdata[i]);
    g_ptr_array_unref(images->all);
    g_hash_table_unref(images->by_id);
    g_hash_table_unref(images->latest_by_pid);
    modules_free(images->modules);
    process_events_free(images->events);
    g_free(images);
}

int images_fd(const struct images *images)
{
    return process_events_fd(images->events);
}

bool images_watch_cpu(struct images *images, unsigned cpu, GError **error)
{
    return process_events_watch_cpu(images->events, cpu, error);
}

void images_check_files(struct images *images)
{
    for (const struct module *module; (module = modules_next_overwritten(images->modules));) {
        for (guint i = 0; i < images->all->len; i++) {
            struct image *image = images->all->pdata[i];

            if (address_space_has(&image->space, module))
                image->overwritten = module;
        }
    }
}

void images_update(struct images *images)
{
    process_events_read(images->events, handle_event, images);
}

void images_tell(struct images *images, const struct process_event *event)
{
    handle_event(images, event);
}

void images_read_maps(struct images *images, const struct image *image)
{
    read_maps(images, image, 0);
}

void images_visit(struct images *images, image_handler *visit, void *data)
{
    for (guint i = 0; i < images->all->len; i++)
        visit(data, images->all->pdata[i]);
}

static void give_id(struct images *images, struct image *image, uint32_t id)
{
    time_t age_s = (time_t)((monotonic_ns() - image->start_ns) / NS_PER_SECOND) + 2;

    image->perf_map = perf_map_new(image->pid, image->was_attached ? 0 : time(NULL) - age_s);
    image->id = id;
    g_hash_table_insert(images->by_id, GUINT_TO_POINTER(id), image);
    announce(images, image);
}

struct image *images_attach(struct images *images, pid_t pid, uint32_t id)
{
    struct image *image = add_image(images, pid, monotonic_ns(), NULL);

    if (id) {
        image->was_attached = true;
        read_maps(images, image, 0);
        give_id(images, image, id);
    } else {
        image->view = file_view_of_process(pid);
    }
    return image;
}

struct image *images_with_id(const struct images *images, uint32_t id)
{
    return g_hash_table_lookup(images->by_id, GUINT_TO_POINTER(id));
}

struct image *images_find(struct images *images, const struct thread_identity *identity)
{
    struct image *image = images_with_id(images, identity->image);

    if (image)
        return image;
    image = latest_image(images, (pid_t)identity->pid);
    while (image && image->start_ns > identity->image_start_ns)
        image = image->previous;
    if (!image || image->id || image->pid_was_reused) {
        /* perf lost the record of its birth. */
        image = add_image(images, (pid_t)identity->pid, identity->image_start_ns, NULL);
        read_maps(images, image, 0);
    }
    if (images_followed(images, image->pid) == image) {
        /* A parent may move its child to another cgroup just after starting it. */
        if (image->quota && quota_watch_is_stale(image->quota, (pid_t)identity->tid))
            g_clear_pointer(&image->quota, quota_watch_free);
        describe(image, (pid_t)identity->tid);
    }
    give_id(images, image, identity->image);
    return image;
}

void images_keep(struct images *images, const struct thread_identity *identity)
{
    struct image *image = identity->image ? images_find(images, identity)
                                          : latest_image(images, (pid_t)identity->pid);

    if (image)
        image->absences = 0;
}

void images_retire(struct images *images)
{
    uint64_t now = monotonic_ns();

    for (guint i = images->all->len; i-- > 0;) {
        struct image *image = images->all->pdata[i];

        /* If ompbpf was stopped, it was last seen long ago but may still have ticks open. */
        if (image->absences++ <= 1)
            image->seen_ns = now;
        if (now - image->seen_ns > RETIRE_AFTER_NS) {
            unlink_image(images, image);
            free_image(images, g_ptr_array_remove_index_fast(images->all, i));
        } else if (!image->table && image->table_searches > 0) {
            /* Where executable memfds are forbidden, perf does not report the table. */
            image->table_searches--;
            read_maps(images, image, now);
        }
    }
}
