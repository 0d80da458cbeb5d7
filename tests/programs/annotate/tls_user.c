/* tls_user LIBRARY SECONDS: every thread keeps calling tls_library.c. */
#include <dlfcn.h>

#include "truth.h"

int main(int argc, char **argv)
{
    void (*count_call)(void) = (void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "count_call");
    double end = truth_now() + truth_argument(argc, argv, 2, 1);

#pragma omp parallel
    while (truth_now() < end) {
        for (int i = 0; i < 10000; i++)
            count_call();
    }
    return 0;
}
