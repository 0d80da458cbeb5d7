/* The Makefile reads the version from here too. */
#pragma once

#define OMPBPF_VERSION "0.3.0"
