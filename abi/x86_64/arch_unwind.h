/*
 * One step up an x86-64 stack, compiled for both BPF and user space.
 *
 * A row says how to find the caller's stack pointer (the CFA); the return address lies just below
 * it. Of the saved registers only rbp and rbx are restored, as no other locates a frame that has
 * made a call. The innermost frame, and one that a signal interrupted, have all their registers.
 */
#pragma once

#include "abi/kernel_types.h"

#define UNWIND_PAGE_SIZE 4096
/* A leaf may keep data this far below the stack pointer. */
#define UNWIND_RED_ZONE_BYTES 128

/* DWARF's numbering. */
enum unwind_register {
    UNWIND_RAX,
    UNWIND_RDX,
    UNWIND_RCX,
    UNWIND_RBX,
    UNWIND_RSI,
    UNWIND_RDI,
    UNWIND_RBP,
    UNWIND_RSP,
    UNWIND_R8,
    UNWIND_R10 = UNWIND_R8 + 2,
    UNWIND_REGISTER_COUNT = UNWIND_R8 + 8,
};

#define UNWIND_ALL_REGISTERS ((1U << UNWIND_REGISTER_COUNT) - 1)

enum cfa_rule {
    CFA_UNKNOWN,  /* no information, or a rule that rows cannot hold */
    CFA_ROOT,     /* the thread's outermost frame */
    CFA_REGISTER, /* register + offset */
    CFA_DEREF,    /* *(register + offset): a realigned stack */
    CFA_PLT,      /* rsp + 8, and 8 more once (ip & 15) >= offset */
    CFA_SIGNAL,   /* the kernel's signal frame: rsp points at a ucontext */
    CFA_CLONE,    /* just after clone's system call: CFA_ROOT in the child, else CFA_REGISTER */
    CFA_VFORK,    /* rsp + offset, and the return address has been moved to rdi */
};

enum saved_rule {
    SAVED_UNCHANGED,
    SAVED_AT_CFA, /* *(CFA + offset) */
    SAVED_AT_RBP, /* *(rbp + offset) */
    SAVED_LOST,
};

struct unwind_row {
    __u16 page_offset;
    __u8 cfa_rule;
    __u8 cfa_register;
    __s32 cfa_offset;
    __s16 rbp_offset;
    __s16 rbx_offset;
    __u8 rbp_rule;
    __u8 rbx_rule;
    __u16 unused;
};

struct unwind_registers {
    __u64 value[UNWIND_REGISTER_COUNT];
    __u64 ip;
    __u32 known;       /* a bit for each of value[] */
    __u16 interrupted; /* ip is the next instruction to run, and not a return address */
    __u16 flags;       /* the CPU's, in a sample's innermost frame; or 0 */
};

enum unwind_result {
    UNWIND_CALLER, /* the registers are now the caller's */
    UNWIND_ROOT,
    UNWIND_FAILED,
};

/* Reads one word of the target's stack. */
typedef bool unwind_reader(void *memory, __u64 address, __u64 *value);

#define UNWIND_INLINE static inline __attribute__((always_inline))

/* For a frame that saved these three itself. */
UNWIND_INLINE struct unwind_registers unwind_registers_of_frame(__u64 ip, __u64 sp, __u64 bp)
{
    return (struct unwind_registers){.value = {[UNWIND_RBP] = bp, [UNWIND_RSP] = sp},
                                     .ip = ip,
                                     .known = 1U << UNWIND_RBP | 1U << UNWIND_RSP,
                                     .interrupted = true};
}

/* The caller's, if the word at slot is a return address and bp is what the caller had. */
UNWIND_INLINE struct unwind_registers unwind_registers_of_return(__u64 ip, __u64 slot, __u64 bp)
{
    struct unwind_registers registers = unwind_registers_of_frame(ip, slot + 8, bp);

    registers.interrupted = false;
    return registers;
}

UNWIND_INLINE bool unwind_lacks_frame_pointer(const struct unwind_row *row,
                                              const struct unwind_registers *registers)
{
    return (row->cfa_rule == CFA_REGISTER || row->cfa_rule == CFA_DEREF) &&
           row->cfa_register == UNWIND_RBP && !(registers->known & 1U << UNWIND_RBP);
}

/* The same frame, if it has its return address at slot. */
UNWIND_INLINE struct unwind_registers
unwind_with_frame_below(const struct unwind_registers *registers, __u64 slot)
{
    struct unwind_registers known = *registers;

    known.value[UNWIND_RBP] = slot - 8;
    known.known |= 1U << UNWIND_RBP;
    return known;
}

UNWIND_INLINE __u64 unwind_frame_pointer(const struct unwind_registers *registers)
{
    return registers->value[UNWIND_RBP];
}

/* The lower of rbp and rbx, of those that point at most `reach` bytes up the stack; or 0. */
UNWIND_INLINE __u64 unwind_frame_anchor(const struct unwind_registers *registers, __u64 reach)
{
    __u64 sp = registers->value[UNWIND_RSP];
    __u64 to_rbp = registers->known & 1U << UNWIND_RBP ? registers->value[UNWIND_RBP] - sp : ~0ULL;
    __u64 to_rbx = registers->known & 1U << UNWIND_RBX ? registers->value[UNWIND_RBX] - sp : ~0ULL;
    __u64 nearer = to_rbp < to_rbx ? to_rbp : to_rbx;

    return nearer <= reach ? sp + nearer : 0;
}

UNWIND_INLINE __u64 unwind_stack_pointer(const struct unwind_registers *registers)
{
    return registers->value[UNWIND_RSP];
}

/* Where the call that a frame is making left its return address. */
UNWIND_INLINE __u64 unwind_return_slot(__u64 sp)
{
    return sp - 8;
}

/* An address inside the instruction that the frame is running. */
UNWIND_INLINE __u64 unwind_code_address(const struct unwind_registers *registers)
{
    return registers->interrupted ? registers->ip : registers->ip - 1;
}

/* Only the return address is on the stack, as at a function's start and at a tail call. */
UNWIND_INLINE bool unwind_has_no_frame(const struct unwind_row *row)
{
    return row->cfa_rule == CFA_REGISTER && row->cfa_register == UNWIND_RSP &&
           row->cfa_offset == sizeof(__u64);
}

UNWIND_INLINE enum unwind_result unwind_signal_frame(struct unwind_registers *registers,
                                                     unwind_reader *read, void *memory)
{
    /* Each register's index in the ucontext's gregs, a nibble each, in DWARF's order. */
    const __u64 gregs_index = 0x76543210fa89becdULL;
    const __u64 gregs = registers->value[UNWIND_RSP] + 40;
    const __u64 rip_index = 16;

    for (int i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (!read(memory, gregs + 8 * (gregs_index >> 4 * i & 15), &registers->value[i]))
            return UNWIND_FAILED;
    }
    if (!read(memory, gregs + 8 * rip_index, &registers->ip))
        return UNWIND_FAILED;
    registers->known = UNWIND_ALL_REGISTERS;
    registers->interrupted = true;
    return UNWIND_CALLER;
}

/* Returns the register's bit if its value in the caller is known. */
UNWIND_INLINE __u32 unwind_restore(struct unwind_registers *registers, int number, __u8 rule,
                                   __s16 offset, __u64 cfa, unwind_reader *read, void *memory)
{
    __u32 bit = 1U << number;

    if (rule == SAVED_UNCHANGED)
        return registers->known & bit;
    if (rule == SAVED_LOST || (rule == SAVED_AT_RBP && !(registers->known & 1U << UNWIND_RBP)))
        return 0;
    __u64 base = rule == SAVED_AT_CFA ? cfa : registers->value[UNWIND_RBP];
    return read(memory, base + offset, &registers->value[number]) ? bit : 0;
}

UNWIND_INLINE enum unwind_result unwind_vfork(const struct unwind_row *row,
                                              struct unwind_registers *registers)
{
    if (!registers->interrupted)
        return UNWIND_FAILED;
    registers->ip = registers->value[UNWIND_RDI];
    registers->value[UNWIND_RSP] += row->cfa_offset;
    registers->known &= 1U << UNWIND_RSP | 1U << UNWIND_RBP | 1U << UNWIND_RBX;
    registers->interrupted = false;
    return UNWIND_CALLER;
}

UNWIND_INLINE enum unwind_result unwind_step(const struct unwind_row *row,
                                             struct unwind_registers *registers,
                                             unwind_reader *read, void *memory)
{
    __u32 base = row->cfa_register % UNWIND_REGISTER_COUNT;
    __u64 sp = registers->value[UNWIND_RSP];
    __u64 cfa = registers->value[base] + row->cfa_offset;

    if (row->cfa_rule == CFA_ROOT || (row->cfa_rule == CFA_CLONE && !registers->value[UNWIND_RAX]))
        return UNWIND_ROOT;
    if (row->cfa_rule == CFA_SIGNAL)
        return unwind_signal_frame(registers, read, memory);
    if (row->cfa_rule == CFA_VFORK)
        return unwind_vfork(row, registers);
    if (row->cfa_rule == CFA_PLT)
        cfa = sp + ((__s32)(registers->ip & 15) >= row->cfa_offset ? 16 : 8);
    else if (row->cfa_rule == CFA_UNKNOWN || !(registers->known >> base & 1))
        return UNWIND_FAILED;
    if (row->cfa_rule == CFA_DEREF && !read(memory, cfa, &cfa))
        return UNWIND_FAILED;
    if (cfa <= sp)
        return UNWIND_FAILED;

    /* rbx goes first, as its rule may need the callee's rbp. */
    __u32 known = 1U << UNWIND_RSP;
    known |=
        unwind_restore(registers, UNWIND_RBX, row->rbx_rule, row->rbx_offset, cfa, read, memory);
    known |=
        unwind_restore(registers, UNWIND_RBP, row->rbp_rule, row->rbp_offset, cfa, read, memory);
    if (!read(memory, unwind_return_slot(cfa), &registers->ip) || !registers->ip)
        return UNWIND_FAILED;
    registers->value[UNWIND_RSP] = cfa;
    registers->known = known;
    registers->interrupted = false;
    return UNWIND_CALLER;
}
