# The hotloop program.
