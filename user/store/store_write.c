/*
 * Commits are not synced to the disk: that can take seconds, while the collector's buffers fill.
 * The journal still protects the file from the death of ompbpf, though not from that of the
 * machine.
 */
#include "base/error.h"
#include "base/rights.h"
#include "profile/timeline.h"
#include "store/database.h"
#include "store/format.h"
#include "store/logs/timeline_log.h"
#include "store/logs/totals_log.h"
#include "store/new_file.h"
#include "store/store.h"

#define LAST_COMMIT_WAIT_MS 30000
/* SQLite would keep every page that it has written, up to 2 MB. A commit may still need that. */
#define KEPT_PAGES 64
#define PAGES_BEFORE_SPILLING 500

struct profile_writer {
    struct profile *profile;
    struct new_file *file;
    struct database *database;
    GPtrArray *relations; /* struct relation_writer, in the order of relations */
    struct totals_log *totals;
    struct relation_writer *timeline;
    GError *failure; /* the first; there is no going on after it */
};

static void name_recording(struct profile *profile)
{
    uint64_t token = (uint64_t)g_random_int() << 32 | g_random_int();

    if (!profile->origins->len)
        g_array_append_val(profile->origins, token);
}

/* Its first write opens the journal, which SQLite refuses to do once the file has moved. */
static bool begin(struct database *database, GError **error)
{
    return database_run(database, error,
                        "BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d",
                        FORMAT_APPLICATION_ID, FORMAT_VERSION);
}

static bool configure(struct profile_writer *writer, GError **error)
{
    return database_run(
        writer->database, error,
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = %s; "
        "PRAGMA cache_size = %d; PRAGMA cache_spill = %d; PRAGMA secure_delete = OFF",
        new_file_hide(writer->file) ? "MEMORY" : "DELETE", KEPT_PAGES, PAGES_BEFORE_SPILLING);
}

static bool follow_file(struct profile_writer *writer, GError **error)
{
    return !new_file_has_moved(writer->file) ||
           (new_file_follow(writer->file, error) &&
            database_connect(writer->database, writer->file->path, error) &&
            configure(writer, error));
}

static bool create_relations(struct profile_writer *writer, GError **error)
{
    if (!configure(writer, error) || !begin(writer->database, error) ||
        !relation_writer_create_contents(writer->database, error))
        return false;
    for (size_t i = 0; relations[i]; i++) {
        struct relation_writer *relation =
            relation_writer_new(writer->database, relations[i], error);

        if (!relation)
            return false;
        g_ptr_array_add(writer->relations, relation);
    }
    writer->totals = totals_log_new(writer->database, error);
    if (writer->totals)
        writer->timeline = relation_writer_new(writer->database, &timeline_relation, error);
    return writer->timeline;
}

static bool update_relations(struct profile_writer *writer, bool logs_only, GError **error)
{
    if (sqlite3_get_autocommit(writer->database->connection) &&
        !(follow_file(writer, error) && begin(writer->database, error)))
        return false;
    for (guint i = 0; !logs_only && i < writer->relations->len; i++) {
        if (!relation_writer_update(writer->relations->pdata[i], writer->profile, error))
            return false;
    }
    return totals_log_update(writer->totals, writer->profile, error) &&
           timeline_log_append(writer->timeline, writer->profile, error);
}

enum commit_mode {
    LEAVE_OPEN,
    COMMIT_UNLESS_READ, /* if a reader is in the way, the next commit takes this one along */
    COMMIT,
};

static bool end_transaction(struct database *database, enum commit_mode mode, GError **error)
{
    if (mode == LEAVE_OPEN)
        return true;
    sqlite3_busy_timeout(database->connection, mode == COMMIT ? LAST_COMMIT_WAIT_MS : 0);

    int result = sqlite3_exec(database->connection, "COMMIT", NULL, NULL, NULL);
    return result == SQLITE_OK || (result == SQLITE_BUSY && mode == COMMIT_UNLESS_READ) ||
           database_fail(database, error);
}

static bool save(struct profile_writer *writer, enum commit_mode mode, GError **error)
{
    if (!writer->failure) {
        if (update_relations(writer, mode == LEAVE_OPEN, &writer->failure) &&
            end_transaction(writer->database, mode, &writer->failure))
            return true;
        database_run(writer->database, NULL, "ROLLBACK");
    }
    return fail(error, "%s", writer->failure->message);
}

/* Returns the file, which the caller finishes or discards. */
static struct new_file *take_apart(struct profile_writer *writer)
{
    struct new_file *file = writer->file;

    g_ptr_array_unref(writer->relations);
    g_clear_pointer(&writer->totals, totals_log_free);
    g_clear_pointer(&writer->timeline, relation_writer_free);
    g_clear_pointer(&writer->database, database_unref);
    g_clear_error(&writer->failure);
    g_free(writer);
    return file;
}

/* Commits the profile as it is, so that the file can be read from now on. */
static struct profile_writer *create(const char *path, struct profile *profile, GError **error)
{
    struct new_file *file = new_file_create(path, error);

    if (!file)
        return NULL;

    name_recording(profile);
    struct profile_writer *writer = g_new(struct profile_writer, 1);
    *writer = (struct profile_writer){
        .profile = profile,
        .file = file,
        .database = database_open(file->path, file->name, true, error),
        .relations = g_ptr_array_new_with_free_func((GDestroyNotify)relation_writer_free),
    };
    if (writer->database && create_relations(writer, error) && save(writer, COMMIT, error))
        return writer;
    new_file_discard(take_apart(writer));
    return NULL;
}

struct profile_writer *profile_writer_open(const char *path, struct profile *profile,
                                           GError **error)
{
    identity_enter(identity_of_invoker());
    struct profile_writer *writer = create(path, profile, error);
    identity_leave();
    if (writer)
        timeline_forget_before(profile, UINT64_MAX);
    return writer;
}

static bool save_and_forget(struct profile_writer *writer, enum commit_mode mode, GError **error)
{
    identity_enter(identity_of_invoker());
    bool saved = save(writer, mode, error);
    identity_leave();
    timeline_forget_before(writer->profile, UINT64_MAX);
    return saved;
}

bool profile_writer_commit(struct profile_writer *writer, GError **error)
{
    return save_and_forget(writer, COMMIT_UNLESS_READ, error);
}

bool profile_writer_stage(struct profile_writer *writer, GError **error)
{
    bool saved = save_and_forget(writer, LEAVE_OPEN, error);

    totals_log_take_over(writer->totals, writer->profile);
    return saved;
}

/* Frees the writer. A file that cannot be finished is removed. */
static bool deliver(struct profile_writer *writer, GError **error)
{
    struct new_file *file = take_apart(writer);
    bool finished = new_file_finish(file, false, error);

    if (finished)
        new_file_free(file);
    else
        new_file_discard(file);
    return finished;
}

bool profile_writer_close(struct profile_writer *writer, GError **error)
{
    if (!save_and_forget(writer, COMMIT, error)) {
        profile_writer_discard(writer);
        return false;
    }
    identity_enter(identity_of_invoker());
    bool delivered = deliver(writer, error);
    identity_leave();
    return delivered;
}

bool profile_writer_close_run(struct profile_writer *writer, char **path, GError **error)
{
    bool saved = save_and_forget(writer, COMMIT, error);

    identity_enter(identity_of_invoker());
    struct new_file *file = take_apart(writer);
    bool finished = new_file_finish(file, true, saved ? error : NULL);
    identity_leave();
    g_free(*path);
    *path = g_steal_pointer(&file->name);
    new_file_free(file);
    return saved && finished;
}

void profile_writer_discard(struct profile_writer *writer)
{
    identity_enter(identity_of_invoker());
    new_file_discard(take_apart(writer));
    identity_leave();
}

bool profile_write(struct profile *profile, const char *path, GError **error)
{
    identity_enter(identity_of_invoker());
    struct profile_writer *writer = create(path, profile, error);
    bool written = writer && deliver(writer, error);
    identity_leave();
    return written;
}
