/* Computes, takes page faults and makes system calls in turn, and times each. */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "truth.h"

#define PAGE_BYTES 4096
#define MAPPED_BYTES (8 << 20)

static NOINLINE void compute(void)
{
    BURN(0.02);
}

static NOINLINE void touch(volatile char *memory)
{
    for (int at = 0; at < MAPPED_BYTES; at += PAGE_BYTES)
        memory[at] = 1;
}

static NOINLINE void read_zeros(int zeros)
{
    static char buffer[PAGE_BYTES];

    for (int i = 0; i < 50000; i++) {
        if (read(zeros, buffer, sizeof(buffer)) < 0)
            abort();
    }
}

int main(void)
{
    int zeros = open("/dev/zero", O_RDONLY);

    for (double end = truth_now() + 0.8; truth_now() < end;) {
        char *memory =
            mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

        madvise(memory, MAPPED_BYTES, MADV_NOHUGEPAGE);
        TIMED("compute") compute();
        TIMED("touch") touch(memory);
        TIMED("read_zeros") read_zeros(zeros);
    }
    truth_print();
    return 0;
}
