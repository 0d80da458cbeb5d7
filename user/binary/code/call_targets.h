/* Where a call can lead: to its callee, and on through that function's tail calls. */
#pragma once

#include "binary/module.h"

/*
 * Whether the call that ends at return_address can have led to an address in `called`, which is
 * NULL for code in no file. A call through a pointer can lead anywhere.
 */
bool call_reaches(struct module *module, uint64_t return_address, struct module *called,
                  uint64_t address);
