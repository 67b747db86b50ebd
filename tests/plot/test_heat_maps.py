"""Histograms over time, and the counters and the size of heat maps."""
import json
import urllib.request
import xml.etree.ElementTree as ET

import numpy as np
import pytest
from drawing import SVG, drawn, figure
from harness import datafs, refused


def frame(*words):
    datafs("plot", *words, "-o", "out.svg")
    return ET.parse("out.svg").getroot().find(f"{SVG}rect[@class='frame']")


def save(name, edges):
    counts = np.arange(3 * (len(edges) - 1)).reshape(3, -1)
    np.savez("made.npz", **{"log/step": [0, 10, 30], "log/speed": counts})
    datafs("cp", "made.npz", name)
    datafs("meta", f"{name}/log/speed", f"edges={json.dumps(edges)}", "unit=m/s")
    return counts


@pytest.mark.parametrize("edges, axis", [([0, 1, 2, 4, 5], "0 5 0"), ([1, 10, 100, 1000, 10000], "1 10000 1")])
def test_a_histogram_lies_against_its_edges_and_its_counter(edges, axis, browse):
    counts = save("a.zip", edges)
    found = drawn("a.zip/log").pivot(index="x", columns=["from", "to"], values="value")
    assert found.index.tolist() == [0, 10, 30] and found.columns.tolist() == list(zip(edges, edges[1:]))
    assert found.values.tolist() == counts.tolist()
    assert (frame("a.zip/log").get("data-x"), frame("a.zip/log").get("data-y")) == ("-5 40 0", axis)
    assert {"step", "speed (m/s)", "count"} <= set(figure("a.zip/log")[0])
    hover = urllib.request.urlopen(browse("a.zip") + "probe?path=log&view=plot&at-x=19&at-y=1.5").read()
    assert f"1 to {edges[edges.index(1) + 1]}, step 10" in hover.decode()


def test_each_run_has_a_panel():
    for name in "a.zip", "b.zip":
        save(name, [0, 1, 2])
    texts, panels = figure("?.zip/log")
    assert panels == 2 and {"a.zip", "b.zip"} <= set(texts)


def test_each_row_of_numpy_s_histograms_has_its_own_edges():
    random = np.random.default_rng(0)
    counts, edges = map(np.array, zip(*(np.histogram(random.normal(0, 2 + step, 500), 8) for step in range(3))))
    np.savez("a.npz", **{"step": [5, 6, 7], "loss": [3.0, 2, 1], "w/counts": counts, "w/edges": edges})
    found = drawn("a.npz", "--columns", "w").dropna()
    assert set(found["x"]) == {5, 6, 7} and figure("a.npz", "--columns", "w")[1] == 1
    for step, cells in found.groupby("x"):
        bins = np.searchsorted(edges[int(step) - 5], (cells["from"] + cells["to"]) / 2) - 1
        assert cells["value"].tolist() == counts[int(step) - 5][bins].tolist()
    np.savez("b.npz", **{"w/counts": counts, "w/edges": -edges})
    assert "edges of 'w/counts' do not rise" in refused("plot", "b.npz")


def test_rows_lie_along_the_innermost_counter_that_never_goes_back():
    np.savez("a.npz", step=[100, 200, 400], u=np.ones((3, 2)))
    assert drawn("a.npz")["y"].unique().tolist() == [100, 200, 400] and frame("a.npz").get("data-y") == "500 50 0"
    np.savez("b.npz", epoch=[0, 0, 1, 1], step=[0, 1, 0, 1], u=np.ones((4, 2)))
    assert drawn("b.npz")["y"].unique().tolist() == [0, 0.5, 1, 1.5] and "epoch" in figure("b.npz")[0]


@pytest.mark.parametrize("width", [400, 760])
def test_a_square_map_fills_its_room(width):
    np.save("u.npy", np.arange(3200.0).reshape(2, 40, 40))
    box = frame("u.npy", "--width", width)
    assert float(box.get("width")) == pytest.approx(float(box.get("height")), abs=0.2)
    assert float(box.get("width")) > 0.55 * width


def test_numbered_cells_have_whole_ticks():
    np.save("u.npy", np.full((1, 2, 2), 500))
    assert not [text for text in figure("u.npy")[0] if "." in text]
