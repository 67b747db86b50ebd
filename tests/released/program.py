"""The package as the manual shows it. Frozen."""
import numpy as np

import datafs

store = datafs.Store()
with datafs.Autosave(store, "python.zip", if_exists="replace") as autosave:
    store["params"] = {"T": 1.5}
    with datafs.Log(store.dir("log"), ["block", "sweep"]) as log:
        for sweep in range(3):
            log.end("sweep", E=0.5 * sweep, pos=np.full(2, sweep), flips=sweep or None)
    autosave.checkpoint()
run = datafs.load("python.zip")
print(run["log/sweep/flips"].tolist(), run.glob("log/block/E/s*"), datafs.status("python.zip")["state"].tolist())
print(datafs.table("python.zip/log/sweep", with_="params", where="sweep > 0").to_pandas().to_csv(), end="")
means = datafs.stats("runs/*.zip/log/sweep", with_="params", by="T", over="source", columns="E", stat="mean,sem")
print(means["E/mean"].tolist(), means["E/sem"].tolist())
print([rows["E/mean"].tolist() for rows in datafs.follow("python.zip/log/block")])
