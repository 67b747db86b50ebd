"""Heat maps of fields that have `spacing` or `origin`."""
import json
import urllib.request
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from drawing import SVG, drawn
from harness import datafs, refused


def save(*meta, **values):
    np.savez("made.npz", **{f"state/{name}": value for name, value in values.items()})
    datafs("cp", "made.npz", "x.zip")
    datafs("meta", "x.zip", *meta)


@pytest.mark.parametrize("shape", [(4, 6), (5, 4, 6)])
def test_y_runs_up_and_cells_are_centred_on_their_points(shape, browse):
    u = np.zeros(shape)
    u[..., 0, 1] = 1
    save("spacing=[0.5,0.25]", "origin=[10,-1]", u=u)
    assert drawn("x.zip/state/u").query("value == 1")[["x", "y"]].values.tolist() == [[-0.75, 10]]
    datafs("plot", "x.zip/state/u", "-o", "u.svg")
    root = ET.parse("u.svg").getroot()
    frame = root.find(f"{SVG}rect[@class='frame']")
    assert (frame.get("data-x"), frame.get("data-y")) == ("-1.125 0.375 0", "9.75 11.75 0")
    assert float(frame.get("width")) / float(frame.get("height")) == pytest.approx(1.5 / 2, 0.01)
    cells = root.find(f"{SVG}g[@clip-path]").findall(f"{SVG}rect")
    assert cells[1].get("fill") != cells[0].get("fill") and float(cells[1].get("y")) > float(cells[-1].get("y"))
    lines = [line for line in datafs("plot", "x.zip/state/u").splitlines() if "···" in line]
    assert "███" in lines[-1] and "███" not in lines[0]
    hover = urllib.request.urlopen(browse("x.zip") + "probe?path=state/u&view=plot&at-x=-0.7&at-y=10.2").read()
    assert "y 10, x -0.75: 1" in json.dumps(json.loads(hover))


@pytest.mark.parametrize("meta, values, placed", [
    ("spacing=[2]", {"u": np.ones((4, 6))}, ["x"]), ("spacing=2", {"u": np.ones((4, 6))}, ["x", "y"]),
    ("spacing=[2,2]", {"step": np.arange(4), "u": np.ones((4, 6))}, ["y"]),
    ("spacing=[2,2]", {"u": np.ones((4, 6, 2))}, []), ("origin=ECMWF", {"u": np.ones((4, 6))}, [])])
def test_only_counters_and_dimensions_of_space_have_coordinates(meta, values, placed):
    save(meta, **values)
    assert list(drawn("x.zip/state", "--kind", "heat").columns[4:]) == placed


def test_the_rows_of_several_paths_get_no_path_s_coordinates():
    save("spacing=[2,2]", u=np.ones((5, 4, 6)))
    datafs("cp", "x.zip", "y.zip")
    assert "x" not in drawn("x.zip", "y.zip")


def test_bad_metadata_is_named():
    save("spacing=[1,0]", u=np.ones((4, 6)))
    assert "metadata spacing of 'u'" in refused("plot", "x.zip/state/u")
