/* Places in the user's own code. A place is a frame: its function, file and line. */
#pragma once

#include "profile/profile.h"

static inline const struct frame *stack_leaf(const struct profile *profile, uint32_t stack)
{
    return profile_frame(profile, profile_stack(profile, stack)->frame);
}

/*
 * The part of a stack that ends in its innermost frame of the user's code: not the system's, the
 * kernel's, a runtime's, or code from a system header. 0 if there is no such frame.
 */
uint32_t place_user_stack(const struct profile *profile, uint32_t stack);

/* The same for the callers of a stack's innermost frame. main has none. */
uint32_t place_user_caller(const struct profile *profile, uint32_t stack);

/* The innermost frame of the user's code; failing that, the innermost that is neither hidden nor
 * the kernel's; or 0. */
uint32_t place_of_stack(const struct profile *profile, uint32_t stack);

/* The system's or MPI's function that the user's code was calling there, as a frame; or 0. */
uint32_t place_callee(const struct profile *profile, uint32_t stack);

/* The outermost frame of MPI in a stack, or 0. */
uint32_t place_mpi_call(const struct profile *profile, uint32_t stack);

/* Whether a frame stands for an MPI call that can wait. Reading MPI's clock is the program's work.
 */
bool place_is_mpi_wait(const struct profile *profile, uint32_t frame);

/* Whether a stack ends inside such a call, and not in a function that the call has called back. */
bool place_is_in_mpi_call(const struct profile *profile, uint32_t stack);

/* The frame to name when others wait for a stack: its MPI call, or else its place. Never 0. */
uint32_t place_culprit(struct profile *profile, uint32_t stack);

/* The innermost region whose body is in a stack, as profile_region_of() gives it; or 0. */
uint32_t place_region(struct profile *profile, uint32_t stack);

/* Whether a stack has a Python frame of the user's own. */
bool place_is_under_python(const struct profile *profile, uint32_t stack);
bool place_has_python(const struct profile *profile);

/* For the `is_installed` of a frame. */
bool path_is_installed(const char *path);

/* Whether a frame's function has no symbol, and goes by its address. */
bool place_is_nameless(const struct profile *profile, uint32_t frame);

/* Whether a stack has the bodies of two regions or more. */
bool place_is_nested(const struct profile *profile, uint32_t stack);

bool place_is_in_task(const struct profile *profile, uint32_t stack);

/* Whether a stack was cut, or is not known at all. */
bool place_lacks_callers(const struct profile *profile, uint32_t stack);

/*
 * Whether a function below the program's own has one of the words in its name. They end in NULL,
 * and must be static: the answers are kept under their address.
 */
bool place_calls_any(const struct profile *profile, uint32_t stack, const char *const *words);

/*
 * "FUNCTION FILE:LINE" without the file's folders, or as much of it as is known. A body with no
 * line is told from its siblings by its address. Free with g_free.
 */
char *place_text(const struct profile *profile, uint32_t frame);

/* "FILE:LINE" alone, or else the module's name, or else "". Free with g_free. */
char *place_location(const struct profile *profile, uint32_t frame);

/* Whether a frame is the marker that takes the blame when there is no culprit. */
bool place_is_unattributed(const struct profile *profile, uint32_t frame);

/* The function's name, or "[unknown]". */
const char *place_function(const struct profile *profile, uint32_t frame);
