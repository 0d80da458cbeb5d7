/* The function before the region's body ends in a call that never returns, from another file. */
#include <mutex>

static std::mutex turn;
static volatile int sink;

extern "C" __attribute__((noinline)) void take_turn()
{
    turn.lock();
}

int main()
{
#pragma omp parallel
    {
        take_turn();
        sink = 1;
        turn.unlock();
    }
}
