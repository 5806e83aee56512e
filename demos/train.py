"""Moves weights towards their targets by gradient descent, with a Numba kernel."""

import argparse

import numpy as np
from numba import cuda


@cuda.jit
def descend(weights, targets, rate):
    i = cuda.grid(1)
    if i < weights.size:
        weights[i] -= rate * (weights[i] - targets[i])


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--epochs", type=int, default=3)

targets = cuda.to_device(np.ones(1000, np.float32))
weights = cuda.to_device(np.zeros(1000, np.float32))
for _ in range(parser.parse_args().epochs):
    descend[4, 256](weights, targets, np.float32(0.5))
print("The mean weight is", weights.copy_to_host().mean())
