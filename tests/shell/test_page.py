"""The page of `datafs browse`, in headless Chromium."""
import json
import os
import shutil
import urllib.parse

import numpy as np
import pytest
from harness import datafs, wait_until, write

webdriver = pytest.importorskip("selenium.webdriver")
Keys = webdriver.Keys
NASTY = '<script>&"'


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, **options):
        self.driver.get(f"{address}#{urllib.parse.urlencode(options)}")

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def shows(self, selector, text):
        wait_until(lambda: text in self.texts(selector))

    def find(self, selector, text=None):
        wait_until(lambda: any(text in (None, one) for one in self.texts(selector)))
        found = self.driver.find_elements("css selector", selector)
        return found[0 if text is None else self.texts(selector).index(text)]

    def shows_row(self, *cells, row="first"):
        wait_until(lambda: self.texts(f"tbody tr:{row}-child td") == list(map(str, cells)))

    def press(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()


@pytest.fixture(scope="module")
def chromium():
    if not shutil.which("chromium") or not shutil.which("chromedriver"):
        pytest.skip("chromium or chromedriver is not installed")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for flag in ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking",
                 "disable-component-update", "disable-sync", "disable-dev-shm-usage", "window-size=1200,900"]:
        options.add_argument(f"--{flag}")
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    driver = webdriver.Chrome(options=options, service=webdriver.chrome.service.Service(shutil.which("chromedriver")))
    yield driver
    driver.quit()


@pytest.fixture
def page(chromium, browse):
    yield Page(chromium)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []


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
    page.find("summary").click()
    page.find("input[value='seed2.csv']").click()
    page.shows("svg text", "seed2.csv")
    page.find("summary").click()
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
    assert "303" in page.texts("svg text") and "311" not in page.texts("svg text")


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
