/* What reading and writing a profile both need from the file system. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define STANDARD_STREAM_PATH "-"
#define OLD_SUFFIX ".old"
#define NEW_SUFFIX ".new"
#define FAILED_SUFFIX ".failed"
/* SQLite opens, and may delete, the files that have these after a database's name. */
#define JOURNAL_SUFFIX "-journal"
#define LOG_SUFFIX "-wal"

/* The start of every SQLite file. Its numbers are big-endian. */
struct file_header {
    char magic[16];
    uint16_t page_size;
    uint8_t write_version;
    uint8_t read_version; /* 1 for a rollback journal */
    uint32_t unused_a[2];
    uint32_t page_count;
    uint32_t unused_b[7];
    uint32_t user_version;
    uint32_t unused_c;
    uint32_t application_id;
};

bool is_profile_header(const struct file_header *header);

/* These go by a regular file's first bytes, and are false if it cannot be read. */
bool is_profile(const char *path);
bool is_journal(const char *path);

/* Whether SQLite would take path for a part of a profile that exists. */
bool is_companion_of_profile(const char *path);

bool is_open_as(const char *path, int fd);

/* The mark lasts until fd is closed. */
void mark_as_being_written(int fd);
bool is_being_written(const char *path);
bool fail_in_use(const char *name, GError **error);

void remove_with_journal(const char *path);

/* Copies from the current position of one descriptor to its end. Sets errno if it fails. */
bool copy_to_end(int from, int to);
