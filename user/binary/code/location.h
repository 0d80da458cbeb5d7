/* libomp's ident_t, in which clang and flang describe a call of the runtime. It survives stripping.
 */
#pragma once

#include "binary/module.h"

struct location {
    uint32_t flags; /* KMP_IDENT_*; 0 if they cannot be read */
    uint32_t line;  /* the directive's. Without -g it is 0, and the strings are NULL */
    const char *file;
    const char *function;
};

/* `function` is the name that symbols give, which is kept unless it is a mere address. */
struct location location_at(struct module *module, uint64_t address, const char *function);
