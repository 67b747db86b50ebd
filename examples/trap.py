"""Four particles jiggle in a harmonic trap, as in trap.cpp.

    python3 trap.py FILE BLOCKS [FOLDER]
"""
import math
import sys

import numpy as np

import datafs


def main(file: str, blocks: str, folder: str = "") -> None:
    store = datafs.Store()
    with datafs.Autosave(store, file, if_exists="from_checkpoint") as autosave:
        pos, seed = np.zeros((4, 2)), 1
        if autosave.resumed:
            pos, seed = store["state/pos"].copy(), int(store["state/seed"])
        else:
            store["params/T"] = 2.0
        if folder:
            datafs.Mount(store, folder, writable=True)  # it lasts as long as the store
        log = datafs.Log(store.dir("log"), ["block", "step"])
        log.stat("E", unit="eV")  # the other stats are declared by their first values

        while log.counter("block") < int(blocks):
            kick = math.sqrt(2.28 * store["params/T"])
            for step in range(100):
                total = 0.0
                for i in np.ndindex(4, 2):
                    seed = seed * 48271 % 2147483647
                    pos[i] = 0.9 * pos[i] + kick * (seed / 2147483647 - 0.5)
                    total += pos[i] * pos[i]
                log.end("step", E=total / 2, pos=pos, side="left" if pos[0, 0] < 0 else "right",
                        escaped=step if abs(pos[0, 0]) > 2 else None)
            log.end("block")
            store["state"] = {"pos": pos, "seed": seed}
            autosave.checkpoint()


if __name__ == "__main__":
    main(*sys.argv[1:])
