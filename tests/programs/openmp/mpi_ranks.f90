! Rank 0 waits for the others in MPI_Allreduce. Built with -cpp -DBINDING=mpi, or mpi_f08.
program ranks
  use BINDING
  implicit none
  integer :: provided, rank, step, error
  integer(8) :: now, rate
  double precision :: arrival, last_arrival, start, in_call = 0, waited = 0

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 20
    !$omp parallel num_threads(2)
    !$omp barrier
    !$omp end parallel
    start = MPI_Wtime()
    do while (MPI_Wtime() < start + rank * 1d-2)
    end do
    ! Unlike MPI_Wtime, this clock is the same for all ranks.
    call system_clock(now, rate)
    arrival = dble(now) / dble(rate)
    start = MPI_Wtime()
    call MPI_Allreduce(arrival, last_arrival, 1, MPI_DOUBLE_PRECISION, MPI_MAX, MPI_COMM_WORLD, &
                       error)
    in_call = in_call + MPI_Wtime() - start
    waited = waited + last_arrival - arrival
  end do
  print '(a, g0)', 'truth allreduce ', in_call
  print '(a, i0, 1x, g0)', 'truth waited', rank, waited
  call MPI_Finalize(error)
end program
