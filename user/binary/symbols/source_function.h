/* Names a function as the source does. */
#pragma once

#include "binary/module_private.h"
#include "binary/symbols/names.h"

/* No compiler inlines deeper in practice; beyond this, the innermost calls go unnamed. */
#define MAX_INLINE_DEPTH 64

struct source_function {
    const char *name;
    struct source_line declaration;
};

/*
 * The DWARF to describe address with, or NULL. The libraries under the program are known by their
 * symbols alone: those are the public names, and their DWARF is costly to load.
 */
struct debug_info *source_debug_info(struct module *module, uint64_t address);

/* As debug_info_calls_at(), with room for MAX_INLINE_DEPTH calls. */
size_t source_calls_at(struct module *module, uint64_t address, Dwarf_Die *calls);

/* Whether a function or an inlined call is a body, or a part of one. */
enum outlining source_outlining(struct module *module, Dwarf_Die *die);

/* As debug_info_call_site() and die_entry(), but remembered. */
struct source_line source_call_site(struct module *module, Dwarf_Die *inlined_call);
uint64_t source_entry_of_die(struct module *module, Dwarf_Die *function);

/* Alike for a function, its clones and its inlined calls. */
struct source_function source_function_of_die(struct module *module, Dwarf_Die *die);

/* For code that no DIE describes. */
struct source_function source_function_at(struct module *module, uint64_t address);

/* Its name alone, which takes no DWARF. Free with g_free. */
char *source_name_at(struct module *module, uint64_t address);

/* The entry of the function at address, even from its cold part; address itself if unknown. */
uint64_t source_function_entry(struct module *module, uint64_t address);
