/* The running kernel's function names, from /proc/kallsyms. */
#pragma once

#include <stdint.h>

struct kernel_symbols;

/* Never fails: where the kernel hides its addresses, nothing has a name. */
struct kernel_symbols *kernel_symbols_load(void);
void kernel_symbols_free(struct kernel_symbols *symbols);

/* NULL if no function covers address. */
const char *kernel_symbols_name(const struct kernel_symbols *symbols, uint64_t address);
