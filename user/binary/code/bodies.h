/* Which functions are the bodies of OpenMP constructs, and whose they are in the source. */
#pragma once

#include "binary/symbols/source_function.h"
#include "binary/symbols/symbols.h"

/* The body that the function with this entry is, or that it is the inside of; or NULL. */
const struct body *body_of_function(struct module *module, uint64_t entry);

/* A body that was inlined into `function`, as happens where its `if` clause can be false. */
const struct body *body_of_inlined_call(struct module *module, Dwarf_Die *call,
                                        struct source_function function);
