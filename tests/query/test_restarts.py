"""Steps that a restart repeats are never counted twice unasked."""
import numpy as np
import pandas as pd
import pytest
from harness import SOURCE, datafs, frame, refused, sh, snippets, write


def restarted(rng, steps=60):
    """All that a job logs which is restarted a few times, and the rows that stand."""
    logged, standing, step = [], {}, 0
    while step < steps:
        standing = {earlier: x for earlier, x in standing.items() if earlier < step}
        for step in range(step, min(step + rng.integers(15, 30), steps)):
            standing[step] = rng.normal()
            logged.append((step, standing[step]))
        step = step - rng.integers(0, 6) if step + 1 < steps else steps
    return pd.DataFrame(logged, columns=["step", "x"]), pd.Series(standing)


@pytest.mark.parametrize("seed", range(12))
def test_they_are_refused_until_the_later_rows_count(seed):
    logged, standing = restarted(np.random.default_rng(seed))
    name = ["step", "Time", "tick"][seed % 3]
    index = ["--index", name] if name == "tick" else []
    logged.rename(columns={"step": name}).to_csv("a.csv", index=False)
    row = np.flatnonzero(logged["step"].diff() <= 0)[0] + 1
    for query in ["stats"], ["stats", "--by", name], ["stats", "--columns", "x"], ["corr"], [
            "cat", "--per-run", "m=mean(x)"], ["plot", "-x", name]:
        message = refused(query[0], "a.csv", *query[1:], *index)
        assert f"in row {row} " in message and "--restarts later" in message
    assert len(frame("cat", "a.csv", *index)) == len(logged)
    assert frame("stats", "a.csv", "--columns", "x", "--restarts", "keep", *index)["count"][0] == len(logged)
    found = frame("cat", "a.csv", "--restarts", "later", "--calc", "c=cumsum(x)", *index,
                  warns=f"{len(logged) - len(standing)} rows are left out")
    np.testing.assert_allclose(found, np.transpose([standing.index, standing, standing.cumsum()]), atol=1e-12)


@pytest.mark.parametrize("text", [
    "T,step,x\n" + "".join(f"{t},{s},{s * t}\n" for t in (1, 2) for s in range(9)),
    "seed,step,x\n" + "".join(f"{t},{s + t},{s}\n" for t in (1, 2) for s in range(9)),
    "epoch,step,x\n" + "".join(f"{t},{s},{s}\n" for t in (1, 2) for s in range(9)),
    "step,particle,x\n" + "".join(f"{s},{p},{s}\n" for s in range(9) for p in (1, 2)),
    "step,lr,x,val\n" + "".join(f"{s},1,{s},\n" for s in range(9)) + "8,1,,5\n",
    "step,split,x\n" + "".join(f"{s},train,{s}\n" for s in range(9)) + "8,test,5\n",
    "lr,epoch,x\n1,12,5\n2,30,6\n3,41,7\n4,50,8\n5,35,9\n",
    "time,x\n" + "".join(f"{s * 7 % 11},{s}\n" for s in range(30))])
def test_other_tables_are_no_restarts(text):
    write("a.csv", text)
    for more in [], ["--restarts", "later"]:
        assert frame("stats", "a.csv", *more, "--stat", "count")["count"][0] == text.count("\n") - 1


def test_parts_are_one_run():
    for run, scale in ("a", 1), ("b", 10):
        for part, steps in ("md", range(0, 50)), ("md.2", range(40, 90)), ("md.10", range(89, 100)):
            wrong = {"md": 40, "md.2": 89}.get(part, 100)
            rows = "".join(f"{s},{s * scale if s < wrong else -1}\n" for s in steps)
            write(f"{run}/{part}.csv", "step,x\n" + rows)
    assert frame("cat", "a/*.csv", "--parts", warns="11 rows")["x"].tolist() == list(range(100))
    assert "--from-path" in refused("stats", "*/*.csv", "--parts")
    asked = ["*/*.csv", "--parts", "--from-path", "{run}/"]
    found = frame("stats", *asked, "--by", "run", "--burn-in", 10, "--stat", "mean,count", warns="each of 2 runs")
    assert found[["x/mean", "x/count"]].to_numpy().tolist() == [[54.5, 90], [545, 90]]
    assert frame("cat", *asked, "--per-run", "top=max(x)", warns="22 rows")["top"].tolist() == [99, 990]
    assert frame("tail", *asked, "-n", 1, warns="")["x"].tolist() == [990]
    datafs("plot", *asked, "--mean", "-o", "drawn.csv", warns="22 rows")
    assert pd.read_csv("drawn.csv")["mean"].tolist() == [5.5 * step for step in range(100)]


def test_the_manual_s_example():
    assert sh(snippets(SOURCE / "docs/roles.md", "sh")[-1]).count("loss\t") == 2
