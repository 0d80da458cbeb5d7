/* The numbers and names of x86-64 that the neutral readers of files and code need. */
#pragma once

#include <elf.h>

#define ARCH_TITLE "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
/* The file names of glibc's loader and of musl's, up to ".so". */
#define ARCH_LOADERS "ld-linux-x86-64", "ld-musl-x86_64"

/* In bytes. */
#define ARCH_DIRECT_CALL_SIZE 5
#define ARCH_ADDRESS_LOAD_SIZE 7 /* of the code that puts an address in a register */
#define ARCH_STUB_ALIGNMENT 8    /* a PLT stub is 8 or 16 bytes long */

/* DWARF numbers the integer registers and the return address first. */
#define ARCH_FRAME_REGISTER_COUNT 17

/* Those that binary/spin/machine.h follows: 16 for integers, 16 for vectors, and the flags. */
#define ARCH_MACHINE_REGISTERS 33

/* What LLVM's tools must be told before they read the texts of disassemble(). */
#define ARCH_LLVM_TRIPLE "x86_64"
#define ARCH_ASSEMBLY_HEADER ".intel_syntax noprefix\n"
