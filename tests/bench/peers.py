"""The peers that are Python libraries.

`peers.py NAME` prepares that function's input, and then answers each line of stdin with one run: its seconds, its
check, and the size of its file if that is compared. A peer function returns the work to time, and what makes the
check of that work's result.
"""
import io
import itertools
import os
import sys
import time
import zipfile

import page_questions
import question_peers


def numbers(path):
    import numpy as np
    with zipfile.ZipFile(path) as archive:  # numpy.load searches a list for each name
        return {name[:-4]: np.load(io.BytesIO(archive.read(name))) for name in archive.namelist() if ".npy" in name}


def total(columns):
    return sum(float(column.sum()) for column in columns)


def sync(path):
    descriptor = os.open(path, os.O_RDONLY)
    os.fsync(descriptor)
    os.close(descriptor)


def summed(mean, sd, count):
    return mean + sd + sd / count ** 0.5


def numpy_summary():
    import numpy as np
    x = np.load("x.npy")
    return lambda: summed(x.mean(), x.std(ddof=1), len(x)), float


def polars_summary():
    import numpy as np
    import polars as pl
    frame = pl.DataFrame({"x": np.load("x.npy")})
    return lambda: summed(*frame.select(mean=pl.col("x").mean(), sd=pl.col("x").std(), n=pl.len()).row(0)), float


def duckdb_table():
    import duckdb
    import pyarrow
    database = duckdb.connect()
    database.register("given", pyarrow.table(numbers("groups.zip")))
    database.execute("create table t as select * from given")
    return database


def duckdb_medians():
    database = duckdb_table()

    def check(_):
        result = database.execute("select sum(key * (mean + median)) from 'peer.csv'").fetchone()[0]
        os.remove("peer.csv")
        return result
    query = "copy (select key, avg(x) as mean, median(x) as median from t group by key) to 'peer.csv'"
    return lambda: database.execute(query), check


def duckdb_groups():
    database = duckdb_table()
    query = "select key, avg(x), stddev_samp(x), count(x) from t group by key"
    return lambda: database.execute(query).fetchall(), lambda rows: sum(key * summed(*rest) for key, *rest in rows)


def pandas_groups():
    import pandas as pd
    frame = pd.DataFrame(numbers("groups.zip"))
    return (lambda: frame.groupby("key", sort=False).x.agg(["mean", "std", "count"]),
            lambda by: (by.index * summed(by["mean"], by["std"], by["count"])).to_numpy().sum())


def numpy_filter():
    def work():
        columns = numbers("input.zip")
        kept = columns["v7"] > 0
        return total(column[kept] for column in columns.values())
    return work, float


def arviz_mcse():
    import arviz
    import numpy as np
    x = np.load("x.npy")[None]
    return lambda: arviz.mcse(x, method="mean"), float


def scipy_fits():
    import numpy as np
    from scipy.optimize import curve_fit
    table = numbers("input.zip")
    xs, ys = (table[name].reshape(int(table["group"][-1]) + 1, -1) for name in "xy")

    def work():
        fits = [curve_fit(lambda x, a, t, c: a * np.exp(-x / t) + c, x, y) for x, y in zip(xs, ys)]
        return sum(found[1] + covariance[1, 1] ** 0.5 for found, covariance in fits)
    return work, float


def numpy_sweep():
    import numpy as np

    def work():
        by = {}
        for name in os.listdir("runs"):
            with np.load(f"runs/{name}") as run:
                e = run["log/sweep/E"][run["log/sweep/block"] >= 2]
                by.setdefault((float(run["params/T"]), int(run["params/L"])), []).append((len(e), e.sum(), e @ e))
        results = []
        for (t, side), runs in by.items():
            sums, n = np.array(runs), len(runs)
            means = sums[:, 1] / sums[:, 0]
            count, first, second = np.vstack([sums.sum(0), sums.sum(0) - sums]).T
            heat = side ** 2 * (second - first ** 2 / count) / (count - 1) / t ** 2
            results.append([means.mean(), means.std(ddof=1) / n ** 0.5, n, heat[0], heat[1:].std() * (n - 1) ** 0.5])
        return np.array(results)
    return work, lambda results: float(results[:, :-1].sum())


def writing(path, write, read, synced=True, sized=False):
    def work():
        write()
        if synced:
            sync(path)

    def check(_):
        result = total(read()), os.path.getsize(path) if sized else 0
        os.remove(path)
        return result
    return work, check


def savez(compressed=False):
    import numpy as np
    values = numbers("input.zip")
    save = np.savez_compressed if compressed else np.savez
    return writing("peer.npz", lambda: save("peer.npz", **values), lambda: numbers("peer.npz").values(),
                   sized=compressed)


def savez_compressed():
    return savez(True)


def h5py_save():
    import h5py
    values = numbers("input.zip")

    def write():
        with h5py.File("peer.h5", "w", libver="latest") as file:
            for name, value in values.items():
                file[name] = value

    def read():
        with h5py.File("peer.h5") as file:
            return [file[name][()] for name in file]
    return writing("peer.h5", write, read)


def numpy_open():
    import numpy as np

    def work():
        archive = np.load("input.zip")
        return archive, archive["v77777"]
    return work, lambda result: float(result[1])


def polars_write(synced=False):
    import polars as pl
    frame = pl.DataFrame(numbers("input.zip"))
    return writing("peer.csv", lambda: frame.write_csv("peer.csv"), lambda: pl.read_csv("peer.csv"), synced)


def polars_write_synced():
    return polars_write(True)


def pandas_write():
    import pandas as pd
    frame = pd.DataFrame(numbers("input.zip"))
    return writing("peer.csv", lambda: frame.to_csv("peer.csv", index=False),
                   lambda: pd.read_csv("peer.csv").to_numpy().T, synced=False)


def polars_read():
    import polars as pl
    return lambda: pl.read_csv("input.csv"), total


def pandas_read():
    import pandas as pd
    return lambda: pd.read_csv("input.csv"), lambda frame: total(frame.to_numpy().T)


ROWS = [{name: (row + column) * 0.37 for column, name in enumerate("abcdefgh")} for row in range(5000)]
MANY_ROWS = 50000


def datafs_rows():
    import datafs
    store = datafs.Store()
    datafs.Autosave(store, "rows.zip", if_exists="replace")
    log = datafs.Log(store, ["block", "step"])

    def work():
        for row in ROWS:
            log.end("step", **row)
    return work, lambda _: store["step/h"][-1]


def rows_of(convert):
    """`convert` takes a whole number and its column."""
    import datafs
    import numpy as np
    store = datafs.Store()
    log = datafs.Log(store, ["block", "step"])
    rows = [{name: convert(i, column) for column, name in enumerate("abcdefgh")} for i in range(MANY_ROWS)]

    def work():
        for row in rows:
            log.end("step", row)
    return work, lambda _: float(np.ravel(log.latest("step", "h"))[0])


def float_rows():
    return rows_of(lambda i, _: float(i))


def numpy_scalar_rows():
    import numpy as np
    return rows_of(lambda i, column: (np.float32 if column % 2 else np.int64)(i))


def array_rows():
    import numpy as np
    return rows_of(lambda i, _: np.full(3, float(i)))


def list_rows():
    return rows_of(lambda i, _: [float(i)] * 3)


def string_rows():
    return rows_of(lambda i, _: str(i))


def run_rows():
    import datafs
    run = datafs.Run("run.zip", if_exists="replace")
    steps = itertools.count()

    def work():
        for step in itertools.islice(steps, MANY_ROWS):
            x = 0.37 * step
            run.log({"a": x, "b": x, "c": x, "d": x, "e": x, "f": x, "g": x, "h": x}, step=step)
    return work, lambda _: run.step


def nested_rows():
    import datafs
    run = datafs.Run("nested.zip", if_exists="replace")
    steps = itertools.count()

    def work():
        for step in itertools.islice(steps, MANY_ROWS):
            x = 0.37 * step
            run.log({"train": {"a": x, "b": x, "c": x, "d": x}, "val": {"a": x, "b": x, "c": x, "d": x}}, step=step)
    return work, lambda _: run.step


def list_of_dicts():
    rows, steps = [], itertools.count()

    def work():
        for step in itertools.islice(steps, MANY_ROWS):
            x = 0.37 * step
            rows.append({"a": x, "b": x, "c": x, "d": x, "e": x, "f": x, "g": x, "h": x, "step": step})
    return work, lambda _: rows[-1]["step"]


def scalar_reads():
    import datafs
    store = datafs.Store({"params/T": 2.5})

    def work():
        for _ in range(MANY_ROWS):
            x = store["params/T"]
        return x
    return work, float


def scalar_sets():
    import datafs
    store = datafs.Store()

    def work():
        for _ in range(MANY_ROWS):
            store["params/T"] = 2.5
    return work, lambda _: store["params/T"]


def tensorboard_rows():
    from tensorboardX import SummaryWriter
    writer = SummaryWriter("events")

    def work():
        for step, row in enumerate(ROWS):
            for name, x in row.items():
                writer.add_scalar(name, x, step)

    def check(_):
        import glob
        import struct
        writer.close()  # the next scalar opens it again
        with open(max(glob.glob("events/*"), key=os.path.getmtime), "rb") as file:
            return struct.unpack("<f", file.read()[-8:-4])[0]  # a record ends in its float, and then a checksum
    return work, check


def appending_with_h5py(columns):
    """`columns` turns a row into what each dataset gets."""
    import h5py
    import numpy as np
    file = h5py.File(f"rows{len(columns(ROWS[0]))}.h5", "w")
    cells = [np.shape(x) for x in columns(ROWS[0])]
    datasets = [file.create_dataset(str(i), (0, *cell), "f8", maxshape=(None, *cell), chunks=(4096, *cell))
                for i, cell in enumerate(cells)]

    def work():
        for length, row in enumerate(ROWS, len(datasets[0]) + 1):
            for dataset, x in zip(datasets, columns(row)):
                dataset.resize(length, axis=0)
                dataset[length - 1] = x
    return work, lambda _: float(np.ravel(file[str(len(cells) - 1)][-1])[-1])


def h5py_columns():
    return appending_with_h5py(lambda row: row.values())


def h5py_rows():
    return appending_with_h5py(lambda row: [list(row.values())])


def frame_check(frame):
    return float((frame["E"] * frame["T"] + frame["sweep"]).sum()) + frame["source"].nunique() + frame.shape[1]


def datafs_frame():
    import datafs
    import pandas  # noqa: F401  (so that importing it is not timed)
    return lambda: datafs.table("runs/*.zip/log/sweep", with_="params").to_pandas(), frame_check


def numpy_frame():
    import glob
    import numpy as np
    import pandas as pd

    def work():
        paths, columns = glob.glob("runs/*.zip"), {name: [] for name in ("block", "sweep", "E", "M", "L", "T")}
        for path in paths:
            with np.load(path) as run:
                for name, parts in columns.items():
                    parts.append(run[f"params/{name}" if name in "LT" else f"log/sweep/{name}"])
        rows = [len(part) for part in columns["E"]]
        joined = {name: np.repeat(x, rows) if name in "LT" else np.concatenate(x) for name, x in columns.items()}
        return pd.DataFrame({"source": np.repeat(np.array(paths, object), rows), **joined})
    return work, frame_check


def jsonl():
    import json
    columns = numbers("input.zip")

    def work():
        with open("input.jsonl", "w") as file:
            file.writelines(json.dumps(dict(zip(columns, row))) + "\n" for row in zip(*columns.values()))
    return work, lambda _: 0


def jsonl_read():
    import pandas as pd
    return lambda: pd.read_json("input.jsonl", lines=True, precise_float=True).sum().sum(), float


def events():
    from tensorboardX import SummaryWriter
    columns = numbers("input.zip")

    def work():
        with SummaryWriter("events", max_queue=10000) as writer:
            for step, row in enumerate(zip(*columns.values())):
                for name, x in zip(columns, row):
                    writer.add_scalar(name, x, step)
    return work, lambda _: 0


def events_read():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    def work():
        run = EventAccumulator("events", size_guidance={"scalars": 0}).Reload()
        return sum(point.value for tag in run.Tags()["scalars"] for point in run.Scalars(tag))
    return work, float


def hdf5(**options):
    import h5py
    columns = numbers("input.zip")

    def work():
        with h5py.File("input.h5", "w") as file:
            for name, column in columns.items():
                file.create_dataset(name, data=column, **options)
    return work, lambda _: total(columns.values())


def hdf5_synced():
    work, check = hdf5()

    def checked(result):
        os.remove("input.h5")
        return check(result)
    return lambda: (work(), sync("input.h5")), checked


def hdf5_gzip():
    return hdf5(compression="gzip", shuffle=True)


def hdf5_read():
    import h5py

    def work():
        with h5py.File("input.h5") as file:
            return total(dataset[()] for dataset in file.values())
    return work, float


hdf5_gzip_read = hdf5_read


def main():
    try:
        work, check = (vars(question_peers) | vars(page_questions) | globals())[sys.argv[1]]()
    except (ImportError, page_questions.Absent):
        for _ in sys.stdin:
            print("absent", flush=True)
        return
    for _ in sys.stdin:
        start = time.perf_counter()
        result = work()
        seconds = result.seconds if isinstance(result, page_questions.Timed) else time.perf_counter() - start
        checked = check(result)
        del result
        print(seconds, *(checked if isinstance(checked, tuple) else (checked, 0)), flush=True)


if __name__ == "__main__":
    main()
