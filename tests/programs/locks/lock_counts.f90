! Fortran's lock calls, a known number of times.
module tally
    use omp_lib
    integer(omp_lock_kind) :: simple
    integer(omp_nest_lock_kind) :: nested
    real(10) :: wide = 0
    integer :: total = 0
end module

program lock_counts
    use tally
    integer :: i

    call omp_init_lock(simple)
    call omp_init_nest_lock(nested)
    !$omp parallel do num_threads(2) schedule(dynamic)
    do i = 1, 50000
        call omp_set_lock(simple)
        if (omp_test_lock(simple)) error stop
        call omp_unset_lock(simple)
        call omp_set_nest_lock(nested)
        if (omp_test_nest_lock(nested) /= 2) error stop
        call omp_unset_nest_lock(nested)
        call omp_unset_nest_lock(nested)
        !$omp critical (summing)
        total = total + 1
        !$omp end critical (summing)
        !$omp atomic
        wide = wide + 1
    end do
    call omp_destroy_lock(simple)
    print '(i0)', total
end program
