/* The slots of the global offset table, and the PLT stubs that jump through them. */
#pragma once

#include "binary/module.h"

struct import {
    uint64_t slot;
    const char *name;    /* NULL if the slot only points into this file */
    uint64_t definition; /* where this file defines it, or 0 */
    bool is_for_stub;    /* no other code reads the slot */
};

/* Of struct import, sorted by slot. */
GArray *imports_all(struct module *module);

const struct import *import_in_slot(struct module *module, uint64_t slot);

/* The import whose PLT stub holds address, or NULL. */
const struct import *import_of_stub(struct module *module, uint64_t address);

/* Of struct range: the sections that hold the stubs. */
GArray *imports_stub_sections(struct module *module);
