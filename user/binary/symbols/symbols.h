/* From addresses to the source. */
#pragma once

#include "binary/module.h"

enum body_kind {
    BODY_PARALLEL, /* or teams */
    BODY_TASK,     /* or taskloop */
};

/* The function that a compiler made of an OpenMP construct's body. */
struct body {
    enum body_kind kind;
    uint64_t address;       /* its entry; 0 if it exists only inlined */
    const char *function;   /* the source function around the pragma; never NULL or outlined */
    const char *file;       /* NULL if unknown */
    uint32_t function_line; /* 0 if unknown */
    uint32_t pragma_line;   /* 0 if unknown */
};

struct source_frame {
    const char *function; /* demangled, or "module+0xFUNCTION_START"; never NULL or outlined */
    const char *file;
    uint32_t line;
    uint32_t function_line;
    bool inlined;
    /* Set if this is a body's own code, its cold part included. `function` is then the body's. */
    const struct body *body;
};

/*
 * Fills frames, innermost inlined call first, and returns at least 1. The compiler's wrappers
 * around one body come as one frame. For a return address, pass address - 1.
 */
size_t symbols_resolve(struct module *module, uint64_t address, struct source_frame *frames,
                       size_t max);

/* The undecorated ELF symbol that covers address, or NULL. Reads no DWARF. */
const char *symbols_name(struct module *module, uint64_t address);

/* Names static data, such as "pool.locks[3]" or "counters+0x40". NULL if nothing covers it. */
char *symbols_variable(struct module *module, uint64_t address);

/*
 * Describes the function at address as a body of the given kind. For a caller who has seen the
 * runtime call it, where symbols_resolve() could not tell. NULL if the function has a name of its
 * own, as a body's tail call does.
 */
const struct body *symbols_assume_body(struct module *module, uint64_t address,
                                       enum body_kind kind);

/* The file's only body of this kind that ends in a jump to function, or NULL. */
const struct body *symbols_body_jumping_to(struct module *module, uint64_t function,
                                           enum body_kind kind);
