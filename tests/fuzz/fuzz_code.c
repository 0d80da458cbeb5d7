/* Disassembly, flow graphs and hot paths, on any bytes that a profile may hold as code. */
#include "annotate/assembly.h"
#include "annotate/hot_paths.h"
#include "profile/hot_code.h"

#define ADDRESS 0x1000

static void check_path(const struct hot_path *path)
{
    g_autofree char *assembly = assembly_of_path(path);
    uint64_t path_ns = 0;

    for (guint i = 0; i < path->blocks->len; i++) {
        const struct path_block *block = path_block_at(path->blocks, i);

        g_assert(block->range.start >= path->range.start && block->range.end <= path->range.end);
        path_ns += block->work_ns;
    }
    g_assert(*assembly && path->instructions > 0);
    g_assert(path->has_inner_loop || path_ns <= path->work_ns);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!size)
        return 0;
    g_autoptr(Profile) profile = profile_new();
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GArray) paths = hot_paths_new();
    struct code_part part = {.address = ADDRESS, .bytes = bytes};
    struct code_listing *listing = code_listing_new(profile, profile_add_code_part(profile, &part));

    profile->recording.frequency_hz = NS_PER_SECOND;
    for (guint i = 0; i < listing->instructions->len; i++) {
        listing_at(listing, i)->work_ns = data[size - 1 - i];
        listing_at(listing, i)->place = 1;
    }
    hot_paths_find(profile, listing, 1, paths);
    for (guint i = 0; i < paths->len; i++)
        check_path(hot_path_at(paths, i));
    code_listing_free(listing);
    return 0;
}
