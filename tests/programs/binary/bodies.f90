! As bodies.c, for Fortran's names.
module solver
  real(8) :: field(10, 0:4)
contains
  subroutine relax(values, n)
    real(8) :: values(n)
    call sweep()
  contains
    subroutine sweep()
      !$omp parallel do ! /* parallel in solver::relax::sweep */
      do i = 1, n
        values(i) = values(i) * 2
      end do
    end subroutine
  end subroutine
end module

subroutine shift(values)
  real(8) :: values(100)
  !$omp parallel do ! /* parallel in shift */
  do i = 1, 100
    values(i) = values(i) + 1
  end do
end subroutine

program heat
  use solver
  real(8) :: values(100)
  values = 1
  call relax(values, 100)
  call shift(values)
  !$omp parallel ! /* parallel in heat */
  field(1, 1) = values(1)
  !$omp end parallel
  print *, field
end program
