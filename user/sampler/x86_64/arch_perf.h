/* perf's user registers, and what they tell of system calls, on x86-64. */
#pragma once

#include <asm/perf_regs.h>

#include "abi/observation.h"

#define USER_32_BIT_SEGMENT 0x23
/* From ax to cs, and r8 to r15. A sample has them in the order of their numbers. */
#define SAMPLED_REGISTERS (((1ULL << (PERF_REG_X86_CS + 1)) - 1) | 0xffULL << PERF_REG_X86_R8)

struct sampled_registers {
    __u64 ax, bx, cx, dx, si, di, bp, sp, ip, flags, cs;
    __u64 r8, r9, r10, r11, r12, r13, r14, r15;
};

static inline struct unwind_registers registers_of_sample(const struct sampled_registers *saved)
{
    return (struct unwind_registers){
        .value = {saved->ax, saved->dx, saved->cx, saved->bx, saved->si, saved->di, saved->bp,
                  saved->sp, saved->r8, saved->r9, saved->r10, saved->r11, saved->r12, saved->r13,
                  saved->r14, saved->r15},
        .ip = saved->ip,
        .known = (__u16)saved->cs == USER_32_BIT_SEGMENT ? 0 : UNWIND_ALL_REGISTERS,
        .interrupted = true,
        .flags = saved->flags,
    };
}

static inline struct unwind_registers registers_of_sleeper(__u64 ip, __u64 sp)
{
    struct unwind_registers registers = unwind_registers_of_frame(ip, sp, 0);

    registers.known = 1U << UNWIND_RSP;
    return registers;
}

/*
 * Whether the timer ran out in a system call, and was held back until the call had returned. The
 * way back leaves the address in rcx. The call's first three arguments are still in place.
 */
static inline bool returns_from_system_call(const struct sampled_registers *saved,
                                            __u64 arguments[3])
{
    arguments[0] = saved->di;
    arguments[1] = saved->si;
    arguments[2] = saved->dx;
    return saved->cx == saved->ip;
}
