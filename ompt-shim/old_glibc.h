/*
 * Included in every file of the shims, so that they load on glibc 2.28 wherever they were built.
 *
 * glibc 2.34 moved these functions into libc and gave them a new version, which the linker would
 * choose. Their first versions are the same code.
 */
#pragma once

#include "arch_glibc.h"

#define IMPORT_AS(name, version) __asm__(".symver " #name ", " #name "@" version);

IMPORT_AS(dladdr1, DLADDR1_VERSION)
IMPORT_AS(dlerror, FIRST_GLIBC_VERSION)
IMPORT_AS(dlopen, FIRST_GLIBC_VERSION)
IMPORT_AS(dlsym, FIRST_GLIBC_VERSION)
IMPORT_AS(pthread_getcpuclockid, FIRST_GLIBC_VERSION)
IMPORT_AS(pthread_key_create, FIRST_GLIBC_VERSION)
IMPORT_AS(pthread_setspecific, FIRST_GLIBC_VERSION)
IMPORT_AS(__pthread_register_cancel, CANCELLATION_VERSION)
IMPORT_AS(__pthread_unregister_cancel, CANCELLATION_VERSION)
IMPORT_AS(__pthread_unwind_next, CANCELLATION_VERSION)
