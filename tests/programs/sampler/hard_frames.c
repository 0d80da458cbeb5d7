/*
 * Frames that defeat simple unwinders, each inside a region.
 * Arguments: "huge", "scattered", "aligned by hand", "realigned" or a depth of recursion; the run's
 * length in seconds.
 */
#include "truth.h"

#define HUGE_FRAME_BYTES (100 * 1024)
#define LANES 64

static NOINLINE void leaf(const void *keep_alive)
{
    __asm__ volatile("" : : "r"(keep_alive) : "memory");
    BURN(0.002);
}

static NOINLINE void huge(void)
{
    char buffer[HUGE_FRAME_BYTES];

    buffer[0] = 0;
    leaf(buffer);
    KEEP_FRAME();
}

/* Each is on a page of code that no earlier sample has met. */
#define ON_OWN_PAGE(name)                                          \
    __attribute__((aligned(4096))) static NOINLINE void name(void) \
    {                                                              \
        BURN(0.02);                                                \
    }
ON_OWN_PAGE(first_page)
ON_OWN_PAGE(second_page)
ON_OWN_PAGE(third_page)
ON_OWN_PAGE(fourth_page)

static NOINLINE void scattered(void)
{
    char buffer[4 * HUGE_FRAME_BYTES];

    buffer[0] = 0;
    leaf(buffer);
    first_page();
    second_page();
    third_page();
    fourth_page();
    KEEP_FRAME();
}

/* As BLAS's kernels do: no unwind table, a large frame, and its top kept in rbx. */
void aligned_by_hand(long steps);
__asm__(".text\n.type aligned_by_hand, @function\naligned_by_hand:\n"
        "push %rbx\nmov %rsp, %rbx\nsub $0x7080, %rsp\nand $-4096, %rsp\n"
        "1: dec %rdi\njnz 1b\nmov %rbx, %rsp\npop %rbx\nret\n"
        ".size aligned_by_hand, . - aligned_by_hand");

/*
 * An over-aligned local beside one of variable size makes gcc reach the caller's frame through a
 * pointer that it saves. The call is short, so many samples fall in its prologue and epilogue.
 */
static NOINLINE double realigned_step(int count, double seed)
{
    _Alignas(64) double fixed[LANES];
    double variable[count];

    for (int i = 0; i < count; i++)
        variable[i] = fixed[i] = seed * i;
    __asm__ volatile("" : : "r"(fixed), "r"(variable) : "memory");
    return fixed[1] + variable[1];
}

static NOINLINE void realigned(int count)
{
    _Alignas(64) double sums[LANES] = {0};
    double variable[count];

    for (int i = 0; i < 200000; i++)
        sums[i % LANES] += realigned_step(count, i);
    variable[0] = sums[0];
    leaf(variable);
    __asm__ volatile("" : : "r"(sums) : "memory");
}

static NOINLINE void descend(int depth)
{
    if (depth > 1)
        descend(depth - 1);
    else
        leaf(NULL);
    KEEP_FRAME();
}

static NOINLINE void among_stale_frames(void)
{
    descend(400);
    aligned_by_hand(50000000);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    const char *shape = argc > 1 ? argv[1] : "huge";
    double end = truth_now() + truth_argument(argc, argv, 2, 0.3);

    while (truth_now() < end) {
#pragma omp parallel
        {
            if (strcmp(shape, "huge") == 0)
                huge();
            else if (strcmp(shape, "scattered") == 0)
                scattered();
            else if (strcmp(shape, "aligned by hand") == 0)
                among_stale_frames();
            else if (strcmp(shape, "realigned") == 0)
                realigned(argc + 1);
            else
                descend((int)strtol(shape, NULL, 10));
            KEEP_FRAME();
        }
    }
    return 0;
}
