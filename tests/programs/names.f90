! Spends its time in a module procedure and in an external one, whose symbols are decorated.
module ocean
  implicit none
contains
  subroutine advect
    real(8), volatile :: height = 0
    integer :: step
    do step = 1, 30000000
      height = height / 2 + 1
    end do
  end subroutine
end module

subroutine diffuse
  implicit none
  real(8), volatile :: height = 0
  integer :: step
  do step = 1, 30000000
    height = height / 4 + 1
  end do
end subroutine

program names
  use ocean
  implicit none
  call advect
  call diffuse
end program
