/*
 * Finds the other files that a file's symbols and debug information are spread over. The target
 * chooses their paths, so each is opened through its view.
 */
#pragma once

#include "base/rights.h"
#include "binary/elf/elf_file.h"

struct debug_files {
    const struct file_view *view;   /* may be NULL */
    char *folder;                   /* of the file that they describe */
    const struct elf_file *dwarf;   /* the file with the DWARF, or NULL */
    const struct elf_file *symbols; /* the file with the symbol table, or NULL */
    struct elf_file *separate;
    struct elf_file *embedded;
    char *trouble; /* the first thing that could not be read, and why; or NULL */
};

/* Borrows file, which is at path, and view. */
struct debug_files *debug_files_find(const struct elf_file *file, const char *path,
                                     const struct file_view *view);
void debug_files_free(struct debug_files *files);

/* Sets files->trouble, and returns false. */
bool debug_files_fail(struct debug_files *files, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* What dwz moved out of several files. The id is a build id, or the checksum in .debug_sup. */
struct shared_link {
    const char *name;
    struct file_id {
        const void *bytes;
        ssize_t size;
    } id;
};

/* False if the file leaves nothing to a shared one. */
bool debug_files_shared_link(const struct elf_file *file, struct shared_link *link);

/* The file that files->dwarf has this link to, or NULL. */
struct elf_file *debug_files_open_shared(const struct debug_files *files, struct shared_link link);
