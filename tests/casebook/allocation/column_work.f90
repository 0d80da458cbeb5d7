! Each column allocates its own work arrays.
#define SIZE 41000000
module columns
  implicit none
contains
  real(8) function column_mass(column, levels)
    integer, intent(in) :: column, levels
    integer :: k
#ifdef FIXED
    real(8) :: thickness(8), density(8)
#else
    real(8), allocatable :: thickness(:), density(:)
    allocate(thickness(levels), density(levels)) ! FAULT
#endif
    do k = 1, levels
      thickness(k) = 1 + 0.1d0 * k
      density(k) = 1d-6 * column + k
    end do
    column_mass = dot_product(thickness(:levels), density(:levels))
#ifndef FIXED
    deallocate(thickness, density) ! FAULT
#endif
  end function
end module

program column_work
  use columns
  implicit none
  integer :: column
  real(8) :: mass
  mass = 0
  !$omp parallel do reduction(+:mass)
  do column = 1, SIZE
    mass = mass + column_mass(column, 6 + mod(column, 2))
  end do
  print *, mass
end program
