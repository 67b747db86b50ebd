"""Runs that numpy writes."""
import numpy as np
from harness import write

#: The NaN of a stat that has failed. Any other is a gap.
FAILED = np.array(0x7FF8000020000000, np.uint64).view(np.float64)[()]


def save_run(path, **members):
    """Two underscores in a name are a slash."""
    with write(path, "").open("wb") as file:
        np.savez(file, **{name.replace("__", "/"): value for name, value in members.items()})
