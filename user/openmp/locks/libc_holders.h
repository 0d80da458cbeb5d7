/* Which of the system libraries' functions take the same lock, and so hold each other up. */
#pragma once

#include "openmp/stack/code_points.h"

/* Equal for functions that share their locks. It lives as long as the name. */
const char *libc_lock_family(const char *function);

/* The innermost frame of the program's that is calling a function of the family; else the depth. */
uint32_t libc_family_caller(struct code_points *points, const struct code_stack *stack,
                            const char *family);
