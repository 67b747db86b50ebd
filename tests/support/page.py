"""The page of `datafs browse` in headless Chromium, as fixtures."""
import io
import os
import shutil
import urllib.parse
import urllib.request

import pandas as pd
import pytest
from harness import wait_until

webdriver = pytest.importorskip("selenium.webdriver")
exceptions = pytest.importorskip("selenium.common.exceptions")
Keys = webdriver.Keys


class Page:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, **options):
        self.driver.get(f"{address}#{urllib.parse.urlencode(options, True)}")
        self.settle()

    def texts(self, selector):
        return self.driver.execute_script(
            "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)", selector)

    def shows(self, selector, text):
        wait_until(lambda: text in self.texts(selector))

    def find(self, selector, text=None):
        script = """const [selector, text] = arguments;
            return [...document.querySelectorAll(selector)].find((e) => text === null || e.textContent === text)"""
        return wait_until(lambda: self.run(script, selector, text))

    def shows_row(self, *cells, row="first"):
        wait_until(lambda: self.texts(f"tbody tr:{row}-child td") == list(map(str, cells)))

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def settle(self):
        is_drawn = "return document.querySelector('.busy')?.hidden && !!document.querySelector('.body > *')"
        wait_until(lambda: self.run(is_drawn))

    def click(self, selector, text=None):
        def lands():
            try:
                self.find(selector, text).click()
            except exceptions.StaleElementReferenceException:  # the page was drawn anew just then
                return False
            return True

        wait_until(lands)
        if selector == "summary":  # a menu is filled some time after it opens
            wait_until(lambda: not self.run("return document.querySelector('details[open] > div:empty')"))
        self.settle()

    def enter(self, label, text):
        self.find(f"[aria-label='{label}']").send_keys(Keys.CONTROL, "a", Keys.NULL, Keys.DELETE, text, Keys.ENTER)
        self.settle()

    def choose(self, label, text):
        self.click(f"[aria-label='{label}'] option", text)

    def fetch(self, form, among="#downloads"):
        link = self.find(f"{among} a", form).get_attribute("href")
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(link)

    def download(self):
        return pd.read_csv(io.BytesIO(self.fetch(".csv").read()), float_precision="round_trip")

    def command(self, label="Command line"):
        return self.texts(f"code[aria-label='{label}']")[0]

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
    chromium.set_window_size(1200, 900)
    chromium.get("about:blank")
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []
