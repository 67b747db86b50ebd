"""The page while its data change, with long addresses, through a tunnel, and in Firefox."""
import asyncio
import contextlib
import json
import os
import pathlib
import shutil
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pandas as pd
import pytest
from harness import python_package, wait_until, write
from page import Keys, Page, chromium, page, webdriver  # noqa: F401
from study import write_study

package = python_package()


def send(address, question, body=None, **options):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    return opener.open(f"{address}{question}?{urllib.parse.urlencode(options, True)}", body and body.encode())


def answer(address, question, **options):
    return json.load(send(address, question, **options))


def refusal(*words, **options):
    with pytest.raises(urllib.error.HTTPError) as caught:
        send(*words, **options)
    return caught.value.code, caught.value.read().decode()


def in_address(page, option):
    return urllib.parse.parse_qs(page.run("return location.hash.slice(1)")).get(option, [])


def test_a_folder_that_starts_empty_is_followed_as_runs_tables_and_columns_come(page, browse):
    os.mkdir("runs")
    page.open(browse("runs"))
    with package.Run("runs/1.zip", {"seed": 1}, provenance=False) as run:
        run.flush()
        page.shows("#view [aria-pressed=true]", "Runs")
        for step in range(3):
            run.log({"loss": 4.0 - step}, step=step)
        run.flush()
        page.shows("#view input[value=loss]", "")
        assert in_address(page, "table") == ["log/step"]
        run.log({"loss": 1.0, "acc": 0.75}, step=3)
        run.log({"loss": 0.5, "acc": 0.875}, step=4)
        run.store["other/y"] = np.arange(300.0)
    page.shows("#view input[value=acc]", "")
    page.shows("[aria-label=Table] option", "other")
    assert "0.875" in page.texts(".runs td")

    # Unasked, the table of 300 rows would now be chosen.
    address = browse("runs")
    assert answer(address, "runs", view="runs")["table"] == "other"
    page.open(address, **{option: in_address(page, option) for option in ("view", "table")}, columns="loss")
    assert page.download()["mean"].tolist() == [4, 3, 2, 1, 0.5]


def test_an_address_may_name_a_table_and_a_column_that_come_later(page, browse):
    os.mkdir("runs")
    page.driver.get(browse("runs") + "#path=1.zip/log/step&view=table&columns=step,acc")
    wait_until(lambda: "no such file" in page.texts("[role=alert]")[0])
    with package.Run("runs/1.zip", provenance=False) as run:
        run.log({"loss": 2.0}, step=0)
        run.log({"loss": 1.5}, step=1)
        run.flush()
        wait_until(lambda: "'acc'" in page.texts("[role=alert]")[0])
        run.log({"acc": 0.25}, step=2)
    page.shows_row(2, 0.25, row="last")
    assert page.texts("[role=alert]") == [""]


def test_a_line_in_the_folder_of_a_run_counts_once_it_is_whole_or_quiet(browse):
    write("runs/a/metrics.csv", "step,loss\n0,8\n")
    address = browse("runs")

    def last_loss():
        return answer(address, "rows", path="a/metrics")["cells"][-1][1]

    def steady_version():
        """That of a file which was written within the last tick of the clock changes once more."""
        first, second = (answer(address, "version", view="runs") for _ in range(2))
        return first == second and first

    def read_while_fresh():
        start = time.monotonic()
        write("runs/a/metrics.csv", "step,loss\n0,8\n1,7")
        found = wait_until(steady_version), last_loss()
        return time.monotonic() - start < 1.5 and found

    version, loss = wait_until(read_while_fresh)
    assert loss == "8"
    wait_until(lambda: answer(address, "version", view="runs") != version)
    assert last_loss() == "7"


def test_a_view_that_must_wait_says_that_it_is_behind(page, browse):
    def write_rows(count):
        write("next", "n\n" + "".join(f"{n}\n" for n in range(count)))
        os.utime("next", (count, count))
        os.replace("next", "t.csv")

    write_rows(200)
    address = browse(".")
    assert int(send(address, "plot", path="t.csv").headers["Datafs-Pause"]) > 0
    page.open(address, path="t.csv", view="table", sort="-n")
    page.shows_row(199)
    page.run("performance.now = () => 0")  # so no pause ever ends
    write_rows(300)
    page.find(".behind:not([hidden])")
    page.find("[aria-label=Rows]").send_keys(Keys.ARROW_DOWN)
    page.shows_row(198)
    page.click("button", "Update now")
    page.shows_row(298)
    page.find(".behind[hidden]")


def test_a_running_job_among_many_finished_ones_is_kept_open():
    os.mkdir("runs")
    for number in range(70):
        np.savez(f"runs/{number}.npz", y=[1.0])
    with subprocess.Popen(["datafs", "browse", "runs"], stdout=subprocess.PIPE, text=True) as server:
        try:
            address = server.stdout.readline().strip()
            answer(address, "rows", path="*.npz")
            store = package.Store({"y": [2.0]})
            with package.Autosave(store, "runs/job.zip") as saver:
                for total in 2, 3:
                    store.append("y", 2.0)
                    saver.flush()
                    assert answer(address, "rows", path="job.zip")["total"] == total
                answer(address, "rows", path="0.npz")
                held = [link.resolve().name for link in pathlib.Path(f"/proc/{server.pid}/fd").iterdir()]
                assert "job.zip" in held
        finally:
            server.kill()


def test_any_selection_of_a_thousand_runs_has_an_address(page, browse):
    random = np.random.default_rng(5)
    names = [f"wide_resnet_with_{number}_and_a_long_name_{number % 7}.npz" for number in range(1000)]
    losses = pd.DataFrame(random.random((1000, 3)), index=names)
    os.mkdir("runs")
    for seed, name in enumerate(names):
        np.savez(f"runs/{name}", **{"params/seed": seed, "t/step": np.arange(3), "t/loss": losses.loc[name]})
    picked = [name for name in names[1:] if random.random() < 0.5]
    page.open(browse("runs"), view="runs", pick=picked)
    page.click(f"input[value='{names[0]}']")
    picked.append(names[0])
    page.driver.refresh()
    page.settle()
    assert sorted(in_address(page, "pick")) == sorted(picked)
    expected = losses.loc[picked].agg(["mean", "sem", "count"]).T
    np.testing.assert_allclose(page.download()[["mean", "error", "count"]], expected)
    ranking = pd.read_csv(page.fetch(".csv", "#ranking-downloads"))
    np.testing.assert_allclose(ranking["last loss/mean"], [losses.loc[picked, 2].mean()])
    page.click("button", "Rows")
    page.shows("#count", f"{3 * len(picked):,} rows")
    assert sorted(page.download()["loss"]) == sorted(losses.loc[picked].values.ravel())


def test_long_views_are_checked_and_do_not_pile_up(browse):
    write("t.csv", "n\n1\n2\n")
    address = browse(".")

    def remember(where):
        return send(address, "long-view", json.dumps([["path", "t.csv"], ["where", where]])).read().decode()

    first = {"long-view": remember("n > 1")}
    assert remember("n > 1") == first["long-view"]
    assert answer(address, "rows", **first)["cells"] == [["2"]]
    assert answer(address, "rows", **first, where="n < 2")["cells"] == [["1"]]
    for body in "{}", '[["path"]]', '[["path", 1]]':
        assert refusal(address, "long-view", body) == (400, "a view is a list of names, each with its text")
    assert refusal(address[:-2] + "x/", "long-view", "[]")[0] == 403
    for number in range(32):
        remember(f"n < {number}")
    assert "expired" in refusal(address, "rows", **first)[1]


@contextlib.contextmanager
def forwarded(port):
    """Gives another port of loopback, whose bytes go to this one as through `ssh -L`."""
    async def copy(reader, writer):
        with contextlib.closing(writer), contextlib.suppress(ConnectionError):
            while data := await reader.read(1 << 16):
                writer.write(data)
                await writer.drain()

    async def connect(reader, writer):
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    async def serve():
        async with await asyncio.start_server(connect, "127.0.0.1", 0) as server:
            ports.append(server.sockets[0].getsockname()[1])
            await asyncio.to_thread(ended.wait)

    ports, ended = [], threading.Event()
    thread = threading.Thread(target=asyncio.run, args=[serve()])
    thread.start()
    try:
        yield wait_until(lambda: ports)[0]
    finally:
        ended.set()
        thread.join()


def go_through_a_study(page, address):
    """Runs, a long selection, a plot's values, a table, and a file that changes."""
    rows = write_study().query("phase == 'test' and folder == 'fast'")
    page.open(address, view="runs", path="fast", table="log/test", columns="loss",
              drop=[f"absent{number}.zip" for number in range(1000)])
    page.click("input[value='6.zip']")
    expected = rows.query("run != 6").groupby(["lr", "epoch"])["loss"].agg(["mean", "sem", "count"])
    np.testing.assert_allclose(page.download()[["mean", "error", "count"]], expected)
    page.shows("svg text", "lr 0.2")
    page.find(".picture").send_keys(Keys.ARROW_RIGHT)
    wait_until(lambda: "lr 0.1 at epoch" in "".join(page.texts(".values")))

    page.click(".link", "4.zip")
    page.click("button", "Table")
    page.click("th button", "loss")
    least = rows.query("run == 4").sort_values("loss")
    page.shows_row(*least[["epoch", "loss", "hits"]].astype(object).iloc[0])
    np.testing.assert_array_equal(page.download()["loss"], least["loss"])
    np.savez("next.npz", **{"log/test/loss": [2.5, 1.5]})
    os.replace("next.npz", "runs/fast/4.zip")
    page.shows_row(1.5)
    page.driver.refresh()
    page.shows_row(1.5)


def test_through_a_forwarded_port(page, browse):
    os.mkdir("runs")
    address = urllib.parse.urlsplit(browse("runs"))
    with forwarded(address.port) as port:
        go_through_a_study(page, f"http://localhost:{port}{address.path}")
        assert page.find("#downloads a").get_attribute("href").startswith(f"http://localhost:{port}/")
    wait_until(lambda: "does not answer" in page.texts("[role=alert]")[0])


@pytest.mark.slow
def test_in_firefox(browse):
    options = webdriver.FirefoxOptions()
    options.binary_location = shutil.which("firefox-esr") or shutil.which("firefox")
    options.add_argument("-headless")
    service = webdriver.firefox.service.Service(shutil.which("geckodriver"), log_path=os.devnull)
    os.mkdir("runs")
    with webdriver.Firefox(options=options, service=service) as driver:
        driver.set_window_size(1280, 900)
        go_through_a_study(Page(driver), browse("runs"))
