! A cluster of stars. Its motion is chaotic, so that one wrong bit anywhere shows in what is printed.
program orbits
  implicit none
  integer, parameter :: dp = kind(1.0d0), stars = 48, steps = 2000
  real(dp), parameter :: dt = 0.01_dp, softening = 0.01_dp
  real(dp) :: place(3, stars), speed(3, stars), turn(3, 3)
  complex(dp) :: echo = (0, 0)
  integer :: i, step

  place = reshape([(sin(real(i, dp)**2), i = 1, 3 * stars)], shape(place))
  speed = 0
  turn = reshape([cos(dt), sin(dt), 0.0_dp, -sin(dt), cos(dt), 0.0_dp, 0.0_dp, 0.0_dp, 1.0_dp], shape(turn))
  do step = 1, steps
    do i = 1, stars
      speed(:, i) = speed(:, i) + dt * pull(i)
    end do
    place = matmul(turn, place + dt * speed)
    echo = echo + exp(cmplx(0, norm2(place(:, 1)), dp)) / step
  end do
  print '(3es25.16)', place, echo

contains

  function pull(star)
    integer, intent(in) :: star
    real(dp) :: pull(3), apart(3)
    integer :: other

    pull = 0
    do other = 1, stars
      apart = place(:, other) - place(:, star)
      pull = pull + apart / (stars * (sum(apart**2) + softening)**1.5_dp)
    end do
  end function

end program
