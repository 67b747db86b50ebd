"""A NaN that is appended, or set as a scalar, has failed. None and masked elements are gaps."""
import numpy as np
import pandas as pd
import pytest
from harness import python_package

datafs = python_package()
NAN = float("nan")


def kinds(array):
    """A letter for each number: a value, a gap, or failed."""
    names = {0x7FF8 << 48: "g", 0x7FF8000020000000: "F"}
    return "".join(names.get(int(bits), "v") for bits in np.array(array, "f8").reshape(-1).view("u8"))


def each_way_to_append(rows):
    store = datafs.Store()
    store.series("handle").append(rows)
    store.series("rows", "f4").append_rows(rows)
    store.series("path")
    store.append("path", rows)
    store.append("first_row", rows)
    store.dir("row").append_row(x=rows)
    store.dir("table").append_rows({"x": rows})
    return {kinds(store[path]) for path in ("handle", "rows", "path", "first_row", "row/x", "table/x")}


@pytest.mark.parametrize("rows, expected", [
    (np.array([1, NAN]), "vF"), (np.array([1, 0, NAN])[::2], "vF"), (pd.Series([1, NAN]), "vF"),
    ([1.0, None, NAN], "vgF"), (np.ma.array([1, 2, NAN], mask=[0, 1, 0]), "vgF"),
    (pd.Series([1.5, NAN]).convert_dtypes(), "vg")])
def test_only_what_is_marked_as_missing_is_a_gap(rows, expected):
    assert each_way_to_append(rows) == {expected}


def test_single_numbers():
    store = datafs.Store()
    for x in 1.0, NAN, None, np.float32(NAN), np.ma.masked, pd.NA:
        store.series("handle").append(x)
        store.append("path", x)
    assert kinds(store["handle"]) == kinds(store["path"]) == "vFgFgg"
    store.dir("table").append_rows({"n": [1, 2], "x": NAN})
    assert kinds(store["table/x"]) == "FF"


def test_rows_from_a_store_or_a_table_keep_their_gaps():
    store = datafs.Store({"x": [1.0, NAN]})
    store.append("x", NAN)
    assert each_way_to_append(store["x"]) == each_way_to_append(datafs.Table(store)["x"]) == {"vgF"}
    assert each_way_to_append(store["x"][::-1]) == {"Fgv"}
    store.dir("copy").append_rows(datafs.Table({"x": store["x"]}))
    assert kinds(store["copy/x"]) == "vgF"


def test_nan_is_missing_text():
    store = datafs.Store()
    store.append_rows({"word": ["a"]})
    store.append_rows(pd.DataFrame({"word": [NAN]}))
    assert store["word"].tolist() == ["a", None]


def test_a_scalar_has_failed_and_an_array_keeps_its_bits():
    store = datafs.Store({"made": NAN})
    store["scalar"], store["array"], store["masked"] = np.float32(NAN), np.array([NAN]), np.ma.array(1.0, mask=True)
    store.set_all({"one": NAN, "many": [1.0, None, NAN]})
    assert [kinds(x) for x in store.values()] == ["F", "F", "g", "g", "F", "vgg"]


def test_a_run_that_diverged_never_has_a_good_mean():
    for seed, last in enumerate([1.0, NAN]):
        store = datafs.Store({"result/loss": last, "params/seed": seed, "params/clip": NAN})
        with datafs.Autosave(store, f"{seed}.zip"):
            for x in 3.0, None, last:
                store.append("curve/loss", x)
        with datafs.Autosave(datafs.Store(), f"{seed}.zip", if_exists="resume") as resumed:
            resumed.fold()
    assert kinds(np.load("1.zip")["curve/loss"]) == "vgF"
    assert datafs.stats("0.zip/curve", columns="loss", stat="mean")["mean"].tolist() == [2]
    for path in "1.zip/curve", "?.zip/result":
        with pytest.warns(datafs.DataWarning, match="set to NaN"):
            assert np.isnan(datafs.stats(path, columns="loss", stat="mean")["mean"]).all()
