/* What there is to keep of a function, so that it can be shown without its file. */
#pragma once

#include "binary/code/code.h"

/* The part with the entry of the function around address, even from its cold part. */
bool function_bounds(struct module *module, uint64_t address, struct range *part);

/* False if the function has none, or no symbol that says so. */
bool function_cold_part(struct module *module, uint64_t entry, struct range *part);

/* Whether the line table starts a row at address, so that its source may differ from before. */
bool function_starts_row(struct module *module, uint64_t address);

/* The function or variable that an instruction names, or NULL. Free with g_free. */
char *function_reference(struct module *module, const struct code *code, uint32_t index);
