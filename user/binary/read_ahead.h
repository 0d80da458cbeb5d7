#pragma once

#include "binary/module.h"

/* Does now the work on the whole file that the first stack through it would bring about. */
void module_read_ahead(struct module *module);
