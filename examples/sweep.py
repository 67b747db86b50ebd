"""Which learning rate is best? Trains a small classifier with several rates and seeds, and compares them.

    python3 sweep.py [FOLDER]

Stop it at any time, and run it again: it goes on from each run's last checkpoint.
"""
import dataclasses
import os
import sys

import numpy as np
from numpy.typing import NDArray

import datafs

Floats = NDArray[np.float64]


@dataclasses.dataclass
class Config:
    lr: float
    seed: int
    steps: int = 600
    validate_every: int = 25
    patience: int = 6


def samples(count: int, *seed: int) -> tuple[Floats, Floats]:
    random = np.random.default_rng(seed)
    x = random.normal(size=(count, 20)) * np.linspace(0.2, 2, 20)
    return x, np.sign(x @ np.linspace(2, 0, 20) + random.normal(size=count))


def accuracy(w: Floats, x: Floats, y: Floats) -> float:
    return float(np.mean(np.sign(x @ w) == y))


def learn(w: Floats, config: Config, step: int) -> tuple[Floats, float]:
    x, y = samples(16, config.seed, 2, step)
    with np.errstate(all="ignore"):
        error = x @ w - y
        return w - config.lr * x.T @ error / len(y), float(np.mean(error ** 2))


def train(config: Config, path: str) -> None:
    with datafs.Run(path, params=config, if_exists="resume") as run:
        saved = run.store.get("checkpoint", {"w": np.zeros(20), "step": 0, "best": 0.0, "stale": 0})
        w, best, stale = saved["w"], saved["best"], saved["stale"]
        for step in range(saved["step"] + 1, config.steps + 1):
            if stale == config.patience:
                break
            w, loss = learn(w, config, step)
            run.log({"train/loss": loss}, step=step)
            if step % config.validate_every == 0:
                val, test = (accuracy(w, *samples(500, config.seed, part)) for part in (0, 1))
                run.log({"val": {"acc": val}, "test": {"acc": test}}, step=step)
                best, stale = (val, 0) if val > best else (best, stale + 1)
                run.store["checkpoint"] = {"w": w, "step": step, "best": best, "stale": stale}


def compare(folder: str) -> datafs.Table:
    return datafs.stats(f"{folder}/*.zip/log/step", with_="params", by="lr", stat="mean,err,count",
                        per_run={"test": "at_max(test/acc, val/acc)", "loss": "last(train/loss)"})


def main(folder: str = "runs") -> None:
    for lr in 0.001, 0.01, 0.1:
        for seed in range(4):
            path = f"{folder}/lr{lr}_seed{seed}.zip"
            if not os.path.exists(path) or datafs.status(path)["state"][0] != "finished":
                train(Config(lr, seed), path)
    print(compare(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
