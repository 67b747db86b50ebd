"""Correlated series with known properties."""
import numpy as np
import scipy.signal


def autoregressive(rho, rows, count=None, seed=0):
    """Of mean 0 and variance 1, in equilibrium from the first row. With `count`, that many columns."""
    noise = np.random.default_rng(seed).normal(size=(rows, count or 1))
    noise[1:] *= np.sqrt(1 - rho ** 2)
    x = scipy.signal.lfilter([1], [1, -rho], noise, axis=0)
    return x if count else x[:, 0]


def jackknife(units, statistic):
    left = np.array([statistic(np.concatenate(units[:i] + units[i + 1:])) for i in range(len(units))])
    return statistic(np.concatenate(units)), left.std() * np.sqrt(len(units) - 1)
