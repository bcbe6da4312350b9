! flang gives the entry of a region no line.
subroutine relax(a, n)
  real(8) :: a(n)
  !$omp parallel do
  do i = 1, n
    a(i) = a(i) * 0.999d0 + 0.5d0
  end do
end subroutine
