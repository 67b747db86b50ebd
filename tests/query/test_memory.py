"""Queries hold only what their result needs. The columns here are several times the memory that they may use."""
import io
import os

import numpy as np
import pandas as pd
import pytest
from harness import BUILD, capped, sh

pytestmark = pytest.mark.unsanitized
ROWS = 6_000_000


@pytest.fixture(scope="module")
def long_runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("long")
    random = np.random.default_rng(1)
    rows = pd.DataFrame({"k": np.arange(ROWS), "g": random.integers(7, size=ROWS), "x": random.normal(size=ROWS)})
    np.savez(folder / "in.npz", **rows)
    sh(f"{BUILD}/bin/datafs cp {folder}/in.npz {folder}/a.zip")
    os.link(folder / "a.zip", folder / "b.zip")
    return f"{folder}/a.zip {folder}/b.zip", pd.concat([rows, rows], ignore_index=True)


def within_the_limit(command):
    printed = sh(capped(80, f"DATAFS_THREADS=2 datafs {command}"))
    return pd.read_csv(io.StringIO(printed), sep="\t", float_precision="round_trip")


@pytest.mark.parametrize("command, column, expected", [
    ("head -n 3 --where 'x > 4'", "k", lambda t: t.k[t.x > 4][:3]),
    ("tail -n 3 --where 'x > 4'", "k", lambda t: t.k[t.x > 4][-3:]),
    ("head -n 4 --sort x", "x", lambda t: t.x.nsmallest(4)),
    ("cat --calc 'y=x-mean(x)' --where 'y > 4.5'", "k", lambda t: t.k[t.x - t.x.mean() > 4.5]),
    ("stats --columns x", "median", lambda t: [t.x.median()]),
    ("stats --columns x --burn-in 1000000", "mean", lambda t: [t.x[t.k >= 1000000].mean()]),
    ("stats --columns x --burn-in auto", "max", lambda t: [t.x.max()]),
    ("stats --by g --columns x --stat p99,sd", "x/p99", lambda t: t.groupby("g", sort=False).x.quantile(0.99)),
    ("stats --by source --columns x --stat skew,last", "x/last", lambda t: [t.x.iloc[-1]] * 2),
    ("stats --by g --over source --columns x", "x/mean", lambda t: t.groupby("g", sort=False).x.mean()),
    ("stats --by g --runs source,g --burn-in 10 --columns x --sort g", "x/count",
     lambda t: t.groupby("g").x.count() - 20),
    ("stats --derive 'v=var(x)'", "v", lambda t: [t.x.var()]),
    ("stats --by g --over source --derive 'v=var(x)'", "v", lambda t: t.groupby("g", sort=False).x.var()),
    ("tail -n 2 --calc 'y=diff(x)+cumsum(g)+rolling_mean(k,3)'", "y",
     lambda t: (t.x.diff() + t.g[:ROWS].sum() - t.g[::-1].shift(fill_value=0).cumsum()[::-1] + t.k - 1)[-2:]),
    ("corr --columns g,x", "x", lambda t: t[["g", "x"]].corr().x),
    ("corr --method spearman --columns k,g", "k", lambda t: t[["k", "g"]].corr("spearman").k),
    ("stats --columns g --stat mode,skew", "mode", lambda t: t.g.mode()),
    ("rank --max x --top 3", "x", lambda t: t.x.nlargest(3))])
def test_a_small_result_needs_little_memory(long_runs, command, column, expected):
    paths, rows = long_runs
    np.testing.assert_allclose(within_the_limit(f"{command} {paths}")[column], expected(rows), rtol=1e-9)


def test_a_full_sort_spills(long_runs):
    paths, rows = long_runs
    sh(capped(80, f"DATAFS_THREADS=2 datafs cat {paths} --where 'k < 1500000' --sort g,-x -o sorted.zip"))
    expected = rows[rows.k < 1500000].sort_values(["g", "x"], ascending=[True, False], kind="stable")
    with np.load("sorted.zip") as found:
        assert (found["k"] == expected.k).all() and (found["x"] == expected.x).all()
        assert (np.char.endswith(found["source"], "b.zip") == (expected.index >= ROWS)).all()


def test_a_scratch_folder_that_is_not_there_is_named(long_runs):
    command = f"TMPDIR=nowhere datafs cat {long_runs[0]} --where 'x > 0' 2>&1 >/dev/null"
    assert "scratch file 'nowhere/" in sh(capped(80, command) + " || true")


def test_head_reads_only_the_start(long_runs):
    printed = sh(f"datafs head -n 1 {long_runs[0]} >/dev/null; grep rchar /proc/$$/io")
    assert int(printed.split()[1]) < 3 << 20
