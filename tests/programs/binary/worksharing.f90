! As worksharing.c. gfortran merges the barriers of loops in the branches of an IF.
subroutine advect(sweep, rows, columns, volume, flux)
  implicit none
  integer :: sweep, rows, columns, j, k
  double precision :: volume(rows, columns), flux(rows + 1, columns + 1)
  !$omp parallel
  if (sweep == 1) then
    !$OMP DO ! /* loop static */
    do k = 1, columns
      do j = 1, rows
        volume(j, k) = flux(j + 1, k) - flux(j, k)
      end do
    end do
    !$OMP END DO
  else if (sweep == 2) then
    !$omp do private(j) & ! /* loop static */
    !$omp& private(k)
    do k = 1, columns
      do j = 1, rows
        volume(j, k) = flux(j, k + 1) - flux(j, k)
      end do
    end do
  else
    !$omp do schedule(guided) ! /* loop guided,1 */
    do k = 1, columns
      volume(1, k) = sqrt(flux(1, k))
    end do
  end if
  !$omp single ! /* single */
  flux(1, 1) = 0
  !$omp end single
  !$omp do schedule(static, 8) ! /* loop static,8 */
  do k = 1, columns
    do j = 1, rows
      flux(j, k) = flux(j, k) + volume(j, k)
    end do
  end do
  !$omp end parallel
end subroutine
