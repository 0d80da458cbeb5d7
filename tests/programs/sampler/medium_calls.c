/* Makes system calls of about half a millisecond, between regions and in them. */
#include <fcntl.h>
#include <unistd.h>

#include "truth.h"

#define BYTES (128 << 10)

static NOINLINE void load_input(int source)
{
    static char buffer[BYTES];

    if (read(source, buffer, sizeof(buffer)) < 0)
        abort();
    KEEP_FRAME();
}

static NOINLINE void load_part(int source)
{
    static __thread char buffer[BYTES];

    if (read(source, buffer, sizeof(buffer)) < 0)
        abort();
    KEEP_FRAME();
}

static NOINLINE void compute(void)
{
    COMPUTE(300000);
}

int main(int argc, char **argv)
{
    int source = open("/dev/urandom", O_RDONLY);
    int calls_in_region = (int)truth_argument(argc, argv, 1, 0);

    for (double end = truth_now() + 2; truth_now() < end;) {
        if (!calls_in_region)
            TIMED("load_input") load_input(source);
#pragma omp parallel num_threads(2)
        {
            for (int i = 0; i < calls_in_region; i++) {
                TIMED("load_part") load_part(source);
                TIMED("compute") compute();
            }
            TIMED("compute") compute();
        }
    }
    truth_print();
    return 0;
}
