! Waits on a flag, and for the unit that another thread is writing to. Prints how long each took.
module outside_waits
  use omp_lib
  implicit none
  integer :: flags(16, 0:1) = 0
contains
  integer function culprit()
    double precision :: start
    start = omp_get_wtime()
    !$omp atomic write
    flags(1, 0) = 1
    do while (omp_get_wtime() < start + 0.15d0)
    end do
    culprit = 1
  end function

  subroutine await(thread)
    integer :: thread, seen
    seen = 0
    do while (seen == 0)
      !$omp atomic read
      seen = flags(1, thread)
    end do
  end subroutine

  subroutine flushed_flag(seconds)
    double precision :: seconds
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) then
      flags(1, 1) = culprit()
      !$omp flush
    else
      seconds = omp_get_wtime()
      do while (flags(1, omp_get_thread_num()) == 0)
        !$omp flush
      end do
      seconds = omp_get_wtime() - seconds
    end if
    !$omp end parallel
  end subroutine

  subroutine shared_unit(seconds)
    double precision :: seconds
    flags = 0
    open (10, file='/dev/null')
    !$omp parallel num_threads(2)
    if (omp_get_thread_num() == 0) then
      write (10, *) culprit()
    else
      seconds = omp_get_wtime()
      call await(0)
      write (10, *) 2
      seconds = omp_get_wtime() - seconds
    end if
    !$omp end parallel
  end subroutine

  subroutine atomic_read(seconds)
    double precision :: seconds
    integer :: done
    flags = 0
    !$omp parallel num_threads(2) private(done)
    if (omp_get_thread_num() == 0) then
      done = culprit()
      !$omp atomic write
      flags(1, 1) = done
    else
      seconds = omp_get_wtime()
      call await(1)
      seconds = omp_get_wtime() - seconds
    end if
    !$omp end parallel
  end subroutine
end module

program main
  use outside_waits
  double precision :: seconds(3)
  call flushed_flag(seconds(1))
  call shared_unit(seconds(2))
  call atomic_read(seconds(3))
  print '(a, f11.9)', 'truth flushed_flag ', seconds(1), 'truth shared_unit ', seconds(2), &
    'truth atomic_read ', seconds(3)
end program
