! Lets a Fortran program tell hotloop what to measure; hotloop.h describes the four calls.
!
! Compile this file with the program, since every compiler has its own format for modules, and `use hotloop`.
! There is nothing to link, and without hotloop the calls do nothing.
module hotloop
  use, intrinsic :: iso_c_binding, only: c_char, c_int, c_size_t
  implicit none
  private
  public :: hotloop_pause, hotloop_resume, hotloop_region_begin, hotloop_region_end

  integer(c_int), parameter :: request_pause = int(z'484c0001', c_int), request_resume = int(z'484c0002', c_int)
  integer(c_int), parameter :: request_begin = int(z'484c0003', c_int), request_end = int(z'484c0004', c_int)

  interface
    ! A subroutine, since a compiler may drop the call of a function whose result is not used.
    subroutine request(number, text, length) bind(c, name='confstr')
      import :: c_char, c_int, c_size_t
      integer(c_int), value :: number
      character(kind=c_char), intent(in) :: text(*)
      integer(c_size_t), value :: length
    end subroutine
  end interface

contains

  subroutine hotloop_pause()
    call request(request_pause, ' ', 0_c_size_t)
  end subroutine

  subroutine hotloop_resume()
    call request(request_resume, ' ', 0_c_size_t)
  end subroutine

  subroutine hotloop_region_begin(name)
    character(len=*), intent(in) :: name
    call request(request_begin, name, len_trim(name, c_size_t))
  end subroutine

  subroutine hotloop_region_end()
    call request(request_end, ' ', 0_c_size_t)
  end subroutine
end module
