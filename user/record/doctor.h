/* Says whether this machine can record, and what a recording of one process would hold. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "print/terminal.h"

/* pid may be 0. Returns false if anything stands in the way of recording. */
bool doctor_examine(const struct terminal *terminal, pid_t pid);
