/* The places where a file hands a function to the OpenMP runtime. This needs no symbols. */
#pragma once

#include "binary/ranges.h"
#include "binary/symbols/symbols.h"

struct fork_site {
    uint64_t body; /* its entry. It comes first, so that sites sort like ranges */
    uint64_t call;
    uint64_t body_loaded_at;
    uint64_t location; /* of libomp's ident_t, or 0 */
    enum body_kind kind;
};

/* Whether the function of this name, which may be NULL, takes a body. */
bool fork_sites_may_call(const char *callee);

/* Of struct fork_site, sorted by body. It costs more than the questions below. */
GArray *fork_sites_all(struct module *module);

/* The sites of one body, which lie together. Sets *count. */
const struct fork_site *fork_sites_of(struct module *module, uint64_t body, size_t *count);

/* The site of the call at this address, if it always runs the same body. */
const struct fork_site *fork_site_at(struct module *module, uint64_t call);
