! gcc moves the test that skips the inner loop in front of the outer one, whose own test has no line.
module grid
contains
  subroutine relax(u, v, n)
    integer :: n, i, j
    real(8) :: u(n,n), v(n,n)
    !$omp parallel do
    do j = 2, n-1
      do i = 2, n-1
        v(i,j) = 0.25d0*(u(i-1,j)+u(i+1,j)+u(i,j-1)+u(i,j+1))
      end do
    end do
  end subroutine
end module
program heat
  use grid
  real(8), allocatable :: u(:,:), v(:,:)
  allocate(u(500,500), v(500,500))
  call random_number(u); v = u
  do k = 1, 1200
    call relax(u, v, 500)
    u = sqrt(v)
  end do
  print *, sum(u)
end program
