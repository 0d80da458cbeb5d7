/* Which construct a thread is in, by the code that it runs. This needs no symbols. */
#pragma once

#include "binary/constructs/construct.h"

/* Compilers merge barriers, so one call can end any of several constructs. */
struct construct_set {
    bool is_barrier; /* the thread is at the constructs' end, and not in their code */
    size_t count;
    const struct construct *members[];
};

/* NULL if the function at address has none there. For a return address, pass address - 1. */
const struct construct_set *constructs_at(struct module *module, uint64_t address);

/* Those that end at the return of the function at address, with no barrier; or NULL. */
const struct construct_set *constructs_at_return(struct module *module, uint64_t address);
