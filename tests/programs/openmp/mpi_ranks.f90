! Rank 0 waits for the others in MPI_Allreduce. Built with -cpp -DBINDING=mpi, or mpi_f08.
program ranks
  use BINDING
  implicit none
  integer :: provided, rank, step, error
  double precision :: mine = 1, total, start, waited = 0

  call MPI_Init_thread(MPI_THREAD_FUNNELED, provided, error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  do step = 1, 20
    !$omp parallel num_threads(2)
    !$omp barrier
    !$omp end parallel
    start = MPI_Wtime()
    do while (MPI_Wtime() < start + rank * 1d-2)
    end do
    start = MPI_Wtime()
    call MPI_Allreduce(mine, total, 1, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, error)
    waited = waited + MPI_Wtime() - start
  end do
  print '(a, g0)', 'truth allreduce ', waited
  call MPI_Finalize(error)
end program
