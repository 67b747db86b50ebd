"""A job that logs gaps, text and tensors, says so, and then logs a row for each line of its input."""
import sys

import numpy as np

ROWS = 6


def row(i):
    return dict(x=np.nan if i == 1 else i / 2, n=2**60 + i if i % 2 else None, ok=None if i == 3 else i > 2,
                word=None if i == 2 else "ö" * i, pos=np.arange(6, dtype="i2").reshape(2, 3) + i if i != 4 else None,
                z=complex(i, 1))


if __name__ == "__main__":
    import datafs
    store = datafs.Store({"params/T": 1.5})
    with datafs.Autosave(store, sys.argv[1]) as autosave:
        log = datafs.Log(store.dir("log"), ["block", "step"])
        log.stat("x", unit="m")
        log.stat("n", int)
        store.set_meta("log/step", "about", "steps")
        for i in range(ROWS):
            log.end("step", row(i))
        autosave.flush()
        print("flushed", flush=True)
        for line in sys.stdin:
            log.end("step", x=float(line))
            autosave.flush()
