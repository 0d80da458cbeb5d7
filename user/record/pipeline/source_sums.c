#include "record/pipeline/source_sums.h"

#include <sys/stat.h>

#include "base/rights.h"
#include "binary/source_file.h"
#include "profile/hot_code.h"

static void add_file(struct profile *profile, struct code_source source, int fd)
{
    g_autoptr(GBytes) text = source_file_read(fd);

    if (!text)
        return;
    g_autofree char *checksum = source_file_checksum(text);
    source.checksum = profile_intern_string(profile, checksum);
    g_array_append_val(profile_code_sources(profile), source);
}

static bool is_new(GHashTable *seen, uint32_t file)
{
    return file && g_hash_table_add(seen, GUINT_TO_POINTER(file));
}

void source_sums_add_point(struct profile *profile, GHashTable *seen,
                           const struct code_point *point)
{
    for (uint32_t i = 0; i < point->frame_count; i++) {
        struct code_source source = {.file = profile_frame(profile, point->frames[i])->file};

        if (!is_new(seen, source.file))
            continue;
        int fd = module_open_source(point->location.module, profile_string(profile, source.file),
                                    &source.is_newer);
        add_file(profile, source, fd);
    }
}

/* A script that was saved during the recording is not what ran. */
static void add_script(struct profile *profile, uint32_t file)
{
    struct code_source source = {.file = file};
    struct stat status;

    identity_enter(identity_of_invoker());
    int fd = open_regular_file(profile_string(profile, file));
    identity_leave();
    source.is_newer = fd >= 0 && !fstat(fd, &status) &&
                      (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + status.st_mtim.tv_nsec >
                          profile->recording.started_unix_ns;
    add_file(profile, source, fd);
}

void source_sums_add_all(struct code_points *points, GHashTable *seen)
{
    struct profile *profile = code_points_profile(points);
    const GPtrArray *all = code_points_all(points);

    for (guint i = 0; i < all->len; i++) {
        const struct code_point *point = all->pdata[i];

        if (point && point->location.module && point->role == CODE_PROGRAM)
            source_sums_add_point(profile, seen, point);
    }
    for (uint32_t id = 1; id < profile_frame_count(profile); id++) {
        const struct frame *frame = profile_frame(profile, id);

        if (frame->is_python && !frame->is_installed && is_new(seen, frame->file) &&
            g_path_is_absolute(profile_string(profile, frame->file)))
            add_script(profile, frame->file);
    }
}
