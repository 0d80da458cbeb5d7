#pragma once

#include <jansson.h>

#include "experiment/tune/tuning.h"
#include "print/terminal.h"

void tuning_print(const struct terminal *terminal, const struct tuning *tuning);

/* A new reference. */
json_t *tuning_json(const struct tuning *tuning);
