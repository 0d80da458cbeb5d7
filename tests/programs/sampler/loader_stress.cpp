/*
 * Everything that deadlocks a sampler with a signal handler, all at once: new threads, TLS in
 * freshly loaded libraries, dlclose, exceptions and fork. Counts the signals and the interrupted
 * calls that it sees. Arguments: the run's length in seconds, then builds of tls_plugin.c.
 */
#include <atomic>
#include <cerrno>
#include <csignal>
#include <dlfcn.h>
#include <pthread.h>
#include <stdexcept>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

#include "truth.h"

static std::atomic<int> signals_seen;
static std::atomic<bool> finished;

static void count_every_signal()
{
    struct sigaction action = {};

    action.sa_handler = [](int) { signals_seen++; };
    for (int number = 1; number <= SIGRTMAX; number++) {
        bool is_crash = number == SIGSEGV || number == SIGBUS || number == SIGABRT;

        if (number != SIGCHLD && !is_crash)
            sigaction(number, &action, nullptr);
    }
}

/* epoll_wait fails with EINTR even after a mere stop, as by ptrace. */
static NOINLINE void watch_for_interruptions()
{
    int poller = epoll_create1(0);
    epoll_event event;

    pthread_setname_np(pthread_self(), "watcher");
    while (!finished) {
        truth_add("interrupted", epoll_wait(poller, &event, 1, 2) < 0 && errno == EINTR);
        TIMED("watcher burn") BURN(0.0005);
    }
}

static NOINLINE void use_plugin(const char *path, int round)
{
    void *plugin = dlopen(path, RTLD_NOW);

    if (!plugin)
        abort();
    auto touch_tls = reinterpret_cast<int (*)(int)>(dlsym(plugin, "touch_tls"));
    touch_tls(round);
    std::thread(touch_tls, round).join();
    dlclose(plugin);
}

static NOINLINE void throw_and_catch()
{
    try {
        throw std::runtime_error("expected");
    } catch (const std::exception &) {
        truth_add("caught", 1);
    }
}

static NOINLINE void fork_and_wait()
{
    pid_t child = fork();
    int status = 0;

    if (child == 0)
        _exit(signals_seen);
    if (waitpid(child, &status, 0) < 0)
        truth_add("interrupted", errno == EINTR);
    truth_add("failed children", status != 0);
}

int main(int argc, char **argv)
{
    double end = truth_now() + truth_argument(argc, argv, 1, 1);

    count_every_signal();
    std::thread watcher(watch_for_interruptions);
    for (int round = 0; truth_now() < end; round++) {
#pragma omp parallel for schedule(dynamic)
        for (int i = 2; i < argc; i++) {
            use_plugin(argv[i], round);
            throw_and_catch();
        }
        fork_and_wait();
        truth_add("rounds", 1);
    }
    finished = true;
    watcher.join();
    truth_add("signals", signals_seen);
    truth_print();
    return 0;
}
