/* A part of a parallel region that its threads share out, or at which they meet. */
#pragma once

#include "binary/constructs/kinds.h"
#include "binary/symbols/symbols.h"

struct construct {
    enum construct_kind kind;
    enum loop_schedule schedule;
    uint32_t chunk; /* 0 if there is none, or the code does not show it */
    uint64_t address;
    struct source_frame place; /* its line is 0 if it is unknown */
};
