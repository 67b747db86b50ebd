"""Datasets on their way to netCDF, and the arguments of `open_dataset`."""
import numpy as np
import pytest
from harness import python_package

datafs = python_package()
xarray = pytest.importorskip("xarray")
netCDF4 = pytest.importorskip("netCDF4")
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
COLUMNS = {"step": [0, 1], "val/acc": [0.5, np.nan], "val_acc": [1.0, 2], "pos/mean": np.eye(2, dtype="f4"),
           "pos_mean_1": [3, 4], "%done": [True, False], "word": ["ö", None], "n": [None, 7], "row": [5, 6], "end ": 1}


@pytest.fixture
def run():
    store = datafs.Store({"log": COLUMNS})
    store.set_meta("log/n", "unit", "days since 2000-01-01")
    datafs.save(store, "run.zip")


def opened(**options):
    return xarray.open_dataset("run.zip", engine="datafs", group="log", **options)


def test_any_name_is_written_and_comes_back(run):
    dataset = opened()
    assert set(dataset.variables) == {"step", "val_acc_", "val_acc", "pos_mean", "pos_mean_1", "_%done", "word", "n",
                                      "row", "end_"}
    dataset.to_netcdf("run.nc")
    with xarray.open_dataset("run.nc", decode_times=False) as back:
        assert back.drop_vars("word").identical(dataset.drop_vars("word")) and back.word[0] == "ö"
        assert sorted(datafs.Store(back).rglob("*")) == sorted(datafs.Store(COLUMNS).rglob("*"))
    assert list(datafs.Store(dataset[["pos_mean"]].rename(pos_mean="p"))) == ["step", "p"]


def test_a_data_array_is_a_value():
    cells = xarray.DataArray(np.eye(2, dtype="f4"))
    for value in cells, cells.variable, list(cells):
        assert datafs.Store({"x": value})["x"].tolist() == [[1, 0], [0, 1]]


def test_statistics_are_written():
    rows = {"opt/lr": [1, 1, 2, 2], "val/acc": [1.0, 3, 5, 9]}
    datafs.stats(rows, by="opt/lr", stat="mean").to_xarray().to_netcdf("stats.nc")
    with xarray.open_dataset("stats.nc") as back:
        assert list(back.coords) == ["opt_lr"] and back.val_acc_mean.values.tolist() == [2, 7]


def test_any_metadata_is_written():
    meta = {"a/b": 1, "mixed": [1, "a"], "empty": [], "yes": True, "none": None, "deep": {"a": [1]}, "NAME": "x",
            "wide": [2**63 + 1, -1], "numbers": [1, 2.5], "words": ["a", "b"], "coordinates": "polar"}
    store = datafs.Store({"step": [0], "x": [1.0]})
    for key, value in meta.items():
        store.set_meta("", key, value)
        store.set_meta("x", key, value)
    datafs.table(store).to_xarray().to_netcdf("meta.nc")
    with xarray.open_dataset("meta.nc") as back:
        for attributes in back.attrs, back.x.attrs:
            assert {key: np.array(x).tolist() for key, x in attributes.items()} == {
                "a_b": 1, "mixed": '[1, "a"]', "empty": "[]", "yes": "true", "none": "null", "deep": '{"a": [1]}',
                "NAME_": "x", "wide": f"[{2**63 + 1}, -1]", "numbers": [1, 2.5], "words": ["a", "b"],
                "coordinates_": "polar"}


@pytest.mark.parametrize("column", [[2**60 + 1, None, 2**63 - 1], [None, -2**60 - 1], [2**64 - 1, None, 1]])
def test_large_integers_with_gaps_are_written_exactly(column):
    datafs.Table({"n": column}).to_xarray().to_netcdf("n.nc")
    with netCDF4.Dataset("n.nc") as back:
        assert back["n"][:].tolist() == column


@pytest.mark.parametrize("options", [
    dict(chunks={}), dict(chunks={"row_": 1}), dict(cache=False), dict(decode_times=False), dict(mask_and_scale=False),
    dict(mask_and_scale=True), dict(decode_timedelta=False), dict(use_cftime=False), dict(concat_characters=True),
    dict(decode_coords="all"), dict(decode_cf=True), dict(backend_kwargs={"short": "pad"})], ids=str)
def test_xarray_s_arguments_are_taken(run, options):
    pytest.importorskip("dask")
    assert opened(**options).load().identical(opened())


def test_xarray_s_arguments_are_heeded(run):
    assert opened(decode_times=True).n[1] == np.datetime64("2000-01-08")
    assert not opened(decode_coords=False).coords and not opened(decode_cf=False).coords
    assert set(opened()) - set(opened(drop_variables=["val/acc", "pos_mean", "absent"])) == {"val_acc_", "pos_mean"}
    both = xarray.open_mfdataset(["run.zip"] * 2, engine="datafs", group="log", combine="nested", concat_dim="row_",
                                 data_vars="all")
    assert both.step.values.tolist() == [0, 1, 0, 1]
