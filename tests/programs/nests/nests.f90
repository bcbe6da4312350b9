! Loop nests in Fortran, written out and in array syntax. The marks are those of nests.c.
module kernels
  implicit none
contains
  subroutine multiply(n, x, y, z)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n, n)
    real(8), intent(in) :: y(n, n), z(n, n)
    integer :: i, j, k

    do j = 1, n ! <columns
      do k = 1, n ! <terms
        do i = 1, n ! <rows
          x(i, j) = x(i, j) + y(i, k) * z(k, j) ! rows> terms> columns>
        end do
      end do
    end do
  end subroutine

  subroutine whole_arrays(n, x, y)
    integer, intent(in) :: n
    real(8), intent(inout) :: x(n), y(n)

    x = 0.5d0 * x + y ! <first first>
    y(2:n) = 0.5d0 * y(2:n) - 0.25d0 * x(1:n - 1) ! <second second>
  end subroutine

  subroutine assumed_shape(x, y)
    real(8), intent(inout) :: x(:)
    real(8), intent(in) :: y(:)
    integer :: i

    do i = 1, size(x) ! <strided
      x(i) = x(i) + 2 * y(i) ! strided>
    end do
  end subroutine

  subroutine plane(x, y)
    real(8), intent(inout) :: x(:, :)
    real(8), intent(in) :: y(:, :)

    x = x * y + 1 ! <plane_columns <plane_rows plane_rows> plane_columns>
  end subroutine

  subroutine norms(n, x, norm)
    integer, intent(in) :: n
    real(8), intent(in) :: x(n, n)
    real(8), intent(out) :: norm(n)
    integer :: j

    do j = 1, n ! <norms
      norm(j) = sum(x(:, j)**2) ! <squares squares>
      norm(j) = sqrt(norm(j)) ! norms>
    end do
  end subroutine

  subroutine halve(x, steps)
    real(8), intent(inout) :: x
    integer, intent(out) :: steps

    steps = 0
    do while (x > 1) ! <halve
      x = x / 3
      steps = steps + 1 ! halve>
    end do
  end subroutine
end module

program nests
  use kernels
  implicit none
  integer, parameter :: n = 200, rounds = 10
  real(8), save :: x(n, n) = 0, y(n, n) = 0, z(n, n) = 0, norm(n)
  real(8) :: seconds, start, now, spent(3) = 0
  character(32) :: argument
  integer :: turn, kernel, again
  character(*), parameter :: names(3) = [character(12) :: "multiply", "whole_arrays", "norms"]
  real(8), parameter :: shares(3) = [0.5d0, 0.3d0, 0.2d0]

  call get_command_argument(1, argument)
  read (argument, *) seconds
  do turn = 0, 3 * rounds - 1
    kernel = mod(turn, 3) + 1
    call cpu_time(start)
    now = start
    do while (now - start < shares(kernel) * seconds / rounds)
      if (kernel == 1) call multiply(n, x, y, z)
      do again = 1, 100
        if (kernel == 2) call whole_arrays(n * n, x, y)
        if (kernel == 3) call norms(n, x, norm)
      end do
      call cpu_time(now)
    end do
    spent(kernel) = spent(kernel) + now - start
  end do
  print "(a, '=', f8.6)", (trim(names(kernel)), spent(kernel), kernel = 1, 3)
end program
