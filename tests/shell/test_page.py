"""The page of `datafs browse`, in headless Chromium."""
import json
import os

import numpy as np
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
            .observe(document.querySelector('.picture'), {childList: true})""")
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
    wait_until(lambda: page.texts(".values")[0].endswith(": 0.33333"))
    log(2.5)
    wait_until(lambda: page.texts(".values")[0].endswith(": 2.5"))
    tip, frame = (page.run("return arguments[0].getBoundingClientRect()", page.find(name))
                  for name in (".values", ".frame"))
    assert tip["top"] >= frame["bottom"] or tip["bottom"] <= frame["top"]
