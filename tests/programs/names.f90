! Spends its time in a module procedure, whose symbol is decorated.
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

program names
  use ocean
  implicit none
  call advect
end program
