"""Random runs and queries give pandas' numbers, whatever things are called, however the rows fall into files and
batches, and on any number of threads."""
import io
import os

import numpy as np
import pandas as pd
import pytest
from harness import attempt, read

NAMES = ["mode", "count", "energy", "lipid", "update", "data", "value", "mean", "T", "x", "data_path", "a_seed",
         "n_step"]
REDUCERS = {"mean": "mean", "sd": "std", "sem": "sem", "count": "count", "sum": "sum", "min": "min", "max": "max",
            "first": "first", "last": "last", "median": "median", "p90": lambda x: x.quantile(0.9),
            "var_pop": lambda x: x.var(ddof=0), "sum_sq": lambda x: (x.astype(float) ** 2).sum()}
CONDITIONS = {"{y} > 0.3": lambda t: t.y > 0.3, "{n} % 3 != 1 and {y} < 2": lambda t: (t.n % 3 != 1) & (t.y < 2),
              "{tag} == 'b' or {tick} >= 20": lambda t: (t.tag == "b") | (t.tick >= 20)}


def random_runs(random, long):
    runs = []
    for number in range(random.integers(2, 4 if long else 9)):
        rows = int(random.integers(60_000, 150_000) if long else random.integers(35, 200))
        y = random.normal(size=rows) + random.choice([0, 0, 1e3])
        y[random.random(rows) < random.choice([0, 0.1])] = np.nan
        runs.append(pd.DataFrame({
            "who": number, "rate": random.choice([0.1, 0.25, 3]), "tick": np.arange(rows) * random.choice([1, 1, 2]),
            "y": y, "n": random.integers(-50, 50, rows), "tag": random.choice(["a", "b", "c"], rows)}))
    return runs


class Layout:
    """The runs under random names, in files of random kinds."""

    def __init__(self, runs, random, folder):
        os.mkdir(folder)
        self.names = dict(zip(runs[0].columns, random.permutation(NAMES)))
        cuts = [0, *np.flatnonzero(random.random(len(runs) - 1) < random.choice([0, 0.5, 1])) + 1, len(runs)]
        self.paths = []
        for begin, end in zip(cuts, cuts[1:]):
            table = pd.concat(runs[begin:end]).rename(columns=self.names)
            os.mkdir(f"{folder}/{begin}")
            path = f"{folder}/{begin}/{random.choice(list(self.names.values()))}"
            if len(table) < 5000 and random.random() < 0.5:
                self.paths.append(path + ".csv")
                table.to_csv(self.paths[-1], index=False)
            else:
                self.paths.append(path + ".npz")
                np.savez(self.paths[-1], **{name: np.array(column.tolist()) for name, column in table.items()})

    def ask(self, command, *words, threads=2):
        words = [*map(str, words), "--runs", "{who}", "--index", "{tick}"]
        result = attempt(command, *self.paths, *[word.format(**self.names) for word in words],
                         env=os.environ | {"DATAFS_THREADS": str(threads)})
        assert result.returncode == 0, result.stderr
        return result.stdout, result.stderr

    def frame(self, *words):
        printed = self.ask(*words, threads=3)
        assert printed == self.ask(*words, threads=1)
        table = pd.read_csv(io.BytesIO(printed[0]), sep="\t", float_precision="round_trip")
        old = {new: old for old, new in self.names.items()}
        return table.drop(columns="source", errors="ignore").rename(
            columns=lambda name: "/".join([old.get(name.split("/")[0], name.split("/")[0]), *name.split("/")[1:]]))


@pytest.fixture(params=range(16))
def case(request):
    random = np.random.default_rng(request.param)
    runs = random_runs(random, long=request.param % 8 == 0)
    return random, pd.concat(runs, ignore_index=True), [Layout(runs, random, folder) for folder in "ab"]


def random_rows(random, rows, may_burn_in):
    """Options that pick and add to the rows, and what they leave."""
    words = ["--calc", "z={y}*{rate}+{n}//7"]
    rows = rows.assign(z=rows.y * rows.rate + rows.n // 7)
    if random.random() < 0.3:
        words += ["--calc", "z=z+diff({n})"]
        rows["z"] += rows.groupby("who").n.diff()
    if may_burn_in and random.random() < 0.4:
        words += ["--burn-in", 12]
        rows = rows[rows.groupby("who").cumcount() >= 12]
    if random.random() < 0.6:
        condition = random.choice(list(CONDITIONS))
        words += ["--where", condition]
        rows = rows[CONDITIONS[condition](rows)]
    return words, rows


def in_braces(names):
    return ",".join(f"{{{name}}}" for name in names)


def assert_equal_numbers(found, expected):
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected.reset_index(drop=True), check_dtype=False,
                                  rtol=1e-9, atol=1e-9)


def test_statistics_of_groups(case):
    random, rows, layouts = case
    words, rows = random_rows(random, rows, True)
    follows_runs = "--burn-in" in words or "z=z+diff({n})" in words
    choices = [["rate"], ["tick"], ["rate", "tick"], ["who"]] + ([] if follows_runs else [["tag", "n"], ["n"]])
    keys = choices[random.integers(len(choices))]
    usable = [name for name, theirs in REDUCERS.items() if isinstance(theirs, str) or len(rows) < 5000]
    reducers = list(random.choice(usable, 3, replace=False))
    groups = rows.groupby(keys)
    expected = pd.DataFrame({f"{column}/{name}": groups[column].agg(REDUCERS[name])
                             for column in ("z", "y") for name in reducers}).reset_index()
    for layout in layouts:
        assert_equal_numbers(layout.frame("stats", *words, "--by", in_braces(keys), "--sort", in_braces(keys),
                                          "--columns", "z,{y}", "--stat", ",".join(reducers)), expected)


def test_statistics_over_runs(case):
    random, rows, layouts = case
    words, rows = random_rows(random, rows, True)
    expected = rows.groupby(["rate", "who"]).z.mean().groupby("rate").agg(["mean", "sem", "count"])
    for layout in layouts:
        assert_equal_numbers(layout.frame("stats", *words, "--by", "{rate}", "--sort", "{rate}", "--over", "{who}",
                                          "--columns", "z", "--stat", "mean,sem,count"),
                             expected.add_prefix("z/").reset_index())


def test_rows(case):
    random, rows, layouts = case
    words, rows = random_rows(random, rows, False)
    keys = list(random.choice(["y", "n", "tag", "rate"], random.integers(3), replace=False))
    falling = random.random(len(keys)) < 0.5
    if keys:
        words.append("--sort=" + ",".join("-" * int(down) + f"{{{key}}}" for key, down in zip(keys, falling)))
        rows = rows.sort_values(keys, ascending=list(~falling), kind="stable")
    command, count = random.choice(["cat", "head", "tail"]), random.choice([1, 7, 300])
    if command != "cat":
        words += ["-n", count]
        rows = getattr(rows, command)(count)
    for layout in layouts:
        assert_equal_numbers(layout.frame(command, *words, "--columns", "{who},{tick},{tag},z"),
                             rows[["who", "tick", "tag", "z"]])


def test_correlations(case):
    random, rows, layouts = case
    words, rows = random_rows(random, rows, False)
    for layout in layouts:
        found = layout.frame("corr", *words, "--columns", "{y},z,{tick}")
        np.testing.assert_allclose(found.iloc[:, 1:], rows[["y", "z", "tick"]].corr(), atol=1e-9)


def interpolated_means(rows, ticks):
    runs = [np.interp(ticks, run.tick, run.z, np.nan, np.nan) for _, run in rows.dropna(subset="z").groupby("who")]
    runs = pd.DataFrame(runs).T
    return np.column_stack([ticks, runs.mean(axis=1), runs.sem(axis=1), runs.count(axis=1)])


def test_the_numbers_of_a_plot_are_those_of_stats_unless_it_says_that_it_interpolates(case):
    random, rows, layouts = case
    words, rows = random_rows(random, rows, True)
    words += ["--columns", "z"]
    for name in "drawn.csv", "drawn.svg":
        layouts[1].ask("plot", *words, "--by", "{rate}", "-o", name)
    drawn = pd.read_csv("drawn.csv")
    if "interpolated" in read("drawn.svg"):
        series = zip(rows.groupby("rate"), drawn.groupby("series", sort=False))
        expected = np.vstack([interpolated_means(own, points["x"]) for (_, own), (_, points) in series])
    else:
        stats = layouts[0].frame("stats", *words, "--by", "{rate},{tick}", "--sort", "{rate},{tick}")
        expected = stats.dropna(subset="z/mean")[["tick", "z/mean", "z/sem", "z/count"]]
    np.testing.assert_allclose(drawn[["x", "mean", "error", "count"]], expected, rtol=1e-9, atol=1e-9)
