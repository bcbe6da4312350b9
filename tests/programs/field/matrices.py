"""Two ranks multiply matrices with numpy, and print how much CPU time that took."""
import os
import time

import numpy
from mpi4py import MPI

rank = MPI.COMM_WORLD.rank
matrix = numpy.ones((600, 600))
product = matrix @ matrix
start = time.thread_time()
while time.thread_time() - start < 0.5:
    numpy.matmul(matrix, matrix, out=product)
os.write(1, f"multiplying.{rank}={time.thread_time() - start}\npid.{rank}={os.getpid()}\n".encode())
MPI.COMM_WORLD.Barrier()
