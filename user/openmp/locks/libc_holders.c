#include "openmp/locks/libc_holders.h"

#include "binary/symbols/names.h"
#include "openmp/stack/libc_locks.h"

/* The first of each stands for the rest. */
static const char *const *const families[] = {
    (const char *const[]){"malloc", "calloc", "realloc", "free", "*memalign", "aligned_alloc",
                          "operator new*", "operator delete*", NULL},
    (const char *const[]){"rand", "random", "srand", "srandom", NULL},
    (const char *const[]){"flockfile", "funlockfile", "printf", "vprintf", "*fprintf*",
                          "__printf_chk", "*puts", "*putc", "putchar", "fwrite", "fread", "fflush",
                          "*getc", "fgets", "*fscanf", "getline", "std::*ostream*", NULL},
    (const char *const[]){"_gfortran_st_write", "_gfortran_st_*", "_gfortran_transfer_*", NULL},
};

const char *libc_lock_family(const char *function)
{
    for (size_t i = 0; i < G_N_ELEMENTS(families); i++) {
        for (const char *const *pattern = families[i]; *pattern; pattern++) {
            if (name_matches(function, *pattern))
                return families[i][0];
        }
    }
    return function;
}

uint32_t libc_family_caller(struct code_points *points, const struct code_stack *stack,
                            const char *family)
{
    for (uint32_t i = 1; i < stack->depth; i++) {
        const struct code_point *caller = code_point_at(points, stack->frames[i]);
        const char *call = libc_call_between(caller, code_point_at(points, stack->frames[i - 1]));

        if (call && g_str_equal(libc_lock_family(call), family))
            return i;
    }
    return stack->depth;
}
