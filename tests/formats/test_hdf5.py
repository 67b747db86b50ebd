"""HDF5 and NetCDF-4, against h5py, netCDF4 and xarray."""
import json
import os
import subprocess
import sys

import h5py
import netCDF4
import numpy as np
import pytest
import xarray
from harness import capped, datafs, frame, needs, python_package, refused, sh, write

pytestmark = needs("HDF5")
same = np.testing.assert_array_equal


def arrays(path, warns=None):
    datafs("cp", "-f", path, "read.npz", warns=warns)
    return np.load("read.npz")


def meta(path, warns=None):
    return json.loads(datafs("meta", path, warns=warns))


@pytest.mark.parametrize("name", ["run.h5", "run.nc"])
@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_a_snapshot_comes_back_unchanged(sample, name, options):
    assert "'odd/ends in nul': HDF5 cannot hold text that has a NUL" in refused("cp", sample, name)
    assert not os.path.exists(name)
    datafs("rm", "run.zip/odd/ends in nul")
    np.savez("large.npz", x=np.arange(30000.0).reshape(-1, 3), on=np.arange(70001) % 3 == 0, z=np.arange(5000) * 1j)
    datafs("cp", "large.npz", "run.zip/large")
    datafs("meta", "run.zip/log/trial/hits", "_FillValue=3", "scale_factor=2", "NAME=x", "units=s", "one=[1]",
           "no=null", "datafs:missing=1", 'plot={"x": [true]}', 'texts=["a", "é"]', "big=18446744073709551615")
    datafs("meta", "run.zip", "title=Run", "_NCProperties=mine")
    datafs("cp", *options, sample, name)
    assert datafs("diff", sample, name) == ""
    datafs("cp", name, "back.zip")
    assert datafs("diff", sample, "back.zip") == ""
    assert datafs("head", "-n", 3, f"{name}/log/trial") == datafs("head", "-n", 3, "run.zip/log/trial")


@pytest.mark.parametrize("name", ["run.h5", "run.nc"])
def test_h5py_and_xarray_read_what_we_write(sample, name):
    datafs("rm", "run.zip/odd/ends in nul")
    datafs("cp", sample, name)
    snapshot = np.load(sample)
    with h5py.File(name) as file:
        assert list(file["log"]) == ["epoch", "trial"] and list(file["/"])[0] == "params"
        assert file["params/lrate"].attrs["unit"] == "1/s"
        for kind, dataset in file["types"].items():
            found = dataset.asstr()[()].astype(str) if kind == "string" else dataset[()]
            same(found, snapshot[f"types/{kind}"], strict=True)
    with xarray.open_dataset(name, group="log/trial") as trial:
        same(trial["sse"], snapshot["log/trial/sse"], strict=True)
        same(trial["hits"], [np.nan, 1, np.nan, 3] * 3)
    with xarray.open_dataset(name, group="types") as types:
        assert types["string"].values.tolist() == snapshot["types/string"].tolist()
        if name.endswith(".nc"):
            assert list(types) == datafs("ls", "run.zip/types").split()


@pytest.mark.parametrize("options", [{}, {"libver": "latest", "track_order": True}, {"userblock_size": 512}])
def test_it_reads_what_h5py_writes(options):
    rng = np.random.default_rng(1)
    kinds = "? i1 >i2 u4 >u8 f2 f4 >f8 c8 >c16".split()
    given = {f"k{9 - i}": (rng.random((300, 70)) * 100 - 50 * ("u" not in kind)).astype(kind)
             for i, kind in enumerate(kinds)}
    with h5py.File("t.h5", "w", **options) as file:
        file["odd"] = np.arange(3, dtype="u1")
        for name, values in given.items():
            file[name] = values
            file.create_dataset(f"packed/{name}", data=values, chunks=(7, 2), compression="gzip", shuffle=True)
        file["text"], file["fixed"], file["scalar"] = ["é", ""], np.array([b"ab", b"\xb0C"]), 2.5
        file["link"] = h5py.SoftLink("/scalar")
        order = list(file["/"])
    assert datafs("ls", "t.h5").split() == order
    datafs("cp", "t.h5", "all.zip/")
    for read in arrays("t.h5"), arrays("all.zip/t.h5"):
        for name, values in given.items():
            same(read[name], values)
            same(read[f"packed/{name}"], values)
        assert [read[name].tolist() for name in ("text", "fixed", "scalar", "link")] == [
            ["é", ""], ["ab", "\\xb0C"], 2.5, 2.5]
    assert frame("tail", "-n", 2, "t.h5/packed/k6").values.tolist() == given["k6"][-2:].tolist()


def test_compound_types_are_directories_and_attributes_are_metadata():
    colour = h5py.enum_dtype({"red": 0, "blue": 5}, "u1")
    rows = np.zeros(3, [("t", "i2"), ("at", [("x", "f8"), ("v", "f4", 2)]), ("name", h5py.string_dtype()),
                        ("c", colour), ("list", h5py.vlen_dtype("i4"))])
    rows["t"], rows["at"]["v"], rows["name"], rows["c"] = [1, 2, 3], [0.5, 1.5], ["a", "bb", ""], 5
    rows["list"] = [np.arange(n, dtype="i4") for n in (1, 2, 3)]
    with h5py.File("t.h5", "w", track_order=True) as file:
        file["rows"] = rows
        file.attrs.update(z=np.float32(0.5), on=True, grid=[[1, 2], [3, 4]], title=np.bytes_(b"old"), a=1j)
    left_out = "rows/list is left out: it holds lists of varying length"
    read = arrays("t.h5", left_out)
    assert [read[f"rows/{name}"].tolist() for name in ("t", "at/v", "name")] == [
        [1, 2, 3], [[0.5, 1.5]] * 3, ["a", "bb", ""]]
    assert meta("read.npz/rows/c") == {"labels": {"blue": 5, "red": 0}}
    assert list(meta("read.npz").items()) == [
        ("z", 0.5), ("on", True), ("grid", [[1, 2], [3, 4]]), ("title", "old"), ("a", {"real": 0, "imag": 1})]


def test_what_cannot_be_shown_is_named_and_other_files_are_not_opened():
    with h5py.File("other.h5", "w") as file:
        file["secret"] = [1]
    write("raw", bytes(8))
    with h5py.File("t.h5", "w") as file:
        file["x"] = [1]
        file["outside"] = h5py.ExternalLink("other.h5", "/")
        file["through"], file["nowhere"] = h5py.SoftLink("/outside/secret"), h5py.SoftLink("/none")
        file.create_dataset("external", (1,), "i8", external=[("raw", 0, 8)])
        layout = h5py.VirtualLayout((1,), "i8")
        layout[:] = h5py.VirtualSource("other.h5", "secret", (1,))
        file.create_virtual_dataset("virtual", layout)
        file["circle"], file["null"], file["opaque"] = file["/"], h5py.Empty("f4"), np.void(b"ab")
        file.create_dataset("filtered", (9,), "f4", compression=32999, allow_unknown_filter=True)
        names = set(file) - {"x"}
    assert datafs("ls", "t.h5", warns="".join(f"t.h5/{name} is left out: .*\n.*" for name in sorted(names))) == "x\n"


def test_it_reads_what_netcdf4_writes():
    with netCDF4.Dataset("t.nc", "w") as file:
        file.title = "Sea"
        for name, length in ("time", None), ("x", 3), ("letters", 4):
            file.createDimension(name, length)
        file.createVariable("time", "f8", "time")[:] = [0, 1]
        file["time"].units = "s"
        packed = file.createVariable("packed", "i2", ("time", "x"), fill_value=-99, zlib=True)
        packed.scale_factor, packed.add_offset = np.float32(0.01), np.float32(280)
        packed[:] = np.ma.masked_equal([[281, 0, 283.5], [279, 280, 0]], 0)
        file.createVariable("unwritten", "f4", "x")[1] = 5
        file.createVariable("count", "i4", "x")[:2] = [1, 2]
        file.createVariable("grid", "i4", ("time", "x"), fill_value=-1)[:] = [[1, -1, 3], [4, 5, 6]]
        ranged = file.createVariable("ranged", "f8", "x")
        ranged[:] = [-5, 1, 1e20]
        ranged.valid_min, ranged.missing_value = 0.0, 1e20
        file.createVariable("pixel", "i1", "x")[:] = [-1, 0, 1]
        file["pixel"]._Unsigned = "true"
        letters = np.array(["ab", "cdef"], "S4").view("S1").reshape(2, 4)
        file.createVariable("label", "S1", ("time", "letters"))[:] = letters
        file.createGroup("deep").createVariable("x", "f4", "time")[:] = [7, 8]
    os.rename("t.nc", "t.h5")
    assert datafs("ls", "t.h5").split() == "time packed unwritten count grid ranged pixel label deep".split()
    read = arrays("t.h5")
    with netCDF4.Dataset("t.h5") as file:
        for name in "packed", "unwritten", "grid", "ranged", "pixel", "deep/x":
            same(read[name], file[name][:].astype(float).filled(np.nan))
    assert read["label"].tolist() == ["ab", "cdef"] and read["packed"].dtype == "f4"
    assert frame("stats", "t.h5/count")[["count", "mean"]].values.tolist() == [[2, 1.5]]
    assert (meta("t.h5"), meta("t.h5/time"), meta("t.h5/packed")) == (
        {"title": "Sea"}, {"units": "s", "unit": "s", "datafs.dims": ["time"]},
        {"datafs.dims": ["time", "x"]})
    assert "'time' run along time and those of 'count' along x" in refused(
        "stats", "t.h5", "--by", "time", "--columns", "count")


def test_a_study_as_people_keep_it():
    with h5py.File("t.h5", "w") as file:
        file.create_group("params").attrs["T"] = 2.5
        for step in range(12):
            file[f"step{step}/E"] = [step]
    assert frame("cat", "t.h5/step*", "--with", "params")[["E", "T"]].values.tolist() == [[i, 2.5] for i in range(12)]
    datafs("cp", write("log.lammps", "LAMMPS (1)\nStep T\n0 5\n"), "log.nc")
    assert datafs("ls", "log.nc").split() == ["Step", "T"]


def test_packing_counts_only_in_netcdf():
    with h5py.File("t.h5", "w") as file:
        file["x"] = [1, -99]
        file["x"].attrs["_FillValue"] = -99
    assert arrays("t.h5", "its _FillValue counts only in NetCDF")["x"].tolist() == [1, -99]
    os.rename("t.h5", "t.nc")
    assert frame("stats", "t.nc")["mean"].tolist() == [1]


def test_a_missing_row_that_h5py_has_filled_in_counts():
    datafs("cp", write("t.csv", "a,n\n1,\n2,\n3,4\n"), "t.h5")
    with h5py.File("t.h5", "a") as file:
        file["n"][1] = 0
    assert frame("stats", "t.h5/n")[["count", "mean"]].values.tolist() == [[2, 2]]


@pytest.mark.parametrize("options", [{}, {"libver": "latest"}])
def test_what_was_never_written_is_missing(options):
    with h5py.File("t.h5", "w", **options) as file:
        file.create_dataset("zeros", (12,), "f8", chunks=(4,), maxshape=(None,))[:4] = [0, 1, 2, 0]
        file.create_dataset("filled", (12,), "i4", chunks=(4,), fillvalue=-999, compression="gzip")[:6] = 2
        file.create_dataset("whole", (12,), "i4", chunks=(4,), fillvalue=2)[:] = 2
        file.create_dataset("none", (12,), "i4", fillvalue=9)
        file.create_dataset("records", (12,), [("a", "i2"), ("v", "f4", 2)], chunks=(5,))[5:10] = (3, [1, 2])
        file.create_dataset("text", (12,), h5py.string_dtype(), chunks=(1,))[1] = "a"
    found = frame("stats", "t.h5", "--columns", "zeros,filled,whole,none,records/a", warns="zeros: parts of it")
    same(found[["count", "mean"]], [[4, 0.75], [6, 2], [12, 2], [0, np.nan], [5, 3]])
    same(arrays("t.h5", "never")["records/v"][4:6], [[np.nan, np.nan], [1, 2]])


@pytest.mark.parametrize("kind", ["i2", "?", "f4", "c8"])
def test_chunks_that_cut_rows(kind):
    rng = np.random.default_rng(2)
    expected = {}
    with h5py.File("t.h5", "w") as file:
        for i, share in enumerate([0.2, 0.5, 0.8, 1]):
            made = file.create_dataset(f"v{i}", (7, 5, 4), kind, chunks=(2, 3, 3))
            expected[made.name[1:]] = known = np.full(made.shape, np.nan)
            for chunk in made.iter_chunks():
                if rng.random() < share:
                    made[chunk] = known[chunk] = 1
    read = arrays("t.h5", "never written")
    for name, known in expected.items():
        same(read[name], known)
        same(frame("tail", "-n", 4, f"t.h5/{name}", warns="").isna(), np.isnan(known[3:]).reshape(4, -1))
    assert read["v3"].dtype == kind


def test_other_files_are_refused_with_the_cause():
    assert "signature not found" in refused("ls", write("t.h5", "x\n1\n"))
    datafs("cp", write("t.csv", "x\n1\n"), "whole.h5")
    assert "truncated" in refused("ls", write("cut.h5", open("whole.h5", "rb").read()[:-9]))
    with h5py.File("vast.h5", "w") as file:
        file.create_dataset("x", (10 ** 12,), "f8", chunks=(1000,))
    for command in "stats vast.h5", "cp vast.h5 vast.zip":  # with a cap on files, since reading it would fill the disk
        assert "unpacks to more than" in sh(f"ulimit -f 100000; ! datafs {command} 2>&1")
    assert datafs("head", "-n", 2, "vast.h5", warns="never written").count("\n") == 3
    with h5py.File("links.h5", "w") as file:
        group = file
        for _ in range(40):
            group["b"] = group = group.create_group("a")
    assert "paths lead to one group" in refused("cp", "links.h5", "links.zip")


def writer(swmr, **options):
    script = f"""import h5py
file = h5py.File("t.h5", "w", **{options})
file.create_dataset("x", data=[1, 2], maxshape=(None,))
file.flush()
if {swmr}: file.swmr_mode = True
input("ready\\n")"""
    return subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE)


@pytest.mark.parametrize("is_killed", [False, True])
@pytest.mark.parametrize("swmr, options", [(False, {}), (False, {"userblock_size": 1024}),
                                           (False, {"libver": "latest"}), (True, {"libver": "latest"})])
def test_a_file_that_its_writer_has_not_closed(swmr, options, is_killed):
    with writer(swmr, **options) as job:
        job.stdout.readline()
        if is_killed:
            job.kill()
            job.wait()
        if "libver" in options and not swmr:
            assert "if that program has ended, run h5clear -s" in refused("cat", "t.h5")
        else:
            assert frame("cat", "t.h5", warns=None if swmr else "a program is writing it")["x"].tolist() == [1, 2]
        job.communicate(None if is_killed else b"\n")


@pytest.mark.unsanitized
def test_a_reader_takes_no_lock():
    write("lock.c", "#include <stdlib.h>\nint flock(int file, int how) { abort(); }\n")
    with h5py.File("t.h5", "w") as file:
        file.create_dataset("x", data=[7], chunks=(1,))
    assert sh("cc -shared -fPIC lock.c -o lock.so; LD_PRELOAD=$PWD/lock.so datafs cat t.h5") == "x\n7\n"


@pytest.mark.unsanitized
def test_python_and_h5py_share_a_process():
    package = python_package()
    package.save(package.table(write("t.csv", "x,y\n1,2\n")), "t.h5")
    loaded = package.load("t.h5")
    assert loaded["x"].tolist() == [1]
    with h5py.File("t.h5", "w") as file:
        file["y"] = [7, 8]
    with pytest.raises(OSError, match="has changed since it was opened"):
        loaded["y"]
    with h5py.File("t.h5"):
        assert package.load("t.h5")["y"].tolist() == [7, 8]


@pytest.mark.unsanitized
def test_copying_needs_less_memory_than_one_value():
    with h5py.File("t.h5", "w") as file:
        for name, chunks in ("plain", None), ("chunked", (500,)):
            file.create_dataset(name, data=np.arange(25e6), chunks=chunks)
    sh(capped(120, "datafs cp t.h5 t.zip && datafs cp t.zip back.h5"))
    with h5py.File("back.h5") as file:
        assert [file[name][-1] for name in file] == [25e6 - 1] * 2


@pytest.mark.unsanitized
@pytest.mark.parametrize("options", [{}, {"chunks": (4096,), "compression": "gzip"}])
def test_a_long_dataset_is_copied_in_parts(options):
    x = np.arange(12_000_000)
    with h5py.File("long.h5", "w") as file:
        file.create_dataset("x", data=x, **options)
    sh(capped(64, "DATAFS_THREADS=1 datafs cp --no-map long.h5/x long.npy"))
    same(np.load("long.npy"), x)


def test_a_coordinate_is_an_index():
    xarray.Dataset({"T": ("depth", [1.5, 2.5])}, {"depth": [0, 10]}).to_netcdf("a.nc")
    assert "index by declaration: depth" in datafs("check", "a.nc")
