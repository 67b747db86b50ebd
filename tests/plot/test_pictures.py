"""`datafs plot`, and the pictures that it writes."""
import xml.etree.ElementTree as ET

import numpy as np
from harness import datafs, frame, read, refused, sh, write
from series import autoregressive

SVG = "{http://www.w3.org/2000/svg}"
NASTY = '<script>&"'


def picture(*words):
    datafs("plot", *words, "-o", "out.svg")
    return ET.parse("out.svg").getroot()


def texts(root):
    return [element.text for element in root.iter(f"{SVG}text")]


def lines(root):
    """The lines of the first panel, as the numbers that their points stand for."""
    box = root.find(f"{SVG}rect[@class='frame']")
    left, top, width, height = (float(box.get(name)) for name in ("x", "y", "width", "height"))
    (x0, x1, _), (y0, y1, _) = (map(float, box.get(name).split()) for name in ("data-x", "data-y"))
    for path in root.find(f"{SVG}g").findall(f"{SVG}path[@fill='none']"):
        x, y = np.array([pair.split(",") for pair in path.get("d")[1:].split()], float).T
        yield x0 + (x - left) / width * (x1 - x0), y1 - (y - top) / height * (y1 - y0)


def test_a_million_points_keep_their_spikes_and_their_gap():
    y = np.random.default_rng(0).normal(size=1_000_000)
    y[123_456], y[900_001], y[500_000:550_000] = 80, -60, np.nan
    np.save("y.npy", y)
    (x1, y1), (x2, y2) = lines(picture("y.npy"))
    assert len(x1) + len(x2) < 3000
    np.testing.assert_allclose([y1.max(), y2.min()], [80, -60], atol=0.1)
    np.testing.assert_allclose([x1[y1.argmax()], x1[-1], x2[0]], [123_456, 500_000, 550_000], atol=200)


def test_conditions_are_compared_across_seeds():
    for condition, slope in ("fast", 3), ("slow", 1):
        for seed in range(3):
            write(f"{condition}/{seed}.csv", "epoch,sse\n" + "".join(f"{e},{slope * e + seed}\n" for e in range(30)))
    root = picture("fast/*.csv", "slow/*.csv", "--mean")
    assert {"fast", "slow", "epoch", "sse", "mean ± err of up to 3 rows"} <= set(texts(root))
    for (x, y), slope in zip(lines(root), (3, 1), strict=True):
        np.testing.assert_allclose(y, slope * x + 1, atol=0.1)
    root = picture("fast/*.csv", "--where", "epoch >= 10", "--calc", "twice=2*sse", "--columns", "twice")
    assert {"0.csv", "1.csv", "2.csv", "twice"} <= set(texts(root))
    np.testing.assert_allclose([y[0] for _, y in lines(root)], [60, 62, 64], atol=0.1)


def test_names_stay_text():
    write("t.tsv", f"{NASTY}\tkind\n1\t{NASTY}\n2\t\x1b[31m\n".replace(NASTY, '"<script>&"""'))
    words = ["t.tsv", "--kind", "bar", "--title", NASTY, "--hline", f"1:{NASTY}"]
    root = picture(*words)
    assert texts(root).count(NASTY) == 4
    assert not [element for element in root.iter() if "script" in element.tag]
    assert "\x1b" not in datafs("plot", *words)


def test_the_terminal_shows_the_shape_within_its_width():
    write("t.csv", "step,up\n" + "".join(f"{i},{i}.5\n" for i in range(100)))
    rows = datafs("plot", "t.csv", "--width", 50, "--height", 8).splitlines()
    assert max(map(len, rows)) <= 50 and rows[0] == "up" and rows[-1].strip() == "step"
    starts = [next(i for i, c in enumerate(row) if "⠁" <= c <= "⣿") for row in rows[1:9]]
    assert starts == sorted(set(starts), reverse=True)


def test_mistakes_are_named():
    write("t.csv", "a,b,s\n1,2,x\n")
    assert "the column 'c'" in refused("plot", "t.csv", "--columns", "c")
    assert "'s' holds string" in refused("plot", "t.csv", "--columns", "s", "--kind", "line")
    assert "a log axis cannot end at 0" in refused("plot", "t.csv", "--log", "y", "--y-range", "0:")
    assert "ends in .svg" in refused("plot", "t.csv", "-o", "t.png", status=2)
    assert "is being read" in refused("plot", "t.csv", "-o", "t.csv", status=2)
    assert "LOW:HIGH" in refused("plot", "t.csv", "--x-range", "3", status=2)
    assert read("t.csv") == "a,b,s\n1,2,x\n"


def test_the_mount_has_the_live_plot(fuse, simulation):
    program = simulation("mount", "live")
    program("append x 1")
    for count in 2, 3:
        program(f"append x {count}")
        (_, y), = lines(ET.fromstring(sh("cat live/x.svg")))
        np.testing.assert_allclose(y, [1, 2, 3][:count], atol=0.01)


def test_padding_is_not_counted_and_sparse_values_are_joined():
    write("log.csv", "epoch,step,train,val\n0,9,1.0,\n0,19,0.8,\n0,19,,0.9\n1,29,0.6,\n1,39,0.5,\n1,39,,0.7\n")
    root = picture("log.csv", "--columns", "val")
    np.testing.assert_allclose(list(lines(root)), [[[19, 39], [0.9, 0.7]]], atol=0.02)
    assert "step" in texts(root) and not any("rows" in text for text in texts(root))
    write("padded.csv", "x,y\n1,1\n1,2\n1,\n2,3\n")
    assert "mean ± err of up to 2 rows" in texts(picture("padded.csv", "-x", "x"))


def band(root):
    """The height of the first panel's band at its first point."""
    box = root.find(f"{SVG}rect[@class='frame']")
    low, high, _ = map(float, box.get("data-y").split())
    outline = next(path for path in root.find(f"{SVG}g") if path.get("fill") != "none").get("d")
    x, y = np.array([pair.split(",") for pair in outline.strip("MZz").split()], float).T
    return np.ptp(y[x == x.min()]) / float(box.get("height")) * (high - low)


def test_a_sweep_is_drawn_with_the_errors_that_stats_gives():
    for t in 3, 1, 2:
        for seed in range(4):
            np.savez(f"T{t}_s{seed}.npz", step=np.arange(4000), E=autoregressive(0.9, 4000, seed=9 * t + seed) + t / 5)
    runs = ["*.npz", "--from-path", "T{T}_"]
    for options, stat, column, error, note in [
            (["--columns", "E", "--over", "source"], "mean,err", "E/mean", "E/err", "mean ± err over source"),
            (["--derive", "v=var(E)", "--over", "source"], "mean", "v", "v/err", "± error over source"),
            (["--columns", "E"], "mean,mcse", "E/mean", "E/mcse", "mean ± mcse of up to 16000 rows")]:
        table = frame("stats", *runs, *options, "--by", "T", "--stat", stat)
        root = picture(*runs, *options, "-x", "T", *(["--band", "mcse", "--mean"] if "mcse" in stat else []))
        np.testing.assert_allclose(list(lines(root)), [[[1, 2, 3], table[column]]], atol=0.005)
        np.testing.assert_allclose(band(root), 2 * table[error][0], rtol=0.03)
        assert note in texts(root)
    datafs("plot", "T1_s0.npz", "--burn-in", 100, warns="first 100 of 4000 rows")
    assert {"step", "T 3"} <= set(texts(picture(*runs, "--by", "T", "--over", "source")))
