/* Where a call can lead: to its callee, and on through tail calls. */
#pragma once

#include "binary/module.h"

enum way_in {
    NO_WAY,
    BY_POINTER, /* which can lead anywhere */
    BY_NAME,
};

/*
 * How the call that ends at return_address can have led to an address in `called`, which is NULL
 * for code in no file.
 */
enum way_in call_reaches(struct module *module, uint64_t return_address, struct module *called,
                         uint64_t address);
