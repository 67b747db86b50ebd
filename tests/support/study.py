"""A small study: two folders of runs, each with a train and a test curve."""
import numpy as np
import pandas as pd
from harness import write


def write_study(top="runs"):
    """Returns all its rows."""
    rng = np.random.default_rng(3)
    parts = []
    for folder, speed in ("fast", 0.5), ("slow", 0.1):
        for number, (lr, seed) in enumerate([(0.1, 1), (0.1, 2), (0.1, 3), (0.2, 1), (0.2, 2), (0.2, 3)], 1):
            arrays = {"params/width": 64, "params/seed": seed, "params/lr": lr}
            for phase, floor in ("train", 0), ("test", 1):
                epoch = np.arange(20)
                log = {"epoch": epoch, "loss": floor + np.exp(-speed * lr * 10 * epoch) + rng.random(20) / 10,
                       "hits": epoch * 40 + seed}
                arrays.update({f"log/{phase}/{name}": values for name, values in log.items()})
                parts.append(pd.DataFrame(log).assign(folder=folder, run=number, lr=lr, seed=seed, phase=phase))
            with write(f"{top}/{folder}/{number}.zip", "").open("wb") as file:
                np.savez(file, **arrays)
    return pd.concat(parts, ignore_index=True)
