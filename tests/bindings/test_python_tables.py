"""Tables from Python, and the libraries that read them. Those that Debian lacks are tested only where they are."""
import copy
import importlib.util
import os
import pickle
import subprocess
import sys
import zipfile

import job
import numpy as np
import pandas as pd
import pytest

from harness import SOURCE, frame, python_package, write

datafs = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
ROWS = [job.row(i) for i in range(job.ROWS)]
ARROW_READERS = [name for name in ("pyarrow", "polars", "duckdb") if importlib.util.find_spec(name)]


def column(name):
    return [row[name] if name != "pos" or row[name] is None else row[name].tolist() for row in ROWS]


@pytest.fixture
def running():
    process = subprocess.Popen([sys.executable, SOURCE / "tests/bindings/job.py", "run.zip"], text=True, bufsize=1,
                               stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert process.stdout.readline() == "flushed\n"
    yield process
    process.kill()
    process.wait()


@pytest.fixture(params=["finished", "dead", "running"])
def steps(request, running):
    if request.param != "running":
        running.stdin.close() if request.param == "finished" else running.kill()
        running.wait()
    assert datafs.status("run.zip")["state"].tolist() == [request.param]
    return datafs.table("run.zip/log/step", with_="params")


def test_pandas(steps):
    rows = steps.to_pandas()
    assert [str(rows[name].dtype) for name in ("x", "n", "ok", "word", "pos[1,2]")] == [
        "float64", "Int64", "boolean", "string", "Int16"]
    for name in "n", "ok", "word":
        assert [None if x is pd.NA else x for x in rows[name]] == column(name)
    assert np.array_equal(rows.x, column("x"), equal_nan=True) and rows["pos[1,2]"].sum() == 5 + 6 + 7 + 8 + 10
    back = datafs.Table(rows)
    assert back.columns == steps.columns and back["pos"].tolist() == steps["pos"].tolist()
    pd.testing.assert_frame_equal(back.to_pandas(), rows)
    rows.loc[0, ["x", "n"]] = 7
    assert steps["x"][0] == 0


def test_xarray(steps):
    xarray = pytest.importorskip("xarray")
    rows = xarray.open_dataset("run.zip", engine="datafs", group="/log/step", drop_variables="z", with_="params")
    assert rows.identical(steps.to_xarray().drop_vars("z"))
    assert list(rows.coords) == ["block", "step"] and rows.attrs == {"about": "steps"} and rows.x.attrs["units"] == "m"
    assert rows.n[1].item() == 2**60 + 1 and rows.n.isnull().sum() == 3 and rows.word.isnull().sum() == 1
    assert rows.pos.shape == (6, 2, 3) and rows.pos[4].isnull().all() and rows.pos[5, 1, 2] == 10 and rows["T"] == 1.5


def test_roles_are_shown_and_choose_the_coordinates():
    pytest.importorskip("xarray")
    write("t.csv", "seed,step,particle,t,x\n1,0,0,0.5,2\n1,1,0,1.5,3\n")
    usual, told = datafs.table("t.csv"), datafs.table("t.csv", runs="particle", index="t")
    assert usual.roles == {"seed": "run", "step": "index", "particle": "measure", "t": "measure", "x": "measure"}
    assert list(usual.to_xarray().coords) == ["seed", "step"]
    for rows in told, told[1:], pickle.loads(pickle.dumps(told[1:])):
        assert list(rows.to_xarray().coords) == ["particle", "t"]
    assert list(datafs.stats("t.csv", by="particle", columns="x", stat="max").to_xarray().coords) == ["particle"]


def arrow_columns(reader, steps):
    """Without a library, arrow_structs.py reads the structs."""
    library = importlib.import_module(reader)
    if reader == "duckdb":
        result = library.sql("select * from steps")
        return dict(zip(result.columns, map(list, zip(*result.fetchall()))))
    if reader == "polars":
        return library.DataFrame(steps).to_dict(as_series=False)
    return library.table(steps).to_pydict() if reader == "pyarrow" else library.columns_of(steps)


@pytest.mark.parametrize("reader", ["arrow_structs", *ARROW_READERS])
def test_arrow(steps, reader):
    columns = arrow_columns(reader, steps)
    assert [columns[name] for name in ("n", "ok", "word")] == [column("n"), column("ok"), column("word")]
    assert [cell and list(map(list, cell)) for cell in columns["pos"]] == column("pos")
    assert str(columns["x"][:3]) == "[0.0, nan, 1.0]" and columns["T"] == [1.5] * 6
    assert columns["z"][2] == {"real": 2, "imag": 1}
    assert arrow_columns(reader, steps[3:])["word"] == column("word")[3:]


@pytest.mark.parametrize("reader", ["arrow_structs", *ARROW_READERS])
def test_arrow_has_null_for_a_gap_and_nan_for_a_failed_number(reader):
    gap, failed = arrow_columns(reader, datafs.table(write("a.jsonl", '{"x": null}\n{"x": NaN}\n')))["x"]
    assert gap is None and np.isnan(failed)


def test_following_gives_each_row_once_and_tells_of_death(running):
    news = datafs.follow("run.zip/log/step", columns="x", interval=0.01)
    first = next(news)
    running.stdin.write("8\n")
    second = next(news)
    assert (first.anew, len(first), second.anew, second["x"].tolist()) == (True, 6, False, [8])
    running.kill()
    with pytest.raises(RuntimeError, match="is dead"):
        next(news)
    with pytest.raises(FileNotFoundError):
        next(datafs.follow("absent.zip/log/step", wait=0))


@pytest.fixture
def sweep():
    """Runs whose columns and types differ."""
    random = np.random.default_rng(1)
    for run in range(6):
        extra = {"late": np.arange(50)} if run > 3 else {}
        datafs.save({"params": {"T": [1, 1.5, 2][run % 3]}, "log": {"E": random.normal(run % 3, 1, 50), **extra}},
                    f"run{run}.zip")
    return dict(source="run*.zip/log", with_="params")


def test_stats_are_the_program_s(sweep):
    ours = datafs.stats(**sweep, columns="E", by="T", over="source", derive={"C": "var(E)"}).to_pandas()
    theirs = frame("stats", "run*.zip/log", "--with", "params", "--columns", "E", "--by", "T", "--over", "source",
                   "--derive", "C=var(E)", warns="")
    pd.testing.assert_frame_equal(ours.astype(float), theirs.astype(float), check_exact=True)


def test_dask_on_two_workers_gives_the_program_s_means(sweep):
    distributed = pytest.importorskip("distributed")
    table = datafs.table(**sweep)
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None,
                                  scheduler_kwargs={"dashboard_address": "127.0.0.1:0"}) as cluster:
        with distributed.Client(cluster):
            parts = table.to_dask()
            means, whole = parts.groupby("T").E.mean().compute(), parts.compute()
    assert parts.npartitions == 6
    theirs = frame("stats", "run*.zip/log", "--with", "params", "--columns", "E", "--by", "T", "--stat", "mean")
    assert means.sort_index().tolist() == pytest.approx(theirs["E/mean"].tolist(), rel=1e-14)
    pd.testing.assert_frame_equal(whole.reset_index(drop=True), table.to_pandas())


def test_a_lazy_table_pickles_as_its_query(sweep):
    pickled = pickle.dumps(datafs.table(**sweep, where="T > 1", columns=["E", "late"]))
    os.chdir("/")
    with pytest.warns(datafs.DataWarning, match="late") as warned:
        table = pickle.loads(pickled)
        assert len(table) == 200 and len(pickled) < 1000 and warned[0].filename == __file__
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(table[1:])).to_pandas(), table[1:].to_pandas())


def test_a_store_in_memory_is_queried_at_once():
    store = datafs.Store({"params/T": 2.0, "log[1]/x": [1, 2, 6]})
    table = datafs.table(store["log[1]"], with_="params", calc={"y": "x * T"}, sort="-x")
    store.append("log[1]/x", 0)
    assert table["y"].tolist() == [12, 4, 2] and table.to_xarray().y.shape == (3,)
    assert datafs.stats(table, columns="x", stat="max")["max"].tolist() == [6]
    assert "<svg" in datafs.plot(pd.DataFrame({"a": [1, 2], "b": [3, 5]}), x="a")._repr_svg_()


def test_a_frame_s_index_and_odd_names_are_kept():
    frame = pd.DataFrame({"k": ["a", "a", "b"], "x": [1.0, 3, 5], "a[1]": 1, "": 2})
    store = datafs.Store({"odd": frame, "grouped": frame.groupby("k")[["x"]].agg(["mean", "count"])})
    assert datafs.table(store["odd"]).columns == list(frame)
    assert datafs.table(store["grouped"]).columns == ["k", "x/mean", "x/count"]
    with pytest.raises(ValueError, match="differ in length"):
        datafs.Table({"a": [1], "b": [1, 2]})


def test_errors_are_python_s_and_speak_of_its_options():
    write("ragged.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n")
    with pytest.raises(ValueError, match="ragged= "):
        datafs.table("ragged.csv").columns
    table = datafs.table("ragged.csv", ragged=True)
    with pytest.raises(KeyError, match="a, b, c"):
        table["d"]
    with pytest.raises(FileNotFoundError, match="nothing matches"):
        datafs.table("*.zip")
    with pytest.raises(TypeError, match="no option 'colums'"):
        datafs.table("ragged.csv", colums="a")
    with pytest.raises(FileExistsError, match="if_exists to 'resume'"):
        datafs.save(table, "run.zip")
        datafs.Autosave(datafs.Store(), "run.zip")


def test_advice_is_python_that_can_be_typed():
    with pytest.raises(ValueError, match="say error='dy', and else error='none'"):
        datafs.fit({"x": [1, 2, 3], "y": [1.0, 2.5, 3.0], "dy": [0.1, 0.2, 0.1]}, "y = a*x")
    datafs.save({"x": [1]}, "t.csv")
    with zipfile.ZipFile("foreign.zip", "w") as foreign:
        foreign.write("t.csv")
    with pytest.raises(ValueError, match="`datafs cp` it"):
        datafs.Autosave(datafs.Store(), "foreign.zip", if_exists="resume")


def test_a_notebook_shows_text_as_text():
    page = datafs.Table({"<b>": ["<script>"] * 100})._repr_html_()
    assert "<script>" not in page and "<b>" not in page and page.count("&lt;script&gt;") == 10


def test_nothing_of_a_frame_is_dropped():
    xarray = pytest.importorskip("xarray")
    assert list(datafs.Store(xarray.Dataset({"E": ("T", [1.0, 2])}, coords={"T": [0.5, 2.5]}))) == ["T", "E"]
    assert datafs.Table(pd.DataFrame({"E": {16: 1.0, 32: 2.0}}))["index"].tolist() == [16, 32]
    with pytest.raises(TypeError, match="'schedule': a value is"):
        datafs.Store({"rate": 0.1, "schedule": object()})


def test_a_stored_frame_can_be_appended_to():
    store = datafs.Store({"t": pd.DataFrame({"a/b": [1], "c": [2], "a/d": [3], "p[0]": [4], "p[1]": [5]})})
    store["t"].append_row({"a/b": 1, "c": pd.NA, "a/d": 6, "p": [7, 8]})
    assert store["t/a/d"].tolist() == [3, 6] and store["t/c"].tolist() == [2, None]
    with pytest.raises(ValueError, match="give it whole"):
        store["t"].append_row({"p[0]": 1, "p[1]": 2})


if {"polars", "pyarrow"} <= set(ARROW_READERS):
    @pytest.mark.parametrize("library, make", [("polars", "DataFrame"), ("pyarrow", "table")])
    def test_arrow_s_frames_come_back(steps, library, make):
        back = datafs.Table(getattr(importlib.import_module(library), make)(steps))
        pd.testing.assert_frame_equal(back.to_pandas(), steps.to_pandas(), check_exact=True)
        assert back["n"].dtype == "int64" and back["ok"].dtype == bool


@pytest.mark.filterwarnings("ignore:.*late")
def test_dask_s_partitions_are_the_table_s_rows(sweep):
    pytest.importorskip("dask")
    np.save("a.npy", [1.0])
    np.save("b.npy", [2.0])
    for table in datafs.table(**sweep, columns="E,late", where="late > 5 or T == 1"), datafs.table("*.npy"):
        whole = table.to_dask().compute(scheduler="sync")
        pd.testing.assert_frame_equal(whole.reset_index(drop=True), table.to_pandas())


def test_a_table_that_was_read_stays_as_it_is():
    datafs.save({"x": [1]}, "run.zip")
    table = datafs.table("run.zip")
    assert "x" in table
    datafs.save({"x": [2]}, "run.zip")
    assert copy.deepcopy(table)["x"].tolist() == [1]
    with pytest.raises(TypeError, match="to_pandas"):
        pd.DataFrame(table)


def test_the_status_of_a_running_job_and_of_none(running):
    assert datafs.status("run.zip")["state"].tolist() == ["running"]
    with pytest.raises(FileNotFoundError):
        datafs.status("absent.zip")
