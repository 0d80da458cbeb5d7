#include "sampler/bpf/pages.h"

#include "base/clock.h"
#include "binary/unwind/unwind_rows.h"
#include "sampler/finish_walk.h"

/* BPF cannot see code being replaced, so an address that changes hands is left to user space. */
#define SETTLE_NS NS_PER_SECOND

struct loaded_image {
    GHashTable *pages;    /* their addresses */
    uint64_t thread_pool; /* as in image_entry */
};

struct pages {
    struct programs *programs;
    GHashTable *images; /* struct loaded_image, by id */
    /* Since pages_await_reports(). */
    bool loaded_any;
    bool met_unloadable;
};

static void free_loaded_image(void *data)
{
    struct loaded_image *loaded = data;

    g_hash_table_unref(loaded->pages);
    g_free(loaded);
}

struct pages *pages_new(struct programs *programs)
{
    struct pages *pages = g_new0(struct pages, 1);

    pages->programs = programs;
    pages->images = g_hash_table_new_full(NULL, NULL, NULL, free_loaded_image);
    return pages;
}

void pages_free(struct pages *pages)
{
    if (!pages)
        return;
    g_hash_table_unref(pages->images);
    g_free(pages);
}

/* NULL if none of its pages has been asked for. */
static struct loaded_image *find_loaded(const struct pages *pages, const struct image *image)
{
    return g_hash_table_lookup(pages->images, GUINT_TO_POINTER(image->id));
}

void pages_publish_image(struct pages *pages, const struct image *image)
{
    const struct loaded_image *loaded = find_loaded(pages, image);
    struct image_entry entry = {
        .table = image->table ? image->table->address : 0,
        .thread_pool = loaded ? loaded->thread_pool : 0,
    };

    if (image->python)
        entry.python = image->python->target;
    if (image->id)
        programs_set_image(pages->programs, image->id, &entry);
}

/* Returns whether there were any. */
static bool unload(struct pages *pages, const struct image *image, uint64_t start, uint64_t end)
{
    const struct loaded_image *loaded = find_loaded(pages, image);
    GHashTableIter each;
    bool had_any = false;
    void *key;

    if (!loaded)
        return false;
    g_hash_table_iter_init(&each, loaded->pages);
    while (g_hash_table_iter_next(&each, &key, NULL)) {
        uint64_t page = GPOINTER_TO_SIZE(key);

        if (page >= start && page < end) {
            programs_unload_page(pages->programs, image->id, page);
            g_hash_table_iter_remove(&each);
            had_any = true;
        }
    }
    return had_any;
}

void pages_unload_hidden(struct pages *pages, struct image *image, struct mapping *added)
{
    if (unload(pages, image, added->start, added->end))
        image->space.settled_ns = added->stale_until_ns = monotonic_ns();
}

void pages_forget_image(struct pages *pages, const struct image *image)
{
    unload(pages, image, 0, UINT64_MAX);
    programs_forget_image(pages->programs, image->id);
    g_hash_table_remove(pages->images, GUINT_TO_POINTER(image->id));
}

static void find_thread_pool(struct pages *pages, const struct image *image,
                             struct loaded_image *loaded, const struct mapping *mapping)
{
    if (loaded->thread_pool || module_runtime(mapping->module) != RUNTIME_LLVM)
        return;

    uint64_t address = module_find_export(mapping->module, "__kmp_thread_pool");
    if (address) {
        loaded->thread_pool = mapping->bias + address;
        pages_publish_image(pages, image);
    }
}

static bool load(struct pages *pages, const struct image *image, struct loaded_image *loaded,
                 uint64_t page)
{
    uint64_t now = monotonic_ns();
    const struct mapping *mapping = address_space_find(&image->space, page, now);
    const struct unwind_row *rows = NULL;
    size_t count = 0;

    if (mapping && mapping->replaces && now - mapping->mapped_ns < SETTLE_NS)
        return false;
    if (mapping && mapping->module) {
        rows = unwind_rows(mapping->module, page - mapping->bias, &count);
        find_thread_pool(pages, image, loaded, mapping);
    }
    return programs_load_page(pages->programs, image->id, page, rows, count);
}

void pages_load(struct pages *pages, const struct image *image, uint64_t address)
{
    uint64_t page = address & -(uint64_t)UNWIND_PAGE_SIZE;
    struct loaded_image *loaded = find_loaded(pages, image);

    if (!loaded) {
        loaded = g_new0(struct loaded_image, 1);
        loaded->pages = g_hash_table_new(NULL, NULL);
        g_hash_table_insert(pages->images, GUINT_TO_POINTER(image->id), loaded);
    }
    if (g_hash_table_contains(loaded->pages, GSIZE_TO_POINTER(page))) {
        pages->met_unloadable |= !address_space_row(&image->space, address, monotonic_ns());
        return;
    }
    if (load(pages, image, loaded, page)) {
        g_hash_table_add(loaded->pages, GSIZE_TO_POINTER(page));
        pages->loaded_any = true;
    } else {
        pages->met_unloadable = true;
    }
}

void pages_await_reports(struct pages *pages)
{
    programs_wake_for_rows(pages->programs, pages->loaded_any || !pages->met_unloadable);
    pages->loaded_any = pages->met_unloadable = false;
}
