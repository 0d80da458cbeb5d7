// The assignment step of k-means, with the standard library's containers and algorithms.
#include <algorithm>
#include <complex>
#include <cstdio>
#include <vector>

#define SIZE 78

using Point = std::complex<double>;

int main()
{
    std::vector<Point> points(50000), centres(100);
    for (size_t i = 0; i < points.size(); i++)
        points[i] = std::polar(1.0 + i % 17, 0.1 * i);
    double inertia = 0;
    for (int trial = 0; trial < SIZE; trial++) {
        std::copy_n(points.begin() + trial, centres.size(), centres.begin());
#pragma omp parallel for reduction(+ : inertia)
        for (size_t i = 0; i < points.size(); i++) {
            auto is_nearer = [&](Point a, Point b) {
                return std::norm(a - points[i]) < std::norm(b - points[i]);
            };
            Point nearest = *std::min_element(centres.begin(), centres.end(), is_nearer);
            inertia += std::norm(nearest - points[i]);
        }
    }
    std::printf("%g\n", inertia);
}
