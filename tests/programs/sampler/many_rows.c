/* many_rows SECONDS: runs through 400 KB of code in which each byte has its own unwind row. */
#include "truth.h"

void push_and_pop(void);

/* Each short piece has its own entry in .eh_frame, and falls through to the next. */
__asm__(".text\n"
        ".type push_and_pop, @function\n"
        "push_and_pop:\n"
        ".rept 25000\n"
        ".cfi_startproc\n"
        ".rept 8\n"
        "push %rax\n"
        ".cfi_adjust_cfa_offset 8\n"
        "pop %rax\n"
        ".cfi_adjust_cfa_offset -8\n"
        ".endr\n"
        ".cfi_endproc\n"
        ".endr\n"
        ".cfi_startproc\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size push_and_pop, . - push_and_pop\n");

int main(int argc, char **argv)
{
    for (double end = truth_now() + truth_argument(argc, argv, 1, 1); truth_now() < end;)
        push_and_pop();
    return 0;
}
