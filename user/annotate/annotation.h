/* The work in one source function or one region, by line, by instruction and by loop. */
#pragma once

#include "annotate/hot_paths.h"

struct annotated_line {
    uint32_t place; /* a frame */
    uint64_t self_ns;
    uint64_t inlined_ns; /* in the calls that were inlined on this line */
};

struct annotation {
    struct profile *profile;
    uint32_t subject; /* as profile_function_of() or profile_region_of() gives it */
    uint64_t self_ns;
    uint64_t inlined_ns;
    uint64_t unlisted_ns; /* self time in code that was not kept */
    uint64_t all_work_ns; /* of the whole profile */
    GPtrArray *listings;  /* every compiled function with samples of the subject, hottest first */
    GArray *lines;        /* struct annotated_line, hottest first */
    GArray *paths;        /* struct hot_path, hottest first */
};

/*
 * Annotates the hottest function or region that `wanted` names, or with NULL the hottest function.
 * Borrows profile.
 */
struct annotation *annotation_new(struct profile *profile, const char *wanted, GError **error);
void annotation_free(struct annotation *annotation);
typedef struct annotation Annotation;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Annotation, annotation_free)

static inline uint64_t annotation_work_ns(const struct annotation *annotation)
{
    return annotation->self_ns + annotation->inlined_ns;
}
