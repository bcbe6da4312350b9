! Named regions of known CPU time, and a pause.
program named_regions
  use, intrinsic :: iso_c_binding, only: c_int, c_long
  use hotloop
  implicit none
  character(len=20) :: padded = 'step'

  interface
    subroutine clock_gettime(clock, now) bind(c)
      import :: c_int, c_long
      integer(c_int), value :: clock
      integer(c_long), intent(out) :: now(2)
    end subroutine
  end interface

  call hotloop_region_begin(padded)
  call hotloop_region_begin('diverge')
  call compute(0.1d0)
  call hotloop_pause()
  call compute(0.1d0)
  call hotloop_resume()
  call hotloop_region_end()
  call hotloop_region_begin('team')
  !$omp parallel num_threads(2)
  call compute(0.15d0)
  !$omp end parallel
  call hotloop_region_end()
  call compute(0.1d0)
  call hotloop_region_end()

contains

  double precision function thread_seconds()
    integer(c_int), parameter :: clock_thread_cputime_id = 3
    integer(c_long) :: now(2)
    call clock_gettime(clock_thread_cputime_id, now)
    thread_seconds = now(1) + now(2) / 1d9
  end function

  subroutine compute(seconds)
    double precision, intent(in) :: seconds
    double precision :: last
    integer, volatile :: sink
    integer :: i
    last = thread_seconds() + seconds
    do while (thread_seconds() < last)
      do i = 1, 100000
        sink = i
      end do
    end do
  end subroutine
end program
