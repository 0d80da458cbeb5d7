#include "sampler/bpf/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <unistd.h>

#include "base/cpu_mask.h"
#include "base/error.h"
#include "sampler/bpf/load_failure.h"

#include <profiler.skel.h>

#define FIRST_THREAD_CAPACITY 64
#define MAX_ATTACH_PASSES 16

G_STATIC_ASSERT(MAX_CPUS <= CPU_MASK_CAPACITY);

struct programs {
    struct profiler *bpf;
    struct programs_options options;
    unsigned cpu_count;
    struct buffers *buffers;
    GHashTable *first_rows; /* from a page's rows to their index in BPF, plus one */
    uint32_t row_count;
    GHashTable *kernel_names; /* by address */
    uint64_t *thread_keys;
    struct thread_entry *thread_entries;
    uint64_t *wake_ups;
    uint32_t thread_capacity;
};

/* In one batch, as each update of a map of maps waits for the whole machine. */
static bool publish_rings(struct programs *programs)
{
    uint32_t count = programs->cpu_count;
    g_autofree uint32_t *cpus = g_new(uint32_t, count);

    for (uint32_t cpu = 0; cpu < count; cpu++)
        cpus[cpu] = cpu;
    return bpf_map_update_batch(bpf_map__fd(programs->bpf->maps.rings), cpus,
                                buffers_map_fds(programs->buffers), &count, NULL) == 0;
}

static void configure(struct programs *programs)
{
    struct profiler *bpf = programs->bpf;
    unsigned scratches = programs->cpu_count * (programs->options.with_event ? 2 : 1);

    bpf->rodata->period_ns = programs->options.period_ns;
    bpf->rodata->cpu_count = programs->cpu_count;
    bpf->rodata->ring_bytes = buffers_size(programs->options.period_ns, programs->cpu_count);
    bpf_map__set_max_entries(bpf->maps.rings, programs->cpu_count);
    bpf_map__set_max_entries(bpf->maps.scratches, scratches);
    bpf_map__set_max_entries(bpf->maps.copies, MAX_HELD_COPIES + scratches);
    bpf_program__set_autoload(bpf->progs.on_event, programs->options.with_event);
}

static bool load(struct programs *programs, GError **error)
{
    int cpu_count = libbpf_num_possible_cpus();

    if (cpu_count <= 0 || cpu_count > MAX_CPUS)
        return fail(error, "this machine has %d CPUs, and the limit is %d", cpu_count, MAX_CPUS);
    programs->cpu_count = cpu_count;
    programs->bpf = profiler__open();
    if (!programs->bpf)
        return fail_to_load(error, "open the BPF programs");
    configure(programs);
    programs->buffers = buffers_open(cpu_count, programs->bpf->rodata->ring_bytes,
                                     programs->options.handle_record, programs->options.data);
    if (!programs->buffers)
        return fail_to_load(error, "create the BPF buffers");
    if (profiler__load(programs->bpf) || !publish_rings(programs))
        return fail_to_load(error, "load the BPF programs");
    programs_wake_for_rows(programs, true);
    programs_settle(programs, UINT64_MAX);
    return !profiler__attach(programs->bpf) || fail_to_load(error, "attach the BPF programs");
}

struct programs *programs_load(const struct programs_options *options, GError **error)
{
    struct programs *programs = g_new0(struct programs, 1);

    load_failure_watch();
    programs->options = *options;
    programs->first_rows = g_hash_table_new(NULL, NULL);
    programs->kernel_names = g_hash_table_new(NULL, NULL);
    if (load(programs, error))
        return programs;
    programs_free(programs);
    return NULL;
}

void programs_free(struct programs *programs)
{
    if (!programs)
        return;
    profiler__destroy(programs->bpf);
    buffers_free(programs->buffers);
    g_hash_table_unref(programs->first_rows);
    g_hash_table_unref(programs->kernel_names);
    g_free(programs->thread_keys);
    g_free(programs->thread_entries);
    g_free(programs->wake_ups);
    g_free(programs);
}

int programs_tick_fd(const struct programs *programs)
{
    return bpf_program__fd(programs->bpf->progs.on_tick);
}

int programs_event_fd(const struct programs *programs)
{
    return bpf_program__fd(programs->bpf->progs.on_event);
}

struct buffers *programs_buffers(const struct programs *programs)
{
    return programs->buffers;
}

uint32_t programs_new_image(struct programs *programs)
{
    return __atomic_add_fetch(&programs->bpf->bss->last_serial, 1, __ATOMIC_RELAXED);
}

static bool iterate_over_tasks(const struct programs *programs)
{
    int fd = bpf_iter_create(bpf_link__fd(programs->bpf->links.attach_threads));
    char nothing;
    ssize_t size;

    if (fd < 0)
        return false;
    do
        size = read(fd, &nothing, 1);
    while (size < 0 && (errno == EAGAIN || errno == EINTR));
    close(fd);
    return size == 0;
}

bool programs_follow(struct programs *programs, pid_t pid, uint32_t image, uint64_t start_ns,
                     GError **error)
{
    struct profiler__bss *shared = programs->bpf->bss;
    uint32_t at_start = shared->attached_threads;

    shared->attach_pid = pid;
    shared->attach_image = image;
    shared->attach_ns = start_ns;
    for (int pass = 0; pass < MAX_ATTACH_PASSES; pass++) {
        uint32_t before = shared->attached_threads;

        if (!iterate_over_tasks(programs))
            return fail_to_load(error, "list the process's threads");
        if (shared->attached_threads == before)
            break;
    }
    return shared->attached_threads != at_start ||
           fail(error, "cannot attach to process %d: it has exited, or is part of the kernel", pid);
}

bool programs_follows_any(const struct programs *programs)
{
    return programs->bpf->bss->followed_threads > 0;
}

static void grow_thread_list(struct programs *programs)
{
    programs->thread_capacity = MAX(FIRST_THREAD_CAPACITY, 2 * programs->thread_capacity);
    programs->thread_keys = g_renew(uint64_t, programs->thread_keys, programs->thread_capacity);
    programs->wake_ups = g_renew(uint64_t, programs->wake_ups, programs->thread_capacity);
    programs->thread_entries =
        g_renew(struct thread_entry, programs->thread_entries, programs->thread_capacity);
}

static uint64_t find_wake_up(const struct programs *programs, const struct thread_entry *entry)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &entry->task, .ctx_size_in = sizeof(entry->task));

    if (!entry->off_cpu || entry->last.flags & OBSERVED_RUNNABLE ||
        bpf_prog_test_run_opts(bpf_program__fd(programs->bpf->progs.find_wake_up), &run))
        return 0;
    return programs->bpf->bss->found_wake_up;
}

struct thread_list programs_read_threads(struct programs *programs)
{
    int fd = bpf_map__fd(programs->bpf->maps.threads);
    uint32_t total = 0;
    uint32_t bucket = 0;

    for (bool more = true; more;) {
        if (programs->thread_capacity - total < FIRST_THREAD_CAPACITY / 2)
            grow_thread_list(programs);

        uint32_t count = programs->thread_capacity - total;
        int result =
            bpf_map_lookup_batch(fd, total ? &bucket : NULL, &bucket, programs->thread_keys + total,
                                 programs->thread_entries + total, &count, NULL);
        more = result == 0;
        if (more || errno == ENOENT)
            total += count;
    }
    for (uint32_t i = 0; i < total; i++)
        programs->wake_ups[i] = find_wake_up(programs, &programs->thread_entries[i]);
    return (struct thread_list){programs->thread_entries, programs->wake_ups, total};
}

bool programs_thread_still_sleeps(const struct programs *programs, const struct thread_entry *was)
{
    struct thread_entry is;

    return bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.threads), &was->task, &is) == 0 &&
           is.off_cpu && is.last.stack == was->last.stack;
}

/* The kernel adds the module after a space, and prints an address that has no symbol in hex. */
static const char *ask_for_kernel_name(const struct programs *programs, uint64_t address)
{
    LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &address, .ctx_size_in = sizeof(address));
    char *name = programs->bpf->bss->found_name;

    if (bpf_prog_test_run_opts(bpf_program__fd(programs->bpf->progs.name_kernel_code), &run))
        return NULL;
    name[strcspn(name, ". ")] = '\0';
    return *name && !g_ascii_isdigit(*name) ? g_intern_string(name) : NULL;
}

const char *programs_kernel_name(struct programs *programs, uint64_t address)
{
    void *key = GSIZE_TO_POINTER(address);
    void *name;

    if (!g_hash_table_lookup_extended(programs->kernel_names, key, NULL, &name)) {
        name = (void *)ask_for_kernel_name(programs, address);
        g_hash_table_insert(programs->kernel_names, key, name);
    }
    return name;
}

void programs_set_image(struct programs *programs, uint32_t image, const struct image_entry *entry)
{
    bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.images), &image, entry, BPF_ANY);
}

bool programs_wait_status(const struct programs *programs, uint32_t image, int *status)
{
    return bpf_map_lookup_elem(bpf_map__fd(programs->bpf->maps.endings), &image, status) == 0;
}

void programs_forget_image(struct programs *programs, uint32_t image)
{
    bpf_map_delete_elem(bpf_map__fd(programs->bpf->maps.images), &image);
}

static bool place_rows(struct programs *programs, const struct unwind_row *rows, size_t count,
                       uint32_t *first)
{
    uint32_t placed = GPOINTER_TO_UINT(g_hash_table_lookup(programs->first_rows, rows));

    if (!placed) {
        if (count > MAX_ROWS - programs->row_count)
            return false;
        memcpy(&programs->bpf->bss->rows[programs->row_count], rows, count * sizeof(*rows));
        placed = programs->row_count + 1;
        programs->row_count += count;
        g_hash_table_insert(programs->first_rows, (void *)rows, GUINT_TO_POINTER(placed));
    }
    *first = placed - 1;
    return true;
}

bool programs_load_page(struct programs *programs, uint32_t image, uint64_t page,
                        const struct unwind_row *rows, size_t count)
{
    struct page_key key = {page, image};
    struct page_rows value = {.count = count};

    if (count && !place_rows(programs, rows, count, &value.first))
        return false;
    return bpf_map_update_elem(bpf_map__fd(programs->bpf->maps.pages), &key, &value, BPF_ANY) == 0;
}

void programs_unload_page(struct programs *programs, uint32_t image, uint64_t page)
{
    struct page_key key = {page, image};

    bpf_map_delete_elem(bpf_map__fd(programs->bpf->maps.pages), &key);
}

void programs_wake_for_rows(struct programs *programs, bool wake)
{
    programs->bpf->bss->wake_for_rows = wake;
}

void programs_set_timer_latency(struct programs *programs, uint64_t latency_ns)
{
    programs->bpf->bss->timer_latency_ns = latency_ns;
}

unsigned programs_cpu_count(const struct programs *programs)
{
    return programs->cpu_count;
}

bool programs_cpu_is_wanted(const struct programs *programs, unsigned cpu)
{
    return programs->bpf->bss->cpus[cpu].wanted;
}

void programs_want_cpu(struct programs *programs, unsigned cpu)
{
    programs->bpf->bss->cpus[cpu].wanted = true;
}

bool programs_take_hotplug(struct programs *programs, unsigned cpu)
{
    __u32 *hotplugged = &programs->bpf->bss->cpus[cpu].hotplugged;

    return *hotplugged && __atomic_exchange_n(hotplugged, false, __ATOMIC_ACQUIRE);
}

void programs_resend_stacks(struct programs *programs)
{
    memset(programs->bpf->bss->sent_stacks, 0, sizeof(programs->bpf->bss->sent_stacks));
}

void programs_settle(struct programs *programs, uint64_t tick)
{
    programs->bpf->bss->settled_tick = tick;
}

uint64_t programs_lost_ticks(const struct programs *programs)
{
    return programs->bpf->bss->lost_ticks;
}

uint32_t programs_unfollowed_threads(const struct programs *programs)
{
    return programs->bpf->bss->unfollowed_threads;
}
