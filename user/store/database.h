/* A connection to a profile's file, whose errors name the file and say what to do. */
#pragma once

#include <glib.h>
#include <sqlite3.h>
#include <stdbool.h>

struct database {
    sqlite3 *connection;
    char *name; /* as the user gave it */
    bool writable;
    sqlite3_stmt *find_in_contents; /* the readers'; NULL until it is needed */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3_stmt, sqlite3_finalize)

/* Opens a file that exists, by its absolute path. */
struct database *database_open(const char *path, const char *name, bool writable, GError **error);

/* Opens it again, by another path. The statements prepared so far are then of no use. */
bool database_connect(struct database *database, const char *path, GError **error);

struct database *database_ref(struct database *database);
void database_unref(struct database *database);
typedef struct database Database;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_unref)

/* The formats are those of sqlite3_mprintf(). */
bool database_run(struct database *database, GError **error, const char *format, ...);
sqlite3_stmt *database_prepare(struct database *database, GError **error, const char *format, ...);

/* Runs a statement that returns no rows, and makes it ready to run again. */
bool database_step(struct database *database, sqlite3_stmt *statement, GError **error);

/* Reports SQLite's latest error. Like fail(), these return false. */
bool database_fail(const struct database *database, GError **error);
bool fail_damaged(GError **error, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);
