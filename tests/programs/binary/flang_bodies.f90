! As bodies.f90, for flang, which keeps no name for the main program.
module solver
  real(8) :: field(10, 0:4)
contains
  subroutine relax()
    call sweep()
    !$omp parallel ! /* parallel in solver::relax */
    !$omp single
    !$omp task ! /* task in solver::relax */
    field(1, 1) = cos(field(2, 2))
    !$omp end task
    !$omp end single
    !$omp end parallel
  contains
    subroutine sweep()
      !$omp parallel do ! /* parallel in solver::relax::sweep */
      do i = 1, 10
        field(i, 2) = sin(field(i, 3))
      end do
    end subroutine
  end subroutine
end module

program heat
  use solver
  call relax()
  call boundary()
  !$omp parallel ! /* parallel in MAIN */
  field(1, 1) = tan(field(1, 2))
  !$omp end parallel
  print *, field
contains
  subroutine boundary()
    !$omp parallel ! /* parallel in MAIN::boundary */
    field(1, 0) = exp(field(1, 1))
    !$omp end parallel
  end subroutine
end program
