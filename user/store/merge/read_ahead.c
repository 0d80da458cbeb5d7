#include "store/merge/read_ahead.h"

#include <sys/stat.h>

#include "base/error.h"

/* More would wait for the thread that merges. */
#define MOST_THREADS 4
#define MOST_FILES_AHEAD 16
/* So large files are in memory one at a time. */
#define MOST_BYTES_AHEAD (8 << 20)

struct reading {
    const char *path;
    off_t bytes;
    struct profile *profile;
    GError *error;
    GAsyncQueue *done; /* gets the reading itself */
};

static void read_file(void *data, void *read)
{
    struct reading *reading = data;

    reading->profile = ((profile_reader *)read)(reading->path, &reading->error);
    g_async_queue_push(reading->done, reading);
}

static off_t size_of(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? status.st_size : 0;
}

static void clear_reading(struct reading *reading)
{
    g_clear_pointer(&reading->profile, profile_free);
    g_clear_error(&reading->error);
    g_clear_pointer(&reading->done, g_async_queue_unref);
}

bool read_ahead(const char *const *paths, profile_reader *read, profile_taker *take, void *data,
                GError **error)
{
    struct reading readings[MOST_FILES_AHEAD] = {0};
    g_autoptr(GError) refusal = NULL;
    GThreadPool *pool = g_thread_pool_new(
        read_file, (void *)read, (int)MIN(g_get_num_processors(), MOST_THREADS), TRUE, &refusal);
    bool is_taken =
        !refusal || fail(error, "cannot start a thread to read the files: %s", refusal->message);
    size_t begun = 0;
    off_t bytes = 0;

    for (size_t i = 0; is_taken && paths[i]; i++) {
        for (; paths[begun] && begun < i + MOST_FILES_AHEAD; begun++) {
            struct reading next = {paths[begun], .bytes = size_of(paths[begun])};

            if (begun > i && bytes + next.bytes > MOST_BYTES_AHEAD)
                break;
            bytes += next.bytes;
            next.done = g_async_queue_new();
            readings[begun % MOST_FILES_AHEAD] = next;
            g_thread_pool_push(pool, &readings[begun % MOST_FILES_AHEAD], NULL);
        }

        struct reading *reading = g_async_queue_pop(readings[i % MOST_FILES_AHEAD].done);
        if (!reading->profile)
            g_propagate_error(error, g_steal_pointer(&reading->error));
        is_taken = reading->profile && take(reading->profile, i, data, error);
        bytes -= reading->bytes;
        clear_reading(reading);
    }
    if (pool)
        g_thread_pool_free(pool, TRUE, TRUE);
    for (size_t i = 0; i < MOST_FILES_AHEAD; i++)
        clear_reading(&readings[i]);
    return is_taken;
}
