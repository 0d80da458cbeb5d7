/* The running kernel's function names, from /proc/kallsyms. */
#pragma once

#include <stdint.h>

/* These stand for addresses where a sampler cannot see into the kernel. */
#define KERNEL_UNKNOWN_PLACE 0
#define KERNEL_PAGE_FAULT 1

struct kernel_symbols;

/* Never fails: where the kernel hides its addresses, nothing has a name. */
struct kernel_symbols *kernel_symbols_load(void);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* NULL if no function covers address. symbols may be NULL. */
const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address);
