"""DuckDB and polars on the runs of questions.cpp, as a Parquet file for each run with its parameters as columns."""
import glob
import os
import resource

FILES = "parquet/*.parquet"


def convert():
    import numpy as np
    import pyarrow
    import pyarrow.parquet
    most_open = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_open, most_open))
    if os.path.isdir("parquet"):
        return
    os.mkdir("parquet")
    for number, path in enumerate(glob.glob("runs/*.zip")):
        with np.load(path) as run:
            columns = {name: run[f"log/step/{name}"] for name in ("step", "loss", "acc")}
            columns |= {name: np.full(len(columns["step"]), run[f"params/{name}"]) for name in ("lr", "seed")}
        pyarrow.parquet.write_table(pyarrow.table(columns), f"parquet/{number}.parquet")


def in_duckdb(query, check):
    def peer():
        import duckdb
        import pyarrow.compute
        convert()
        database = duckdb.connect()
        if len(glob.glob(FILES)) + 100 > resource.getrlimit(resource.RLIMIT_NOFILE)[0]:
            database.execute("set late_materialization_max_rows = 0")  # which keeps every file open
        return (lambda: database.execute(query).fetch_arrow_table(),
                lambda table: check(lambda name: pyarrow.compute.sum(table[name]).as_py(), table))
    return peer


def in_polars(query, check):
    def peer():
        import polars as pl
        convert()
        return (lambda: query(pl, pl.scan_parquet(FILES)).collect(engine="streaming"),
                lambda table: check(lambda name: table[name].sum(), table))
    return peer


def of_curves(total, _):
    return total("mean") + total("sem")


def count_of_rates(_, table):
    return len(table["lr"].unique())


def total_of(name):
    return lambda total, _: total(name)


CURVES = f"select lr, step, avg(loss) as mean, stddev_samp(loss) / sqrt(count(loss)) as sem from '{FILES}' group by all"


def curves(pl, rows):
    loss = pl.col("loss")
    return rows.group_by("lr", "step").agg(mean=loss.mean(), sem=loss.std() / loss.count().sqrt())


duckdb_curves = in_duckdb(CURVES, of_curves)
polars_curves = in_polars(curves, of_curves)
# They draw nothing, so theirs is the time of the numbers alone.
duckdb_picture = in_duckdb(CURVES, count_of_rates)
polars_picture = in_polars(curves, count_of_rates)
duckdb_least = in_duckdb(f"select * from '{FILES}' order by loss limit 10", total_of("acc"))
polars_least = in_polars(lambda pl, rows: rows.sort("loss").head(10), total_of("acc"))
duckdb_median_by_rate = in_duckdb(f"select lr, median(loss) as loss from '{FILES}' group by lr", total_of("loss"))
polars_median_by_rate = in_polars(lambda pl, rows: rows.group_by("lr").agg(pl.col("loss").median()), total_of("loss"))
duckdb_calculated = in_duckdb(f"select lr, avg((loss - acc) * (loss - acc) * lr) as gap from '{FILES}' group by lr",
                              total_of("gap"))
polars_calculated = in_polars(
    lambda pl, rows: rows.group_by("lr").agg(gap=((pl.col("loss") - pl.col("acc")) ** 2 * pl.col("lr")).mean()),
    total_of("gap"))
duckdb_filtered = in_duckdb(
    f"copy (select * from read_parquet('{FILES}', filename = true) where acc > 2) to 'peer.tsv' (delimiter '\t')",
    total_of("Count"))


def polars_filtered():
    import polars as pl
    convert()

    def lines(_):
        with open("peer.tsv", "rb") as file:
            return sum(1 for _ in file) - 1
    return lambda: pl.scan_parquet(FILES, include_file_paths="source").filter(pl.col("acc") > 2).sink_csv(
        "peer.tsv", separator="\t"), lines


def scipy_comparison():
    import numpy as np
    import pandas as pd
    from scipy import stats

    def row_of(path):
        with np.load(path) as run:
            return float(run["params/lr"]), run["log/step/acc"].max()

    def work():
        groups = pd.DataFrame(map(row_of, glob.glob("runs/*.zip")), columns=["lr", "best"]).groupby("lr")["best"]
        means = groups.mean()
        base = groups.get_group(means.idxmax())
        p = np.sort([stats.ttest_ind(own, base, equal_var=False).pvalue for lr, own in groups if lr != means.idxmax()])
        return means - means.max(), np.minimum(np.maximum.accumulate(p * np.arange(len(p), 0, -1)), 1)
    return work, lambda columns: sum(column.sum() for column in columns)


def numpy_grid():
    import numpy as np
    grid = np.arange(100, 190001, 10)

    def on_grid(path):
        with np.load(path) as run:
            return np.interp(grid, run["log/step/step"], run["log/step/loss"])

    def curve():
        runs = np.array([on_grid(path) for path in glob.glob("runs/*.zip")])
        return runs.mean(axis=0), runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
    return curve, lambda found: float(np.sum(found))
