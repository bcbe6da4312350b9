! Divides by zero in the middle of a loop. Build with -ffpe-trap=zero.
program trapping
  implicit none
  real(8), external :: harmonic
  print *, harmonic(50d0 + command_argument_count())
end program

real(8) function harmonic(pole)
  implicit none
  real(8), intent(in) :: pole
  integer :: i
  harmonic = 0
  do i = 1, 100
    harmonic = harmonic + 1 / (pole - i)
  end do
end function
