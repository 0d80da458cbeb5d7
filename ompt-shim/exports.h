/*
 * What a loaded file exports, read from its own tables. dlsym() allocates when it fails, and before
 * glibc 2.34 also when it succeeds, so an allocator's first lock could not call it.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* In a symbol's version: only a reference that names this version can bind to it. */
#define VERSION_HIDDEN 0x8000

struct definition {
    void *address; /* NULL if there is none */
    size_t size;
    ElfW(Versym) * version; /* NULL in a file without versions */
};

/* An entry of the file's dynamic section, as a number or as an address. Zero if it has none. */
ElfW(Xword) dynamic_value(const struct link_map *file, ElfW(Sxword) tag);
void *dynamic_table(const struct link_map *file, ElfW(Sxword) tag);

/* The default version of name; or with prefer_hidden, a hidden one if the file has any. */
struct definition export_of(const struct link_map *file, const char *name, bool prefer_hidden);
