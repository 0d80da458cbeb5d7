/* The machine code of the hot functions, and the work that was sampled in it. */
#pragma once

#include "profile/profile.h"

#define MAX_CODE_PART_SIZE (256 << 10)

/* A stretch of one compiled function: all of it, or its hot or its cold part. */
struct code_part {
    uint32_t module;
    uint32_t entry_part; /* for a cold part, the id of the one with the entry; else 0 */
    uint64_t address;    /* link-time */
    GBytes *bytes;
};

/* An instruction that was sampled, names something, or differs in source from the one before. */
struct code_mark {
    uint32_t part;
    uint32_t offset;
    uint32_t stack;     /* the function and the calls inlined here; holds until the next mark */
    uint32_t reference; /* a string: the function or variable that it names, or 0 */
    uint64_t work_ns;
};

/* A source file as it was during the recording. */
struct code_source {
    uint32_t file;
    uint32_t checksum; /* a string, from source_file_checksum() */
    bool is_newer;     /* than the binary, so perhaps not what was compiled */
};

/* Takes a reference to the bytes. Returns the id, from 1 on, of the part or of an equal one. */
uint32_t profile_add_code_part(struct profile *profile, const struct code_part *part);
const struct code_part *profile_code_part(const struct profile *profile, uint32_t id);
uint32_t profile_code_part_count(const struct profile *profile); /* one more than the highest id */

/* If the instruction has a mark already, only work_ns is added to it. Returns the mark's index. */
uint32_t profile_add_code_mark(struct profile *profile, const struct code_mark *mark);

/* Of struct code_mark, in no order. */
GArray *profile_code_marks(const struct profile *profile);

/* Of struct code_source. A merged profile may have several for one file. */
GArray *profile_code_sources(const struct profile *profile);
