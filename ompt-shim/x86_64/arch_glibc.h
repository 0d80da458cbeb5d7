/* The symbol versions that glibc has on x86-64. */
#pragma once

#define FIRST_GLIBC_VERSION "GLIBC_2.2.5"
#define CONDITION_VERSION "GLIBC_2.3.2"
#define CANCELLATION_VERSION "GLIBC_2.3.3"
#define DLADDR1_VERSION "GLIBC_2.3.3"
