! The linear shallow-water equations, as two loops in one region.
#define SIZE 1300
program shallow_water
  implicit none
  integer, parameter :: n = 600
  real(8), save :: h(n, n), u(n, n), v(n, n)
  integer :: step, i, j
  h = 1
  h(n / 2, n / 2) = 2
  !$omp parallel private(step)
  do step = 1, SIZE
    !$omp do
    do j = 1, n - 1
      do i = 1, n - 1
        u(i, j) = u(i, j) - 0.1d0 * (h(i + 1, j) - h(i, j))
        v(i, j) = v(i, j) - 0.1d0 * (h(i, j + 1) - h(i, j))
      end do
    end do
    !$omp do
    do j = 2, n - 1
      do i = 2, n - 1
        h(i, j) = h(i, j) - 0.1d0 * (u(i, j) - u(i - 1, j) + v(i, j) - v(i, j - 1))
      end do
    end do
  end do
  !$omp end parallel
  print *, h(n / 2, n / 2)
end program
