"""For mypy, which also reports a comment below that silences nothing."""
import pathlib

import datafs

datafs.table("a.csv", columns=["a", "b"], with_="params", burn_in="auto", join=pathlib.Path("b.csv"), header=False)
datafs.stats("a.csv", by="T", stat="mean,sem", per_run={"best": "max(acc)"}, where=["a > 1", "b < 2"])
datafs.plot("a.csv", kind="line", hline=[1, "2:limit"], x_range=(None, 5), fit=False, smooth=0.9, width=400)
datafs.load("a.csv", separator=";", map=True)

datafs.table("a.csv", colums="a")  # type: ignore[call-arg]
datafs.table("a.csv", by="T")  # type: ignore[call-arg]
datafs.stats("a.csv", burn_in=0.5)  # type: ignore[arg-type]
datafs.plot("a.csv", kind="pie")  # type: ignore[arg-type]
datafs.follow("a.csv", flatten="yes")  # type: ignore[arg-type]
