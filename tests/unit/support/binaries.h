/* Real binaries, built from tests/programs/binary in the current folder. Failures fail the test. */
#pragma once

#include "binary/code/calls.h"

/* Runs a shell command, in which $PROGRAMS is tests/programs/binary. */
void shell(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* With this process's view of the files. */
struct module *open_module(const char *path);

/* A library that the compiler would link, such as "libgomp.so.1". */
struct module *open_library(const char *name);

/* The lines of a file of tests/programs/binary. Free with g_strfreev. */
char **program_lines(const char *source);

/* The number of its one line that holds text. */
uint32_t program_line(const char *source, const char *text);

/* A set of strings as one text, for comparing. Free with g_free. */
char *sorted_lines(GHashTable *set);

/* The address of a function or variable, exported or not. */
uint64_t address_of(struct module *module, const char *symbol);

/* The address of every instruction that the unwind tables cover, as uint64_t. */
GArray *all_instructions(struct module *module);

/* Every call of a module, in address order, as struct call. */
GArray *all_calls(struct module *module);

static inline uint64_t address_at(GArray *addresses, guint index)
{
    return g_array_index(addresses, uint64_t, index);
}

static inline const struct call *call_at(GArray *calls, guint index)
{
    return &g_array_index(calls, struct call, index);
}

typedef struct module Module;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Module, module_free)
