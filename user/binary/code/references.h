/* A search of code for the places that refer to addresses. Each architecture implements this. */
#pragma once

#include "binary/module.h"
#include "binary/ranges.h"

/*
 * Appends, in order, the addresses in `range` at which an instruction may refer to one of the
 * targets, which it sorts. It decodes nothing, so it is fast and finds too much.
 */
void references_find(struct module *module, struct range range, GArray *targets, GArray *addresses);

/*
 * Appends the addresses that position-independent code in `range` may load into a register, by
 * their distance or from the GOT. It too finds too much.
 */
void references_find_loaded(struct module *module, struct range range, GArray *addresses);

/* Appends where the code in `range` may call or jump to, outside itself. It too finds too much. */
void references_find_exits(struct module *module, struct range range, GArray *addresses);

/* For targets that references_find() has sorted. */
bool references_has_target(const GArray *targets, uint64_t address);
