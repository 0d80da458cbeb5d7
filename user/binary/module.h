/*
 * One ELF file of the target. Everything but the headers is read on first use. The file is
 * untrusted and may shrink. Not thread-safe.
 *
 * Addresses here and in the other headers of binary/ are link-time addresses, and every returned
 * string or pointer belongs to the module.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/rights.h"

struct module;

enum runtime_family {
    RUNTIME_NONE,
    RUNTIME_GNU,  /* libgomp */
    RUNTIME_LLVM, /* libomp, libiomp5 */
};

enum code_role {
    CODE_PROGRAM,
    CODE_SYSTEM, /* libc, libm, the loader, the vdso, libstdc++, libgcc, libgfortran, a PLT */
    CODE_RUNTIME,
    CODE_SHIM,
    CODE_MPI,
};

/* Takes ownership of fd. Separate debug files are looked for near path, through view (or NULL). */
struct module *module_open(int fd, const char *path, struct file_view *view, GError **error);
/* For the vdso. Copies the bytes. */
struct module *module_open_image(const char *name, const void *bytes, size_t size, GError **error);
void module_free(struct module *module);

const char *module_path(const struct module *module);
const char *module_name(const struct module *module);
/* module may be NULL. */
bool module_is_library(const struct module *module);

/*
 * Opens a source file that the module names, with the rights of the module's process; or returns
 * -1. Sets *is_newer if it was changed after the module was.
 */
int module_open_source(const struct module *module, const char *path, bool *is_newer);

/* The address at which a file offset is loaded. False if no segment maps its page. */
bool module_address_of_offset(const struct module *module, uint64_t offset, uint64_t *address);

/* The OpenMP runtime that the file is or contains, told by its contents and not by its name. */
enum runtime_family module_runtime(struct module *module);

/*
 * False for a file that exports no runtime's entry points, and whose code nothing has asked about.
 * Unlike module_runtime(), it reads no symbols.
 */
bool module_may_run_openmp(struct module *module);

/* Whether a runtime is linked in that has been stripped beyond recognition. */
bool module_hides_runtime(struct module *module);

/* Why some of the debug information that was asked for so far could not be read; or NULL. */
const char *module_debug_trouble(const struct module *module);

/* Differs within one file only when a library is linked into it statically. */
enum code_role module_role(struct module *module, uint64_t address);

/* The bounds of the function around address, from symbols or else from the unwind tables. */
bool module_function(struct module *module, uint64_t address, uint64_t *start, uint64_t *end);

/* The address of a symbol that the file defines and exports, or 0. */
uint64_t module_find_export(struct module *module, const char *name);

/* The file's bytes at address, or NULL. *size is lowered to what is there. */
const uint8_t *module_bytes(struct module *module, uint64_t address, size_t *size);

/* Its functions are then named by their symbols, unless its DWARF has been read already. */
void module_forgo_debug_info(struct module *module);
