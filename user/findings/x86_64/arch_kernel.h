#pragma once

/* Parts of the names of the functions through which interrupts enter an x86-64 kernel. */
#define ARCH_INTERRUPT_WORDS "common_interrupt", "sysvec_"
