"""The page of `datafs browse`, in headless Chromium."""
import io
import json
import os
import pathlib

import numpy as np
import pandas as pd
from harness import datafs, wait_until, write
from page import Keys, chromium, page, webdriver  # noqa: F401

NASTY = '<script>&"'


def test_a_running_job_is_opened_sorted_plotted_and_followed(page, browse, simulation, fuse):
    os.mkdir("runs")
    program = simulation("mount", "live")

    def log(loss, time):
        assert [program(f"append t/loss {loss}"), program(f"append t/time {time}")] == ["ok", "ok"]

    for loss, time in (3, 500), (1, 900), (2, 100):
        log(loss, time)
    assert [program("autosave runs/job.zip"), program("flush")] == ["ok", "ok"]
    page.open(browse("runs"))
    page.find("#tree div", "job.zip").click()
    page.find("#tree div", "t").click()
    page.shows_row(3, 500)
    page.find("th button", "loss").click()
    page.shows_row(1, 900)
    log(0.5, 700)
    program("flush")
    page.shows_row(0.5, 700)
    page.shows("#count", "4 rows")

    page.find("button", "Plot").click()
    page.shows("svg text", "time")
    page.find("input[value=time]").click()
    wait_until(lambda: "time" not in page.texts("svg text"))
    log(80, 0)
    program("flush")
    page.shows("svg text", "80")
    page.driver.refresh()
    page.shows("svg text", "80")
    assert "time" not in page.texts("svg text")


def test_a_million_rows_by_keyboard(page, browse):
    np.savez("big.npz", i=np.arange(1_000_000), odd=np.arange(1_000_000) % 2)
    page.open(browse("."))
    page.find("#tree div", "big.npz")
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.shows("#count", "1,000,000 rows")
    rows = page.find("[aria-label=Rows]")
    rows.send_keys(Keys.END)
    page.shows_row(999_999, 1, row="last")
    rows.send_keys(Keys.HOME, Keys.ARROW_DOWN)
    page.shows_row(1, 1)
    page.driver.execute_script("arguments[0].scrollTop = arguments[0].scrollHeight / 2", rows)
    wait_until(lambda: abs(int(page.texts("tbody td")[0]) - 500_000) < 1000)
    page.find("[aria-label=Filter]").send_keys("odd == 1 and i < 7", Keys.ENTER)
    page.shows_row(5, 1, row="last")
    page.find("[aria-label=Filter]").send_keys(" and nothing", Keys.ENTER)
    wait_until(lambda: "the column 'nothing'" in page.texts("[role=alert]")[0])


def test_plots_overlay_zoom_and_give_their_values(page, browse):
    for run in 1, 2:
        write(f"runs/seed{run}.csv", "step,y\n" + "".join(f"{i},{run * i}.25\n" for i in range(101)))
    page.open(browse("runs"), path="seed1.csv", view="plot")
    page.find("summary", "Overlay runs").click()
    page.find("input[value='seed2.csv']").click()
    page.shows("svg text", "seed2.csv")
    page.find("summary", "Overlay runs").click()
    page.find(".picture").send_keys(Keys.ARROW_RIGHT)
    page.shows(".values", "seed1.csv at step 52: 52.25\nseed2.csv at step 52: 104.25")
    webdriver.ActionChains(page.driver).move_to_element(page.find(".frame")).perform()
    page.shows(".values", "seed1.csv at step 50: 50.25\nseed2.csv at step 50: 100.25")
    webdriver.ActionChains(page.driver).click_and_hold().move_by_offset(200, 0).release().perform()
    low_end = "return parseFloat(document.querySelector('.frame').dataset.x)"
    wait_until(lambda: 49 < page.driver.execute_script(low_end) < 51)
    assert "x-range" in page.driver.current_url


def test_a_tensor_has_a_row_slider(page, browse):
    np.save("act.npy", np.arange(300, 312).reshape(3, 2, 2))
    page.open(browse("act.npy"))
    page.shows("svg text", "row 2")
    page.find("[type=range]").send_keys(Keys.HOME)
    page.shows("svg text", "row 0")
    assert page.texts("svg g text") == ["300", "301", "302", "303"]


def test_saved_queries_are_buttons_and_names_stay_text(page, browse):
    datafs("set", f"a.zip/{NASTY}/{NASTY}", 1.5, 7.5, 3.5)
    datafs("meta", f"a.zip/{NASTY}", "queries=" + json.dumps({NASTY: {"where": f"`{NASTY}` > 2"}}), f"{NASTY}={NASTY}")
    page.open(browse("a.zip"), path=NASTY)
    page.shows_row(1.5)
    page.find("#queries button", NASTY).click()
    page.shows_row(7.5)
    for selector in "#tree div", "[role=tab]", "th button":
        page.shows(selector, NASTY)
    page.find("button", "Plot").click()
    page.shows("svg text", NASTY)
    light = page.find(".paper").value_of_css_property("fill")
    page.find("#theme").click()
    assert page.find(".paper").value_of_css_property("fill") != light
    page.find("button", "Metadata").click()
    page.shows(".about td", NASTY)
    assert len(page.texts("script")) == 1


def test_the_wheel_moves_a_long_table_by_a_few_rows(page, browse):
    np.savez("big.npz", i=np.arange(1_000_000))
    page.open(browse("big.npz"))
    origin = webdriver.common.actions.wheel_input.ScrollOrigin.from_element(page.find("[aria-label=Rows]"))
    webdriver.ActionChains(page.driver).scroll_from_origin(origin, 0, 120).perform()
    page.shows_row(5)


def test_views_keep_their_state_through_modes_tabs_history_and_a_reload(page, browse):
    write("t.csv", "t,a,b\n" + "".join(f"{i},{i},{-i}\n" for i in range(500)))
    datafs("cp", "t.csv", "run.zip/log/a/b/c")
    for folder in "fast", "slow":
        write(f"top/deep/{folder}/run.zip", open("run.zip", "rb").read())
    page.open(browse("top"), path="deep/fast/run.zip/log/a/b/c")
    page.find("[aria-label=Rows]").send_keys(Keys.ARROW_DOWN * 7)
    page.shows_row(7, 7, -7)
    page.click("button", "Plot")
    page.click("input[value=b]")
    page.find(".picture").send_keys("+")
    page.settle()
    picture = page.texts("svg text")
    page.click("button", "Table")
    page.shows_row(7, 7, -7)
    page.driver.back()
    wait_until(lambda: page.texts("svg text") == picture)
    page.driver.forward()
    page.shows_row(7, 7, -7)
    page.click("button", "Plot")

    page.run("location.hash = 'path=deep/slow/run.zip/log/a/b/c'")
    titles = ["…/fast/run.zip/…/b/c", "…/slow/run.zip/…/b/c"]
    wait_until(lambda: page.texts("[role=tab]") == titles)
    page.find("[data-path='deep/slow/run.zip/log/a/b/c'][aria-selected=true]")
    page.click("#theme")
    theme = page.run("return document.documentElement.dataset.theme")
    page.driver.refresh()
    page.settle()
    assert page.texts("[role=tab]") == titles and page.run("return document.documentElement.dataset.theme") == theme
    page.click("[role=tab]", titles[0])
    page.find("#tree [aria-selected=true]")
    assert page.texts("svg text") == picture and len(page.texts("#tree [aria-selected=true]")) == 1


def test_the_active_tab_and_the_menus_are_in_sight_in_a_narrow_window(page, browse):
    names = [f"a_run_with_a_long_name_{i}.csv" for i in range(8)]
    for name in names:
        write(f"runs/{name}", "t,y\n0,1\n1,2\n")
    page.driver.set_window_size(800, 700)
    page.open(browse("runs"))
    for name in names:
        page.click("#tree div", name)
    is_in_sight = "const box = arguments[0].getBoundingClientRect(); return box.left >= 0 && box.right <= innerWidth"
    assert page.run(is_in_sight, page.find("[role=tab][aria-selected=true]"))
    page.click("button", "Plot")
    page.click("summary", "Overlay runs")
    page.find("details button", "All")
    assert page.run(is_in_sight, page.find("details > div"))
    page.click(".body > p.hint")
    assert page.texts("details[open]") == []
    page.click("summary", "Overlay runs")
    page.click("details button", "All")
    assert page.download()["series"].unique().tolist() == names and page.texts("details[open]") == []


def test_warnings_are_shown_once_and_slow_work_is_marked(page, browse):
    write("t.dat", "t x\n0 1\nWARNING: too hot at step 1\n1 2\n")
    page.open(browse("t.dat"), view="table")
    page.click("th button", "x")
    assert [text for text in page.texts(".warnings span") if "too hot" in text] == page.texts(".warnings span") != []
    assert len(page.texts(".warnings li")) == 1
    assert page.run("document.querySelector('th button').click(); return !document.querySelector('.busy').hidden")
    page.click(".warnings button")
    page.click("th button", "x")
    assert page.texts(".warnings li") == []


def test_plain_files_are_text_or_pictures_and_never_script(page, browse):
    write("top/config.txt", "lrate = 0.04\nepochs = 50\n")
    write("top/long.log", "a line of the log\n" * 20000 + "the end\n")
    write("top/x.svg", '<svg xmlns="http://www.w3.org/2000/svg" onload="window.ran = 1"/>')
    write("top/x.png", "<html><script>window.ran = 1</script>")
    address = browse("top")
    page.open(address, path="config.txt")
    assert page.texts("pre") == ["lrate = 0.04\nepochs = 50\n"]
    assert page.fetch("original").read() == b"lrate = 0.04\nepochs = 50\n"
    write("top/screen.png", page.driver.get_screenshot_as_png())
    page.click("#tree div", "screen.png")
    wait_until(lambda: page.run("return document.querySelector('img').naturalWidth") > 700)
    page.click("#tree div", "long.log")
    page.click("button", "Show more")
    assert page.texts("pre")[0].endswith("the end\n")
    for name in "x.svg", "x.png":
        page.click("#tree div", name)
        assert "window.ran" in page.texts("pre")[0] and page.texts("img") == []
        assert page.fetch("original").headers["Content-Type"] == "application/octet-stream"
    page.driver.get(f"{address}image?path=x.svg")
    assert page.run("return window.ran") is None and "not a raster image" in page.texts("body")[0]


def test_a_heat_map_steps_plays_and_is_filtered_by_its_counters(page, browse):
    np.savez("a.npz", epoch=[0, 0, 1, 1], trial=[0, 1, 0, 1], act=np.arange(16.0).reshape(4, 2, 2) + 100)
    page.open(browse("a.npz"), path="act")
    page.shows("svg text", "row 3: epoch 1, trial 1")
    page.click("[aria-label='Previous row']")
    assert "row 2: epoch 1, trial 0" in page.texts("svg text") and page.download()["value"][0] == 108
    page.enter("Filter", "trial == 1")
    page.shows("svg text", "row 1: epoch 1, trial 1")
    page.run("""window.seen = [];
        new MutationObserver(() => seen.push(document.querySelector('svg .faint').textContent))
            .observe(document.querySelector('.picture'), {childList: true, characterData: true, subtree: true})""")
    page.find("button", "Play").click()
    wait_until(lambda: page.run("return seen")[-2:] == ["row 0: epoch 0, trial 1", "row 1: epoch 1, trial 1"])
    page.shows("button", "Play")


def test_filters_sorting_and_downloads(page, browse, sample):
    write("t.csv", "-logp,n\n2,1\n3,2\n1,3\n")
    page.open(browse("."), path="run.zip/log/trial")
    example = page.find("[aria-label=Filter]").get_attribute("placeholder").split(": ")[1]
    page.enter("Filter", example)
    assert page.texts("[role=alert]") == [""] and page.texts("#count") == ["12 rows"]
    page.enter("Filter", "nothing > 1")
    assert page.texts("#downloads a[href]") == [] != page.texts("#downloads a")
    page.click("#tree div", "t.csv")
    for expected in [1, 2, 3], [3, 2, 1], [2, 3, 1]:
        page.click("th button", "-logp")
        assert page.download().iloc[:, 0].tolist() == expected


def test_shift_click_does_not_take_the_folder_along(page, browse):
    for name in "ab":
        write(f"top/{name}.csv", "x\n1\n")
    page.open(browse("top"))
    for name in "ab":
        webdriver.ActionChains(page.driver).key_down(Keys.SHIFT).click(page.find("#tree div", f"{name}.csv")).key_up(
            Keys.SHIFT).perform()
        page.settle()
    assert page.command() == "datafs cat top/a.csv top/b.csv"


def test_a_tooltip_follows_a_live_plot_and_keeps_off_it(page, browse):
    def log(y):
        write("t.csv", "t,y\n" + "".join(f"{t},{y}\n" for t in range(50)))

    log(1 / 3)
    page.open(browse("t.csv"), view="plot")
    page.find(".picture").send_keys(Keys.ARROW_RIGHT)
    wait_until(lambda: page.texts(".values")[0].endswith(": 0.333333"))
    log(2.5)
    wait_until(lambda: page.texts(".values")[0].endswith(": 2.5"))
    tip, frame = (page.run("return arguments[0].getBoundingClientRect()", page.find(name))
                  for name in (".values", ".frame"))
    assert tip["top"] >= frame["bottom"] or tip["bottom"] <= frame["top"]


def save_by_click(page, form, name):
    page.driver.execute_cdp_cmd("Browser.setDownloadBehavior",
                                {"behavior": "allow", "downloadPath": os.path.abspath("saved")})
    page.click("#downloads a", form)
    path = pathlib.Path("saved", name)
    wait_until(lambda: path.exists() and os.listdir("saved") == [name] and path.stat().st_size != 0)
    content = path.read_bytes()
    path.unlink()
    return content


def test_a_logged_tensor_has_its_own_metadata_table_and_downloads(page, browse):
    act = np.random.default_rng(1).random((4, 1, 2))
    os.mkdir("top")
    np.savez("a.npz", **{"log/epoch": [0, 1, 2, 3], "log/loss": [4.5, 3, 2, 1], "log/act": act})
    datafs("cp", "a.npz", "top/a.zip")
    datafs("meta", "top/a.zip/log/act", "unit=mV")
    page.open(browse("top"), path="a.zip/log/act")
    page.shows("svg text", "row 3: epoch 3")
    page.click("button", "Table")
    rows = pd.DataFrame({"epoch": range(4), "act[0,0]": act[:, 0, 0], "act[0,1]": act[:, 0, 1]})
    assert page.texts("th[data-name]") == list(rows) and page.download().equals(rows)
    assert np.array_equal(np.load(io.BytesIO(save_by_click(page, ".npy", "act.npy"))), act)
    page.enter("Filter", "epoch > 1")
    assert np.array_equal(np.load(io.BytesIO(page.fetch(".npy").read())), act[2:])
    page.click("#downloads a", ".vti")
    assert "without a filter" in page.find("#failed-download [role=alert]").text
    page.click("button", "Metadata")
    assert page.texts(".about td") == ["top/a.zip/log/act", "value", "float64", "(4, 1, 2)", "mV"]
    assert np.array_equal(np.load(io.BytesIO(page.fetch(".npy").read())), act)


def test_a_stat_has_its_band_and_a_run_offers_its_levels(page, browse, sample):
    trials = pd.DataFrame([(epoch, 0.25 * trial + epoch) for epoch in range(3) for trial in range(4)],
                          columns=["epoch", "sse"])
    expected = trials.groupby("epoch")["sse"].agg(["mean", "sem"]).reset_index().to_numpy()
    datafs("cp", "run.zip", "other.zip")
    page.open(browse("."), path="run.zip/log/epoch/sse")
    assert len(page.texts(".frame")) == 1 and {"epoch", "mean ± sem"} <= set(page.texts("svg text"))
    np.testing.assert_allclose(page.download()[["x", "mean", "error"]], expected, rtol=1e-6)
    page.click("summary", "Overlay runs")
    page.click("details button", "All")
    assert page.command() == "datafs plot './*.zip/log/epoch' --columns sse" and len(page.download()) == 6

    page.click("#tree div", "run.zip")
    page.click("button", "Plot")
    assert page.texts("[aria-label=Level] option") == ["all", "log/epoch", "log/trial"]
    page.choose("Level", "log/epoch")
    page.click("input[value='hits/mean']")
    np.testing.assert_allclose(page.download()[["x", "mean", "error"]], expected, rtol=1e-6)
    page.choose("Level", "log/trial")
    assert page.command() == "datafs plot ./run.zip/log/trial" and any("trial" in one for one in page.texts("svg text"))
    page.click("button", "Table")
    assert page.download()[["epoch", "sse"]].equals(trials)

    page.open(browse("run.zip/log/epoch/sse"), view="table")
    assert page.texts("th[data-name]") == ["mean", "sd", "sem", "count"]


def select(page, selector):
    script = "const text = arguments[0].firstChild; getSelection().setBaseAndExtent(text, 0, text, text.length)"
    page.run(script, page.find(selector))
    return page.run("return String(getSelection())")


def test_an_update_keeps_selected_text_and_the_focus(page, browse):
    def selected_and_focused():
        return [page.run("return String(getSelection())"), page.driver.switch_to.active_element]

    write("top/t.csv", "step,y\n0,12.5\n1,13.5\n")
    page.open(browse("top"), path="t.csv")
    heading = page.find("th button", "y")
    page.run("arguments[0].focus()", heading)
    assert select(page, "tbody td:last-child") == "12.5"
    write("top/t.csv", "step,new,y\n0,7,12.5\n1,8,13.5\n2,9,14.5\n")
    page.shows_row(2, 9, 14.5, row="last")
    assert selected_and_focused() == ["12.5", heading]

    page.click("button", "Plot")
    box = page.find("input[value=y]")
    page.run("arguments[0].focus()", box)
    write("top/t.csv", "step,new,z,y\n0,7,1,12.5\n1,8,2,13.5\n")
    page.find("input[value=z]")
    assert page.driver.switch_to.active_element == box

    page.click("button", "File")
    script = "const text = arguments[0].firstChild; getSelection().setBaseAndExtent(text, 5, text, 8)"
    page.run(script, page.find("pre"))
    with open("top/t.csv", "a") as file:
        file.write("2,9,3,99\n")
    wait_until(lambda: page.texts("pre")[0].endswith("99\n"))
    assert selected_and_focused()[0] == "new"


def test_a_new_run_leaves_selected_text_and_the_focus_among_the_others(page, browse):
    def add_run(seed):
        np.savez("new.npz", **{"params/lr": 0.1, "params/seed": seed, "log/step": [0, 1], "log/y": [seed, 2.5]})
        os.rename("new.npz", f"top/s{seed}.npz")

    os.mkdir("top")
    add_run(2)
    add_run(3)
    page.open(browse("top"))
    box = page.find("input[value='s3.npz']")
    page.run("arguments[0].focus()", box)
    grouping = select(page, "#groups")
    add_run(1)
    page.shows("#count", "3 of 3 runs")
    page.settle()
    assert page.run("return String(getSelection())") == grouping != "" and page.driver.switch_to.active_element == box


def test_a_picture_stays_where_it_is_while_its_run_changes(page, browse):
    page.driver.set_window_size(500, 1500)
    write("tall.png", page.driver.get_screenshot_as_png())
    page.driver.set_window_size(1200, 600)
    datafs("set", "a.zip/x", 1)
    datafs("cp", "tall.png", "a.zip/tall.png")
    page.open(browse("a.zip"), path="tall.png")
    wait_until(lambda: page.run("return document.querySelector('img').naturalHeight") > 1000)
    picture, region = page.find("img"), page.find("[aria-label=File]")
    source, path = picture.get_attribute("src"), select(page, ".about td")
    page.run("arguments[0].scrollTop = 300", region)
    datafs("meta", "a.zip/tall.png", "note=new")
    page.shows(".about td", "new")
    assert picture.get_attribute("src") == source and page.run("return String(getSelection())") == path
    assert page.run("return arguments[0].scrollTop", region) >= 300


def test_hiding_one_of_400_columns_drops_no_other(page, browse):
    rows = pd.DataFrame(np.random.default_rng(2).random((3, 400))).add_prefix("a_column_with_a_long_name_")
    rows.insert(0, "label", list("abc"))
    rows.to_csv("wide.csv", index=False)
    left = rows.drop(columns=rows.columns[2])
    page.open(browse("wide.csv"))
    page.click("summary", "Columns")
    page.click(f"input[value={rows.columns[2]}]")
    assert page.texts("#count") == ["3 rows, the first 300 of 400 columns"] and page.download().equals(left)
    page.click("button", "Summary")
    page.click("summary", "Columns")
    page.click(f"input[value={rows.columns[2]}]")
    np.testing.assert_allclose(page.download()["mean"], left.mean(numeric_only=True))


def test_any_file_is_seen_as_text_and_downloaded_in_a_tab_of_its_own(page, browse):
    files = {"config.txt": b"lr = 1\n", "config.txt.bak": b"lr = 2\n", "good.csv": b"# a note\na,b\n1,2\n",
             "open.csv": b'a,b\n1,"2\n3,4,5\n6\n', "cut.json": b'{"a": [1,', "cut.npy": b"\x93NUMPY\x01\x00v",
             "cut.zip": b"PK\x03\x04\x00\x00"}
    for name, content in files.items():
        write(f"top/{name}", content)
    page.open(browse("top"))
    for name, content in files.items():
        page.click("#tree div", name)
        page.click("button", "File")
        text = content.decode() if b"\0" not in content else repr(content)[2:-1]
        assert page.texts("pre") == [text] and page.fetch("original").read() == content
    assert page.texts("[role=tab]") == ["/", *files] and "cut.zip" in page.texts(".warnings span")[0]
    assert save_by_click(page, "original", "cut.zip") == files["cut.zip"]
    os.remove("top/cut.zip")
    page.click("#downloads a", "original")
    assert "cut.zip" in page.find("#failed-download [role=alert]").text


def test_each_change_of_an_option_is_a_step_for_back(page, browse):
    def controls():
        page.settle()
        fields = [page.find(f"[aria-label={label}]").get_property("value") for label in ("Filter", "Kind", "Smooth")]
        return [*fields, page.find("input[value=b]").is_selected(), page.command()]

    curves = {"a": [1.5, 4, 2, 8, 5, 7], "b": [2.5, 1, 3, 5, 4, 6]}
    np.savez("a.npz", step=range(6), **curves, **{"of/act": np.ones((6, 2, 2))})
    page.open(browse("a.npz"), view="plot")
    seen = [controls()]
    for act in (lambda: page.enter("Filter", "step > 0"), lambda: page.choose("Kind", "line"),
                lambda: page.enter("Smooth", "3"), lambda: page.click("input[value=b]")):
        act()
        seen.append(controls())
    assert seen[0][:4] == ["", "", "", True] and seen[-1][:4] == ["step > 0", "line", "3", False]
    for go, states in (page.driver.back, seen[-2::-1]), (page.driver.forward, seen[1:]):
        for state in states:
            go()
            wait_until(lambda: page.command() == state[-1])
            assert controls() == state

    page.run("location.hash = 'path=of/act'")
    page.shows("svg text", "row 5: step 5")
    for _ in range(3):
        page.click("[aria-label='Previous row']")
    page.shows("svg text", "row 2: step 2")
    page.driver.back()
    page.shows("svg text", "row 5: step 5")
