#include "store/database.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "store/format.h"

#define MAX_SQL_BYTES 16384

/* They take one lock for all threads at each allocation. */
__attribute__((constructor)) static void turn_off_memory_statistics(void)
{
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
}

bool fail_damaged(GError **error, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return fail(error,
                "%s is damaged: %s\ncopy it again from where it was recorded, or record again",
                name, detail);
}

bool database_fail(const struct database *database, GError **error)
{
    int code = sqlite3_errcode(database->connection);
    int system_error = sqlite3_system_errno(database->connection);
    const char *verb = database->writable ? "write" : "read";
    const char *reason = sqlite3_errmsg(database->connection);

    if (!system_error) /* SQLite forgets it when it rolls back */
        sqlite3_file_control(database->connection, NULL, SQLITE_FCNTL_LAST_ERRNO, &system_error);
    if (code == SQLITE_FULL)
        return fail(error,
                    "cannot write %s: the disk is full\nfree some space, or use -o with a "
                    "path on another disk",
                    database->name);
    if (code == SQLITE_BUSY)
        return fail(error, "cannot %s %s: another program keeps it locked\nclose that program",
                    verb, database->name);
    if ((code == SQLITE_IOERR || code == SQLITE_CANTOPEN) && system_error)
        reason = g_strerror(system_error);
    else if (!database->writable && code != SQLITE_READONLY && code != SQLITE_CANTOPEN)
        return fail_damaged(error, database->name, "%s", reason);
    return fail(error, "cannot %s %s: %s", verb, database->name, reason);
}

/* Lustre, and NFS without its lock daemon, refuse every lock. */
static bool has_locks(const char *path)
{
    struct flock probe = {.l_type = F_RDLCK, .l_len = 1};
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);

    if (fd < 0)
        return true;
    bool supported = fcntl(fd, F_GETLK, &probe) == 0;
    close(fd);
    return supported;
}

/* A file's schema is code: let none of it run, and keep its values small. */
static void distrust(sqlite3 *connection)
{
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DEFENSIVE, 1, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
    sqlite3_db_config(connection, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
    sqlite3_drop_modules(connection, NULL);
    sqlite3_limit(connection, SQLITE_LIMIT_LENGTH, MAX_VALUE_BYTES);
    sqlite3_limit(connection, SQLITE_LIMIT_SQL_LENGTH, MAX_SQL_BYTES);
}

bool database_connect(struct database *database, const char *path, GError **error)
{
    int flags =
        SQLITE_OPEN_NOMUTEX | (database->writable ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY);

    sqlite3_close_v2(database->connection);
    if (sqlite3_open_v2(path, &database->connection, flags, has_locks(path) ? NULL : "unix-none"))
        return database_fail(database, error);
    distrust(database->connection);
    return true;
}

struct database *database_open(const char *path, const char *name, bool writable, GError **error)
{
    g_autoptr(Database) database = g_rc_box_new0(struct database);

    database->name = g_strdup(name);
    database->writable = writable;
    return database_connect(database, path, error) ? g_steal_pointer(&database) : NULL;
}

struct database *database_ref(struct database *database)
{
    return g_rc_box_acquire(database);
}

static void clear_database(void *data)
{
    struct database *database = data;

    sqlite3_finalize(database->find_in_contents);
    sqlite3_close_v2(database->connection);
    g_free(database->name);
}

void database_unref(struct database *database)
{
    g_rc_box_release_full(database, clear_database);
}

bool database_run(struct database *database, GError **error, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);

    int result = sqlite3_exec(database->connection, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return result == SQLITE_OK || database_fail(database, error);
}

sqlite3_stmt *database_prepare(struct database *database, GError **error, const char *format, ...)
{
    sqlite3_stmt *statement = NULL;
    va_list arguments;

    va_start(arguments, format);
    char *sql = sqlite3_vmprintf(format, arguments);
    va_end(arguments);
    if (sqlite3_prepare_v2(database->connection, sql, -1, &statement, NULL))
        database_fail(database, error);
    sqlite3_free(sql);
    return statement;
}

bool database_step(struct database *database, sqlite3_stmt *statement, GError **error)
{
    bool done = sqlite3_step(statement) == SQLITE_DONE || database_fail(database, error);

    sqlite3_reset(statement);
    return done;
}
