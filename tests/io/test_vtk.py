"""Fields as .vti and .pvd, read back by VTK."""
import json
import os
import urllib.request
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from harness import capped, datafs, files_in, python_job, refused, sh, write

xml = pytest.importorskip("vtkmodules.vtkIOXML")
to_numpy = pytest.importorskip("vtkmodules.util.numpy_support").vtk_to_numpy


def numbers(*shape):
    return np.random.default_rng(1).normal(size=shape)


def save(values, path="x.zip", **metas):
    """`top` is the metadata of the top directory."""
    np.savez("made.npz", **values)
    datafs("cp", "made.npz", path)
    for name, meta in metas.items():
        datafs("meta", path if name == "top" else f"{path}/{name}", *(f"{k}={json.dumps(v)}" for k, v in meta.items()))


def image(path):
    reader = xml.vtkXMLImageDataReader()
    errors = []
    reader.AddObserver("ErrorEvent", lambda *event: errors.append(event))
    reader.SetFileName(str(path))
    reader.Update()
    assert not errors
    return reader.GetOutput()


def copied(path, *words):
    datafs("cp", "-f", path, "out.vti", *words)
    return image("out.vti")


def points(read, name):
    return to_numpy(read.GetPointData().GetArray(name))


def datum(read, name):
    return read.GetFieldData().GetAbstractArray(name).GetValue(0)


def listed(path):
    return [(float(one.get("timestep")), image(os.path.join(os.path.dirname(path), one.get("file"))))
            for one in ET.parse(path).iter("DataSet")]


@pytest.mark.parametrize("source", ["x.zip/state/u", "x.zip/state", "folder/state/u", "folder/state/u.npy"])
@pytest.mark.parametrize("shape, spacing, origin", [((5, 7), [0.5, 0.1], [-1, 3]), ((4, 5, 7), [2, 0.5, 0.1], 1e-9)])
def test_each_value_lies_at_its_coordinates(source, shape, spacing, origin):
    u = numbers(*shape)
    save({"state/u": u}, top={"spacing": spacing, "origin": 99}, state={"origin": origin})
    datafs("cp", "x.zip", "folder")
    read = copied(source)
    assert read.GetDimensions() == (*shape[::-1], 1)[:3] and read.GetSpacing() == (*spacing[::-1], 1)[:3]
    for index in np.ndindex(shape):
        place = np.array(index) * spacing + origin
        assert read.GetPointData().GetScalars().GetValue(read.FindPoint((*place[::-1], 0)[:3])) == u[index]


def test_a_directory_has_every_type_and_its_scalars():
    types = "bool int8 int16 int32 int64 uint8 uint16 uint32 uint64 float32 float64".split()
    fields = {name: (numbers(4, 5) * 30).astype(int).astype(name) for name in types}
    odd = "a<b> & \"c\" 'é' <AppendedData"
    z = (numbers(4, 5) * (1 + 2j)).astype("complex64")
    save({**fields, odd: numbers(4, 5), "z": z, "params/dt": 0.25, "name": "é<", "on": True, "c": 1 + 2j})
    read = copied("x.zip")
    for name, field in fields.items():
        assert points(read, name).dtype == name.replace("bool", "uint8") and (points(read, name) == field.ravel()).all()
    assert (points(read, odd) == numbers(20)).all() and (points(read, "z").view("complex64") == z.reshape(-1, 1)).all()
    assert read.GetPointData().GetArray("z").GetComponentName(1) == "imag"
    assert [datum(read, name) for name in ("params/dt", "name", "on", "c")] == [0.25, "é<", 1, 1]


def test_missing_rows_and_failed_numbers_are_nan():
    failed = np.array([[0x7ff8000020000000, 0], [0, 0]], np.uint64)
    os.mkdir("d")
    np.save("d/n.npy", [[1, 2], [0, 0]])
    np.save("d/f.npy", failed.view(float))
    write("d/.datafs.json", json.dumps({"datafs": 1, "children": [
        {"name": "n", "type": "int64", "shape": [2, 2], "missing": [[1, 2]]}]}))
    read = copied("d")
    np.testing.assert_equal(points(read, "n"), [1, 2, np.nan, np.nan])
    assert (points(read, "f").view(np.uint64) == failed.ravel()).all()


@pytest.mark.parametrize("shape, components, axis", [
    ((5, 7, 2), None, -1), ((3, 5, 7), None, 0), ((5, 7, 6), "last", -1), ((6, 5, 7), "first", 0),
    ((3, 300, 401), None, 0), ((900, 2000, 2), None, -1)])
def test_components(shape, components, axis):
    v = numbers(*shape)
    save({"v": v}, v={"spacing": [1, 2], **({"components": components} if components else {})})
    assert (points(copied("x.zip/v"), "v") == np.moveaxis(v, axis, -1).reshape(-1, shape[axis])).all()


@pytest.mark.parametrize("shape, meta, message", [
    ((4, 5, 6), {}, "spacing=[1,1,1], or write a series as .pvd"), ((4, 5, 6), {"spacing": 2}, "spacing=[1,1,1]"),
    ((4, 5, 6), {"spacing": [1, 1]}, "components=first"), ((2, 5, 3), {"spacing": [1, 1]}, "components=first"),
    ((4, 5), {"spacing": [1, 1, 1]}, "3 dimensions of space"), ((4,), {}, "no field"), ((0, 5), {}, "no elements"),
    *(((4, 5), {"spacing": bad}, "metadata spacing of 'u'") for bad in (0, [1, -1], "1", [], [[1], [1]], True)),
    ((4, 5), {"origin": "lower"}, "metadata origin of 'u'"), ((4, 5), {"components": 3}, "metadata components of 'u'"),
    ((4, 5), {"spacing": [1, 1], "origin": [0, 0, 0]}, "its origin has 3")])
def test_what_is_open_or_wrong_is_refused(shape, meta, message):
    save({"u": numbers(*shape)}, **({"u": meta} if meta else {}))
    assert message in refused("cp", "x.zip/u", "u.vti") and not os.path.exists("u.vti")


def test_a_file_has_one_grid():
    save({"a": numbers(4, 5), "b": numbers(5, 4), "c": numbers(4, 5)}, c={"origin": 1})
    assert "one grid" in refused("cp", "x.zip", "u.vti", "--columns", "a,c")
    assert "(5, 4) points" in refused("cp", "x.zip", "u.vti")


@pytest.mark.parametrize("source", ["x.zip/log/u", "x.zip/log"])
@pytest.mark.parametrize("columns, times", [
    ({"step": [0, 10, 20, 30], "time": [0, 0.1, 0.3, 0.7]}, [0, 0.1, 0.3, 0.7]),
    ({"step": [0, 10, 20, 30]}, [0, 10, 20, 30]), ({"step": [0, 10, 20]}, [0, 10, 20]), ({}, [0, 1, 2, 3]),
    ({"epoch": [0, 0, 1, 1], "step": [0, 1, 0, 1]}, [0, 1, 2, 3]),
    ({"step": np.repeat([5, 6, 7, 8], 2), "datafs.whole/step": [5, 6, 7, 8]}, [5, 6, 7, 8])])
def test_a_series_has_its_times(source, columns, times):
    u = numbers(4, 5, 7)
    save({f"log/{name}": values for name, values in {**columns, "u": u}.items()}, top={"spacing": [2, 3]})
    if "datafs.whole/step" in columns:
        datafs("meta", "x.zip/log/u", "hidden=true", "datafs.whole=true")
        datafs("meta", "x.zip/log/datafs.whole", "hidden=true")
    os.mkdir("out")
    datafs("cp", source, "out/a&b.pvd")
    rows = listed("out/a&b.pvd")
    assert [time for time, _ in rows] == times and len(os.listdir("out")) == len(times) + 1
    for (_, read), field in zip(rows, u):
        assert (points(read, "u") == field.ravel()).all() and read.GetSpacing() == (3, 2, 1)


def test_several_sources_keep_their_grid_and_times():
    save({"log/step": [5, 7], "log/u": numbers(2, 5, 7), "log/v": numbers(2, 5, 7, 3)}, top={"spacing": [2, 3]})
    datafs("cp", "x.zip/log/u", "x.zip/log/v", "both.pvd")
    time, read = listed("both.pvd")[1]
    assert time == 7 and read.GetSpacing() == (3, 2, 1) and read.GetPointData().GetVectors().GetName() == "v"
    assert "datafs cp" in refused("merge", "x.zip", "x.zip", "merged.pvd")


def test_one_row_of_a_series():
    u = numbers(4, 6, 5, 7)
    save({"log/step": [0, 10, 20, 30], "log/u": u}, top={"spacing": [1, 2, 3]})
    assert "--where" in refused("cp", "x.zip/log/u", "u.vti")
    read = copied("x.zip/log/u", "--where", "step == 20")
    assert (points(read, "u") == u[2].ravel()).all() and read.GetSpacing() == (3, 2, 1) and datum(read, "step") == 20


def test_a_series_that_fails_leaves_the_files_as_they_were(small_disk):
    save({"u": numbers(2, 5, 7), "large": numbers(9, 200, 200), "t/time": [0, 1, 1, 2], "t/u": numbers(4, 5, 7)})
    datafs("cp", "x.zip/u", "disk/u.pvd")
    before = files_in("disk")
    assert "space" in refused("cp", "-f", "x.zip/large", "disk/u.pvd")
    assert "does not rise in row 2" in refused("cp", "-f", "x.zip/t/u", "disk/u.pvd")
    assert files_in("disk") == before and len(os.listdir("disk")) == 3
    os.remove("disk/u.pvd")
    assert ".vti' exists" in refused("cp", "x.zip/u", "disk/u.pvd")


def test_the_page_downloads_the_row_that_it_shows(browse):
    u = numbers(4, 5, 7)
    save({"log/step": np.arange(4), "log/u": u}, top={"spacing": [2, 3]})
    address = browse("x.zip")
    for options, row in ("path=log/u", 3), ("path=log&view=plot&row=1", 1):
        write("got.vti", urllib.request.urlopen(f"{address}download?form=.vti&{options}").read())
        assert (points(image("got.vti"), "u") == u[row].ravel()).all() and image("got.vti").GetSpacing() == (3, 2, 1)


JOB = """
import sys, datafs, numpy as np
store = datafs.Store()
store["state/u"] = np.arange(35.).reshape(5, 7)
store.set_meta("", "spacing", [2, 3])
log = store.dir("log")
with datafs.Mount(store, "live"):
    for line in sys.stdin:
        exec(line)
        print(flush=True)
"""


@pytest.mark.unsanitized
@pytest.mark.usefixtures("fuse", "python")
def test_a_live_mount_and_python():
    with python_job(JOB) as run:
        run("for i in range(4): log.append_row({'time': i / 4, 'u': np.arange(35).reshape(5, 7) + i})")
        read = image("live/state/u.vti")
        assert (points(read, "u") == np.arange(35)).all() and read.GetSpacing() == (3, 2, 1)
        run("store.set_meta('', 'spacing', [4, 5]); datafs.save(store['state'], 's.vti'); datafs.save(log, 's.pvd')")
        assert image("live/state/u.vti").GetSpacing() == image("s.vti").GetSpacing() == (5, 4, 1)
        for path in "live/log/u.pvd", "live/log.pvd", "live/log/.pvd", "s.pvd":
            assert [(time, points(read, "u")[1]) for time, read in listed(path)] == [(i / 4, i + 1) for i in range(4)]
        run("two = datafs.Log(store.dir('two'), ['block', 'step'])")
        run("for i in range(6): two.end('step', time=i / 2, u=np.full((5, 7), 1. * i)); i % 2 and two.end('block')")
        assert [(time, points(read, "u")[0]) for time, read in listed("live/two/step/u.pvd")][-1] == (2.5, 5)
        assert [points(read, "mean")[0] for _, read in listed("live/two/block/u/mean.pvd")] == [0.5, 2.5, 4.5]
        assert datum(image("live/log/u.last.vti"), "time") == 0.75
        sh("cmp -s live/log/u.1.vti live/log/u.2.vti && exit 1; cmp live/log/u.1.vti s.1.vti")
        assert not os.path.exists("live/log/u.4.vti") and not os.path.exists("live/log/u.vti")


@pytest.mark.unsanitized
@pytest.mark.parametrize("rows", [3000, pytest.param(70000, marks=pytest.mark.slow)])
def test_a_large_field_is_not_held_in_memory(rows):
    u = np.lib.format.open_memmap("u.npy", "w+", np.float64, (rows, 8000))
    u[-1, -2] = 7
    u.flush()
    sh(capped(128, "datafs cp u.npy u.vti"))
    read = image("u.vti")
    assert read.GetDimensions() == (8000, rows, 1) and points(read, "u")[-2] == 7
