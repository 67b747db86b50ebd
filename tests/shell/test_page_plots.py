"""How the page draws plots: their room, their axes, their marks and the numbers under the pointer."""
import json

import numpy as np
import pandas as pd
import pytest
from harness import datafs, sh, wait_until, write
from page import Keys, chromium, page, webdriver  # noqa: F401
from study import write_study


def write_run(name, y, **params):
    write(f"top/{name}/metrics.csv", pd.DataFrame({"step": range(len(y)), "y": y}).to_csv(index=False))
    write(f"top/{name}/config.json", json.dumps(params))


def ends(page, axis):
    """Of the first frame: the axis's two ends, and whether it is logarithmic."""
    return [float(word) for word in page.run(f"return document.querySelector('.frame').dataset.{axis}").split()]


def box_of(page, selector):
    return page.run("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)


def line_colors(page):
    return page.run("return [...document.querySelectorAll('svg g path[fill=none]')].map((line) => "
                    "line.getAttribute('stroke'))")


def drag(page, start, end):
    """Between two places in the first frame, as fractions of it from its top left."""
    frame = box_of(page, ".frame")
    mouse = webdriver.ActionChains(page.driver, duration=0)
    for (x, y), act in (start, mouse.click_and_hold), (end, mouse.release):
        mouse.w3c_actions.pointer_action.move_to_location(frame["left"] + x * frame["width"],
                                                          frame["top"] + y * frame["height"])
        act()
    mouse.perform()
    page.shows("button:not([hidden])", "Show all")
    page.settle()


def test_a_group_keeps_its_colour_and_its_legend_when_others_are_hidden(page, browse):
    rows = write_study().query("phase == 'test' and folder == 'slow' and lr == 0.2")
    page.open(browse("runs"), table="log/test", columns="loss")
    colors = line_colors(page)
    assert len(set(colors)) == 4
    page.enter("Filter", 'folder == "slow" and lr == 0.2')
    assert line_colors(page) == colors[3:] and "slow, lr 0.2" in page.texts("svg text")
    page.click("input[value='slow/4.zip']")
    found = page.download()
    assert line_colors(page) == colors[3:] and set(found["series"]) == {"slow, lr 0.2"}
    np.testing.assert_allclose(found[["mean", "error"]],
                               rows.query("run != 4").groupby("epoch")["loss"].agg(["mean", "sem"]))
    sh(page.command() + " -o same.csv")
    pd.testing.assert_frame_equal(pd.read_csv("same.csv", float_precision="round_trip"), found)


def test_runs_that_died_or_diverged_are_marked_on_their_curves(page, browse, simulation, fuse):
    write("top/README", "")
    for name, values in ("a", [1, 2, 3]), ("b", [4, 5]), ("c", [6, 7, "inf"]):
        job = simulation("mount", f"live_{name}")
        for command in *(f"append t/y {y}" for y in values), f"autosave top/{name}.zip", "flush":
            assert job(command) == "ok"
        if name == "b":
            dying = job
    page.open(browse("top"), table="t")
    assert len(page.texts("svg .stop")) == 1 and "c.zip (diverged)" in page.texts("svg text")
    dying.kill()
    page.shows("svg text", "b.zip (died)")
    assert len(page.texts("svg .stop")) == 2


@pytest.mark.parametrize("options", [dict(table="log/test", columns="loss"), dict(table="log/test"),
                                     dict(path="fast/1.zip/log/test", view="plot"),
                                     dict(path="fast/1.zip/log/test", view="plot", kind="heat")])
def test_a_plot_fills_its_room(page, browse, options):
    def fills():
        room, picture = box_of(page, ".picture"), box_of(page, ".picture svg")
        return all(0 <= room[length] - picture[length] < 30 for length in ("width", "height"))

    write_study()
    page.open(browse("runs"), **options)
    for size in (1280, 1300), (1500, 1600):
        page.driver.set_window_size(*size)
        wait_until(fills)


def test_the_axis_ends_close_to_a_band_that_dips_below_zero(page, browse):
    for seed, y in enumerate([[2.2, -0.05], [2.4, 0.25]]):
        write_run(f"s{seed}", y, seed=seed)
    page.open(browse("top"))
    last = page.download().iloc[-1]
    assert last["mean"] - last["error"] == pytest.approx(-0.05) and -0.15 < ends(page, "y")[0] <= -0.05


def test_a_parameter_can_have_a_log_axis(page, browse):
    rates = [0.0001, 0.001, 0.01, 0.1]
    for number, lr in enumerate(rates):
        for seed in 0, 1:
            write_run(f"r{number}_{seed}", [number + seed + 1] * 2, lr=lr, seed=seed)
    page.open(browse("top"), x="lr")
    assert page.find("input[value='Log x']").is_selected() and "--log x" in page.command()
    assert ends(page, "x")[2] == 1 and {"0.001", "0.01"} <= set(page.texts("svg text"))
    page.click("input[value='Log y']")
    assert ends(page, "x")[2] == ends(page, "y")[2] == 1 and "--log x,y" in page.command()
    assert page.download()[["x", "mean"]].values.tolist() == [[lr, number + 1.5] for number, lr in enumerate(rates)]
    page.click("input[value='Log x']")
    assert (ends(page, "x")[2], ends(page, "y")[2]) == (0, 1)
    page.click("input[value='Log x']")
    assert ends(page, "x")[2] == 1


@pytest.mark.parametrize("values", [[1, 100, 200, 300], [0, 0.001, 0.01, 0.1], [1, 2, 4]])
def test_a_parameter_that_does_not_spread_by_factors_has_a_linear_axis(page, browse, values):
    for number, size in enumerate(values):
        write_run(f"r{number}", [number] * 2, size=size)
    page.open(browse("top"), x="size")
    assert ends(page, "x")[2] == 0 and not page.find("input[value='Log x']").is_selected()


def test_the_pointer_reads_the_digits_that_the_error_or_the_axis_needs(page, browse):
    for seed, y in enumerate([-12345.65, -12345.718]):
        write_run(f"s{seed}", [y + 0.1, y, y - 0.1], seed=seed)
    write("top/clock.csv", "time,y\n1700000000.25,1.00000011\n1700000000.5,1.00000012\n1700000000.75,1.00000013\n")
    address = browse("top")
    for options, text in [(dict(path="s*/metrics.csv", mean=""), "step 1: -12345.684 ± 0.034"),
                          (dict(path="s1/metrics.csv"), "step 1: -12345.718"),
                          (dict(path="clock.csv"), "time 1700000000.5: 1.00000012")]:
        page.open(address, view="plot", **options)
        page.shows("svg text", text.split()[0])
        page.find(".picture").send_keys(Keys.ARROW_RIGHT)
        wait_until(lambda: page.texts(".values")[0].endswith(text))


def test_a_heat_map_zooms_both_ways_and_is_labelled_by_its_counter(page, browse):
    cells = np.arange(40.0 * 20).reshape(40, 20)
    np.savez("made.npz", **{"log/step": 100 * np.arange(40), "log/density": cells})
    datafs("cp", "made.npz", "a.zip")
    page.open(browse("a.zip"), path="log/density")
    assert "step" in page.texts("svg text") and ends(page, "y")[:2] == [3950, -50]
    drag(page, (0.26, 0.51), (0.49, 0.74))
    assert ends(page, "x")[:2] == pytest.approx([4.7, 9.3], abs=0.1)
    assert ends(page, "y")[:2] == pytest.approx([2910, 1990], abs=20)
    found = page.download().pivot(index="y", columns="column", values="value")
    assert found.index.tolist() == list(range(2000, 3000, 100)) and found.values.tolist() == cells[20:30, 5:10].tolist()
    page.find(".picture").send_keys("0")
    wait_until(lambda: ends(page, "x")[:2] == [-0.5, 19.5] and ends(page, "y")[:2] == [3950, -50])
    page.find(".picture").send_keys("+")
    wait_until(lambda: np.ptp(ends(page, "x")[:2]) == pytest.approx(10))
    assert np.ptp(ends(page, "y")[:2]) == pytest.approx(2000)


def test_a_square_map_fills_its_room_and_zooms(page, browse):
    np.savez("a.npz", step=[10, 20], field=np.arange(2.0 * 16 * 16).reshape(2, 16, 16))
    page.open(browse("a.npz"), path="field")
    frame, room = box_of(page, ".frame"), box_of(page, ".picture")
    assert frame["width"] == pytest.approx(frame["height"], abs=1) and 0.75 < frame["height"] / room["height"] < 1
    assert "row 1: step 20" in page.texts("svg text")
    drag(page, (0.01, 0.01), (0.11, 0.11))
    assert page.download()["value"].tolist() == [256, 257, 272, 273]


def test_a_zoom_shows_each_row_of_a_map_that_is_too_long_to_be_kept(page, browse):
    np.save("long.npy", np.arange(2_000_000.0).reshape(-1, 2))
    page.open(browse("long.npy"), view="plot", kind="heat", **{"y-range": "700000:700010", "x-range": "-0.5:0.5"})
    page.find(".picture").send_keys(Keys.ARROW_LEFT)
    wait_until(lambda: page.texts(".values")[0].startswith("row 700005,"))
    assert page.texts(".values")[0].endswith(": 1400010")
