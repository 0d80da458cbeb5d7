/* Where a call or a jump leads. */
#pragma once

#include "binary/code/code.h"

struct callee {
    const char *name; /* undecorated; NULL if unknown */
    uint64_t address; /* 0 if it is not in this file */
    bool indirect;
};

struct callee callee_of(struct module *module, const struct code *code, uint32_t index);

/* The same, for a direct call or jump to target. */
struct callee callee_at(struct module *module, uint64_t target);

/* Whether the instruction is a call, or a jump that may leave the function. */
bool leaves_function(const struct code *code, uint32_t index);

/* name may be NULL. */
typedef bool callee_filter(const char *name);

/*
 * A new array of uint64_t: every slot, stub and definition by which the file can reach the wanted
 * functions of an OpenMP runtime. Sets *has_slot if code may call one through a slot of its own.
 */
GArray *callee_addresses(struct module *module, callee_filter *is_wanted, bool *has_slot);
