! Regions in a module procedure, in a procedure inside it, and in one inside the main program.
module heat
  use omp_lib
  implicit none
  double precision :: in_sweep = 0, in_relax = 0
contains
  subroutine burn(units)
    integer, intent(in) :: units
    double precision :: now
    integer :: i
    do i = 1, units * 25000
      now = omp_get_wtime()
    end do
  end subroutine

  subroutine sweep()
    double precision :: start
    start = omp_get_wtime()
    !$omp parallel num_threads(2) ! in the module procedure
    call burn(3)
    !$omp end parallel
    in_sweep = in_sweep + omp_get_wtime() - start
    start = omp_get_wtime()
    call relax()
    in_relax = in_relax + omp_get_wtime() - start
  contains
    subroutine relax()
      integer :: i
      !$omp parallel do num_threads(2) ! in its internal procedure
      do i = 1, 2
        call burn(i)
      end do
    end subroutine
  end subroutine
end module

program solver
  use heat
  implicit none
  double precision :: in_boundary = 0
  integer :: step
  do step = 1, 30
    call sweep()
    call boundary()
  end do
  print '(a, g0)', 'truth sweep ', in_sweep, 'truth relax ', in_relax
  print '(a, g0)', 'truth boundary ', in_boundary
contains
  subroutine boundary()
    double precision :: start
    start = omp_get_wtime()
    !$omp parallel num_threads(2) ! in the program's internal procedure
    call burn(1)
    !$omp end parallel
    in_boundary = in_boundary + omp_get_wtime() - start
  end subroutine
end program
