// Each cell's list of neighbours is a new vector, which grows as it is filled.
#include <cstdio>
#include <vector>

#define SIZE 190

static const int side = 300;

static void find_neighbours(int cell, std::vector<int> &found)
{
    for (int offset : {-side, -1, 0, 1, side})
        if (cell + offset >= 0 && cell + offset < side * side)
            found.push_back(cell + offset); /* FAULT */
}

int main()
{
    std::vector<double> height(side * side, 1), next(side * side);
    for (int pass = 0; pass < SIZE; pass++) {
#pragma omp parallel
        {
#ifdef FIXED
            std::vector<int> neighbours;
#endif
#pragma omp for
            for (int cell = 0; cell < side * side; cell++) {
#ifdef FIXED
                neighbours.clear();
#else
                std::vector<int> neighbours; /* FAULT */
#endif
                find_neighbours(cell, neighbours); /* FAULT */
                double sum = 0;
                for (int other : neighbours)
                    sum += height[other];
                next[cell] = sum / 5;
            } /* FAULT */
        }
        height.swap(next);
    }
    std::printf("%g\n", height[side]);
}
