/*
 * Loads two plugins in turn, so that they share one address. The first's turn is three times the
 * second's. Arguments: their paths, the shorter turn's steps, the run's seconds, and perhaps a
 * path that each is first copied to, over the other.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <omp.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "truth.h"
#include "unheard.h"

static const char *shared_path;

static const char *staged(const char *path)
{
    if (!shared_path)
        return path;

    int from = open(path, O_RDONLY);
    int to = open(shared_path, O_WRONLY | O_CREAT | O_TRUNC, 0755);

    if (sendfile(to, from, NULL, 1 << 30) <= 0 || close(from) || close(to))
        abort();
    return shared_path;
}

static inline __attribute__((always_inline)) void call(const char *name, const char *path,
                                                       long steps)
{
    static void *last_address;
    void *plugin = dlopen(staged(path), RTLD_NOW);
    double (*take_turn)(long) = (double (*)(long))dlsym(plugin, "take_turn");

    if (!take_turn)
        abort();
    truth_add("same address", take_turn == last_address);
    truth_add("turns", 1);
    last_address = take_turn;
    truth_add(name, take_turn(steps));
    dlclose(plugin);
}

static NOINLINE void call_first(const char *path, long steps)
{
    call("first", path, steps);
}

static NOINLINE void call_second(const char *path, long steps)
{
    call("second", path, steps);
}

/*
 * Stacks are cut from here until the recorder hears of it, so no turn that counts starts before.
 * With FIRST_SWAP_UNHEARD set, the recorder is stopped during one that does.
 */
static NOINLINE void swap_for_the_first_time(char **paths, long turn)
{
    call("warm-up", paths[0], 3 * turn);
    if (getenv("FIRST_SWAP_UNHEARD"))
        UNHEARD() TIMED("unheard") call_second(paths[1], turn);
    else
        call("warm-up", paths[1], 1);
    truth_sleep(0.1);
}

int main(int argc, char **argv)
{
    long turn = (long)truth_argument(argc, argv, 3, 1e6);

    shared_path = argc > 5 ? argv[5] : NULL;
    /* Keeps the runtime loaded, and starts its threads. */
#pragma omp parallel num_threads(2)
    KEEP_FRAME();
    swap_for_the_first_time(&argv[1], turn);
    for (double end = truth_now() + truth_argument(argc, argv, 4, 0.3); truth_now() < end;) {
        call_first(argv[1], 3 * turn);
        call_second(argv[2], turn);
    }
    truth_print();
    return 0;
}
