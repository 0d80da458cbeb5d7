/* The inside of a module, for the files of binary/ only. */
#pragma once

#include "binary/module.h"
#include "binary/symbols/debug_info.h"
#include "binary/symbols/elf_symbols.h"
#include "binary/unwind/call_frames.h"

/* What the other files of binary/ work out about a module, and keep with it. */
enum module_cache {
    CACHE_ROLES,
    CACHE_UNWIND_ROWS,
    CACHE_IMPORTS,
    CACHE_STUB_SECTIONS,
    CACHE_EXPORTS,
    CACHE_SPIN_LOOPS,
    CACHE_DECODED,
    CACHE_CODE,
    CACHE_CALL_TARGETS,
    CACHE_JUMP_TARGETS,
    CACHE_FORK_SITES,
    CACHE_BODIES,
    CACHE_CONSTRUCTS,
    CACHE_DIES,
    CACHE_SYMBOL_FUNCTIONS,
    CACHE_COUNT,
};

/* Calls create on first use. The module calls destroy when it is freed. */
void *module_cache(struct module *module, enum module_cache which,
                   void *(*create)(struct module *module), GDestroyNotify destroy);
bool module_has_cache(const struct module *module, enum module_cache which);

struct elf_file *module_file(struct module *module);
const struct elf_symbols *module_symbols(struct module *module);
struct call_frames *module_call_frames(struct module *module);

/* NULL if there is none. */
struct debug_info *module_debug_info(struct module *module);

/* The contents of a section of the file or else of its debug file, or NULL. */
Elf_Data *module_section(struct module *module, const char *name);

/* The function symbol that covers address, or NULL. */
const struct symbol *module_function_symbol(struct module *module, uint64_t address);

bool module_starts_function(struct module *module, uint64_t address);

/* A symbol's undecorated name, which lives as long as the module. */
const char *module_plain_name(struct module *module, const struct symbol *symbol);

/* Takes ownership of text, and returns a copy that lives as long as the module. */
const char *module_keep(struct module *module, char *text);
