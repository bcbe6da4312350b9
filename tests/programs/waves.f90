! A little of what Fortran programs compute with: stencils, complex numbers, intrinsics, a matrix product, and
! all three precisions. Nothing depends on the time.
module physics
  implicit none
contains
  subroutine advance(old, now, courant)
    real(8), intent(inout) :: old(:,:)
    real(8), intent(in) :: now(:,:), courant
    integer :: i, j
    do j = 2, size(now, 2) - 1
      do i = 2, size(now, 1) - 1
        old(i,j) = 2*now(i,j) - old(i,j) + courant*(now(i-1,j) + now(i+1,j) + now(i,j-1) + now(i,j+1) - 4*now(i,j))
      end do
    end do
  end subroutine

  complex(8) function mode(signal, k)
    real(8), intent(in) :: signal(:)
    integer, intent(in) :: k
    integer :: i
    mode = 0
    do i = 1, size(signal)
      mode = mode + signal(i)*exp(cmplx(0, -8*atan(1d0)*k*i/size(signal), 8))
    end do
  end function

  real(4) function shaped(x, kind)
    real(4), intent(in) :: x
    integer, intent(in) :: kind
    select case (mod(kind, 6))
    case (0); shaped = tanh(x)
    case (1); shaped = sqrt(abs(x)) + 1
    case (2); shaped = (1 + x*x)**0.3
    case (3); shaped = log(2 + x*x)
    case (4); shaped = max(x, 0.1)/3
    case default; shaped = erf(x)
    end select
  end function

  real(10) function harmonic(n)
    integer, intent(in) :: n
    integer :: i
    harmonic = 0
    do i = 1, n
      harmonic = harmonic + 1/real(i, 10)
    end do
  end function
end module

program waves
  use physics
  implicit none
  integer, parameter :: n = 101
  real(8) :: u(n,n), v(n,n)
  integer :: i, j
  do concurrent (i = 1:n, j = 1:n)
    u(i,j) = exp(-((i - 40)**2 + (j - 55)**2)/90d0)
  end do
  v = u
  do i = 1, 50
    call advance(u, v, 0.2d0)
    call advance(v, u, 0.2d0)
  end do
  print '(es12.4)', norm2(matmul(u, v)), sum([(abs(mode(u(:,50), i)), i = 1, n)])
  print '(es12.4)', sum([(shaped(real(u(i,60)), i), i = 1, n)]), harmonic(1000)
end program
