! Each rank prints its pid.
program own_rank
    use mpi_f08
    implicit none
    integer :: rank, provided

    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    print '(a, i0, a, i0)', 'pid.', rank, '=', getpid()
    call MPI_Finalize()
end program
