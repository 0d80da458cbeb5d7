/* The constants of the profile's file, and the limits that a reader holds it to. */
#pragma once

#include <stdint.h>

#define FORMAT_APPLICATION_ID 0x4f4d5042 /* "OMPB" */
#define FORMAT_VERSION 3

#define MAX_PROFILE_MEMORY (2ULL << 30)
#define ROW_MEMORY 48   /* counted for each row beyond its own bytes: indexes and spare room */
#define TOTAL_MEMORY 64 /* counted for each total */

#define MAX_VALUE_BYTES (16 << 20)
#define MAX_STACK_DEPTH 16384
#define MAX_FREQUENCY_HZ 1000000
#define MAX_TIME_NS (10ULL * 365 * 24 * 3600 * 1000000000) /* ten years */
