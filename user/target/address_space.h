/* Which code was at which address of one image, and since when. */
#pragma once

#include "binary/module.h"

struct mapping {
    uint64_t start;
    uint64_t end;
    uint64_t bias;         /* an address minus its link-time address */
    struct module *module; /* NULL for code that no file describes */
    uint64_t mapped_ns;
    bool replaces;           /* other code was here before */
    uint64_t stale_until_ns; /* until then a sampler walked it with the rows of that other code */
};

struct code_location {
    struct module *module; /* NULL for the kernel, and for code that no file describes */
    uint64_t address;      /* link-time in a module; else as it is */
    bool interrupted;      /* the next instruction to run, and not a return address */
};

struct address_space {
    /* Oldest first; a later one hides what it overlaps. Forks share it until one adds to it. */
    GArray *mappings;
    GArray *stretches; /* the same by address, for look-ups */
    /* The same address means the same code at all times from this one on. */
    uint64_t settled_ns;
    struct recent_row *recent_rows; /* of addresses since then */
};

void address_space_init(struct address_space *space, const struct address_space *parent);
void address_space_clear(struct address_space *space);

/* Returns the new mapping, valid until the next is added, or NULL if it changes nothing. */
struct mapping *address_space_add(struct address_space *space, const struct mapping *mapping);

bool address_space_has(const struct address_space *space, const struct module *module);

const struct mapping *address_space_find(const struct address_space *space, uint64_t address,
                                         uint64_t time_ns);

/* As unwind_row_at(), for whichever file was mapped there. */
const struct unwind_row *address_space_row(const struct address_space *space, uint64_t address,
                                           uint64_t time_ns);

/* An address in a mapping, which may be NULL. */
struct code_location mapping_locate(const struct mapping *mapping, uint64_t address,
                                    bool interrupted);
struct code_location address_space_locate(const struct address_space *space, uint64_t address,
                                          bool interrupted, uint64_t time_ns);

/* Names static data of any mapped file, as symbols_variable() does. Free with g_free. */
char *address_space_variable(const struct address_space *space, uint64_t address);
