"""Paths, which join the rows in their order."""
import xml.etree.ElementTree as ET

import numpy as np
import pandas as pd
import pytest
from drawing import SVG, drawn, notes
from harness import datafs, refused

T = np.linspace(0, 4 * np.pi, 101)
ORBIT = pd.DataFrame({"t": T, "x": 3 * np.cos(T), "y": np.sin(T), "v": -300 * np.sin(T)}).round(3)


def picture(*words):
    """The pixels to a unit of x and of y, and the pieces of the first line in those units."""
    datafs("plot", *words, "-o", "out.svg")
    root = ET.parse("out.svg").getroot()
    box = root.find(f"{SVG}rect[@class='frame']")
    left, top, width, height = (float(box.get(name)) for name in ("x", "y", "width", "height"))
    (x0, x1, _), (y0, y1, _) = (map(float, box.get(name).split()) for name in ("data-x", "data-y"))
    scale = np.array([width / (x1 - x0), height / (y1 - y0)])
    pieces = root.find(f"{SVG}g/{SVG}path").get("d").split("M")[1:]
    pixels = [np.array([pair.split(",") for pair in piece.split()], float) for piece in pieces]
    return scale, [(points - [left, top]) / scale * [1, -1] + [x0, y1] for points in pixels]


@pytest.mark.parametrize("words", [["-x", "x"], ["--kind", "path"]])
def test_an_orbit_keeps_its_rows_in_order(words):
    ORBIT.to_csv("orbit.csv", index=False)
    found = drawn("orbit.csv", "--columns", "y", *words)
    assert found[["x", "mean"]].values.tolist() == ORBIT[["x", "y"]].values.tolist()


@pytest.mark.parametrize("options", [[], ["--width", 400], ["--x-range", "0:3"], ["--height", 150]])
def test_only_axes_of_one_space_have_one_scale(options):
    ORBIT.to_csv("orbit.csv", index=False)
    scale, _ = picture("orbit.csv", "-x", "x", "--columns", "y", *options)
    assert scale[0] == pytest.approx(scale[1], 0.005)
    scale, _ = picture("orbit.csv", "-x", "x", "--columns", "v", *options)
    assert scale[0] > 10 * scale[1]


def test_a_circle_has_no_flat_sides():
    angle = np.linspace(0, 2 * np.pi, 1000)
    np.savez("circle.npz", x=np.cos(angle), y=np.sin(angle))
    scale, [points] = picture("circle.npz", "-x", "x")
    middles = (points[1:] + points[:-1]) / 2
    assert np.abs(np.hypot(*middles.T) - 1).max() * scale[0] < 0.25


def test_each_run_of_each_group_has_its_line():
    runs = [ORBIT.assign(body=body, seed=seed, y=ORBIT.y + seed) for body in "ab" for seed in (1, 2)]
    pd.concat(runs).sort_values("t", kind="stable").to_csv("all.csv", index=False)
    found = drawn("all.csv", "-x", "x", "--columns", "y", "--by", "body")
    np.testing.assert_allclose(found["mean"], pd.concat(runs).y)
    assert found["series"].unique().tolist() == ["a", "b"]
    assert "takes no mean" in refused("plot", "all.csv", "--kind", "path", "--mean")


@pytest.mark.parametrize("x", [np.tile(np.arange(50.0), 3), np.random.default_rng(0).permutation(50) / 2,
                               np.repeat(np.r_[0:20, 20:0:-1], 5) / 2])
def test_sweeps_stay_lines(x):
    pd.DataFrame({"T": x, "E": x ** 2}).to_csv("sweep.csv", index=False)
    assert drawn("sweep.csv", "-x", "T")["x"].tolist() == sorted(set(x))


def test_a_path_that_turns_only_after_many_rows_is_one():
    angle = np.linspace(0, 2 * np.pi, 300_000)
    np.savez("slow.npz", x=np.cos(angle), y=np.sin(angle))
    assert notes("slow.npz", "-x", "x") == "joined in the order of the rows"
    _, pieces = picture("slow.npz", "-x", "x")
    assert sum(map(len, pieces)) < 10_000


def test_a_long_path_is_thinned_within_two_pixels_and_keeps_its_gap():
    angle = np.arange(1_000_000) / 40
    x, y = np.cos(angle), np.sin(angle)
    x[700_000:700_100] *= 2
    y[np.abs(x) < 0.2] = np.nan
    np.savez("long.npz", x=x, y=y)
    scale, pieces = picture("long.npz", "--kind", "path")
    assert sum(map(len, pieces)) < 20_000
    steps = np.concatenate([np.linspace(piece[:-1], piece[1:], 30).reshape(-1, 2) for piece in pieces])
    for point in np.c_[x, y][np.r_[0:1_000_000:5003, 700_000:700_100]]:
        assert np.isnan(point[1]) or np.abs((steps - point) * scale).max(axis=1).min() < 2
    assert np.abs(steps[:, 0]).min() > 0.19
