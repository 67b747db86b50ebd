"""Every reducer and element type against numpy and scipy, and against published results."""
import math
import subprocess
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from harness import DATA, datafs, frame, needs_data, write

REAL = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float32", "float64"]

OF_ANY_NUMBER = {
    "count": len, "sum": np.sum, "prod": np.prod, "mean": np.mean,
    "min_abs": lambda x: abs(x).min(), "max_abs": lambda x: abs(x).max(),
    "var": lambda x: x.var(ddof=1), "sd": lambda x: x.std(ddof=1), "sem": lambda x: x.std(ddof=1) / len(x) ** 0.5,
    "var_pop": np.var, "sd_pop": np.std, "sem_pop": lambda x: x.std() / len(x) ** 0.5,
    "sum_sq": lambda x: (abs(x) ** 2).sum(), "l1": lambda x: np.linalg.norm(x, 1), "l2": np.linalg.norm,
    "first": lambda x: x[0], "last": lambda x: x[-1], "zero_ratio": lambda x: (x == 0).mean(),
}
OF_REALS = {
    "min": np.min, "max": np.max, "median": np.median,
    "q1": lambda x: np.quantile(x, 0.25), "q3": lambda x: np.quantile(x, 0.75),
    "mode": lambda x: scipy.stats.mode(x, keepdims=False).mode,
    "skew": scipy.stats.skew, "kurtosis": scipy.stats.kurtosis,
    **{f"p{p}": lambda x, p=p: np.percentile(x, p) for p in (0, 1, 37, 95, 99.9, 100)},
}


@pytest.mark.parametrize("dtype", REAL + ["complex64", "complex128"])
@pytest.mark.parametrize("rows", [37, 2500])
def test_every_reducer_on_every_type(dtype, rows):
    random = np.random.default_rng(rows)
    x = random.normal(1, 0.5 if rows > 100 else 4, (rows, 2))
    if "complex" in dtype:
        x = x + 0.1j * random.normal(size=x.shape)
    x = (x > 1 if dtype == "bool" else abs(x) if dtype[0] == "u" else x).astype(dtype)
    x[5, 0] = 0
    if x.dtype.kind in "fc":
        x[random.random(x.shape) < 0.1] = np.nan
    np.savez("x.npz", x=x, key=np.zeros(rows, int))
    oracles = {**OF_ANY_NUMBER, **(OF_REALS if dtype in REAL else {})}
    datafs("cp", "x.npz", "x.zip")
    header, row = datafs("stats", "x.zip", "--by", "key", "--stat", ",".join([*oracles, "nan_ratio"])).splitlines()
    ours = {name: complex(text.replace("true", "1").replace("false", "0"))
            for name, text in zip(header.split("\t"), row.split("\t"))}
    for cell in range(2):
        column = x[:, cell].astype(complex if "complex" in dtype else float)
        present = column[~np.isnan(column)]
        assert ours[f"x/nan_ratio[{cell}]"] == np.isnan(column).mean()
        for name, oracle in oracles.items():
            got = ours[f"x/{name}[{cell}]"]
            if name in ("min", "max", "first", "last", "mode") and x.dtype.kind in "fc":
                got = complex(np.array(got).astype("complex64" if dtype in ("float32", "complex64") else complex))
            with warnings.catch_warnings(action="ignore"):
                assert got == pytest.approx(oracle(present), rel=1e-11, abs=1e-14 * (name == "skew"), nan_ok=True), name


@needs_data
@pytest.mark.parametrize("name", "Lew Lottery Mavro Michelso NumAcc1 NumAcc2 NumAcc3 NumAcc4 PiDigits".split())
def test_nist(name):
    certified = pd.read_csv(DATA / "nist/certified.csv", index_col="name", float_precision="round_trip").loc[name]
    skip = int(certified.first_data_line) - 1
    path = DATA / f"nist/{name}.txt"
    ours = frame("stats", path, "--skip", skip, "--stat", "count,mean,sd").iloc[0]
    assert ours["count"] == certified.n
    assert abs(ours["mean"] - certified["mean"]) <= 1e-14 * abs(certified["mean"])
    numpys_error = abs(np.loadtxt(path, skiprows=skip).std(ddof=1) - certified.sd)
    assert abs(ours["sd"] - certified.sd) <= numpys_error + 4 * math.ulp(certified.sd)
    if certified.n > 3:  # enough numbers to tell them from the prose above
        assert frame("stats", path, warns="")["mean"][0] == ours["mean"]


@needs_data
def test_emer_trials_give_the_published_epochs():
    trials = DATA / "emer/RA25_Base_trl.csv"
    published = pd.read_csv(DATA / "emer/RA25_Base_epc.csv", sep="\t")
    assert len(published) == 82
    subprocess.run(["test_simulation", "replay", trials, "replayed.zip"], check=True)
    for ours in frame("stats", trials, "--by", "Run,Epoch", "--stat", "mean"), frame("cat", "replayed.zip/Epoch"):
        assert ours[["Run", "Epoch"]].values.tolist() == published[["|Run", "|Epoch"]].values.tolist()
        for name, theirs in ("AvgSSE", "#AvgSSE"), ("Err", "#PctErr"), ("CosDiff", "#CosDiff"):
            np.testing.assert_allclose(ours[f"{name}/mean"], published[theirs], rtol=0, atol=1e-4)


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_correlations_equal_pandas(method):
    random = np.random.default_rng(1)
    table = pd.DataFrame({"a": random.normal(size=200), "ties": random.integers(0, 5, 200), "flat": 1.0})
    table["b"] = (table.a + table.ties).mask(random.random(200) < 0.2)
    write("t.csv", table.assign(text="x").to_csv(index=False))
    ours = frame("corr", "t.csv", "--method", method).set_index("name").rename_axis(None)
    pd.testing.assert_frame_equal(ours, table.corr(method), rtol=1e-12)
