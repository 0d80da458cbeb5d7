/*
 * A program may test whether a function exists, by a weak reference or dlsym(), and must not find a
 * wrapper that has nothing to call. So the wrapper of a function that can be missing is exported
 * under a hidden version: only code that was linked with the real function asks for that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Beside a wrapper's definition. versions.map must declare the version. */
#define HIDE_BEHIND(name, version) __asm__(".symver " #name ", " #name "@" version);

/*
 * The same for a function that came with glibc 2.30, and moved from libpthread to libc in 2.34. To
 * have two versions, its wrapper is defined as wrap_NAME.
 */
#define HIDE_CLOCK_CALL(name)                                \
    __asm__(".symver wrap_" #name ", " #name "@GLIBC_2.30; " \
            ".symver wrap_" #name ", " #name "@GLIBC_2.34, remove");

/* What the program would call without the shim, or NULL. Safe before any constructor has run. */
void *wrapped_symbol(const char *name, bool old_version);

/* The shim's own function of this name, or NULL. */
void *wrapper_of(const char *name);

/* Changes a value that lies within one page of read-only data, if the kernel allows that. */
void write_to_read_only(void *place, const void *value, size_t size);

/*
 * Makes a hidden wrapper visible if the process has its function. That is for the libraries which
 * call it without having been linked with it, and so name no version.
 */
void wrapper_reveal(const char *name);
