"""`datafs browse` reads an unchanged run once, and never answers from one that has changed."""
import io
import itertools
import json
import os
import pathlib
import re
import resource
import shutil
import subprocess
import sys
import urllib.parse
import urllib.request

import numpy as np
import pandas as pd
import pytest
from harness import python_package, read, wait_until, write
from runs import save_run

package = python_package()
ROWS = 2000


class Server:
    def __init__(self, limits):
        def limit():
            for kind, most in limits.items():
                resource.setrlimit(kind, (most, most))

        self.process = subprocess.Popen(["datafs", "browse", "runs"], stdout=subprocess.PIPE, text=True,
                                        preexec_fn=limit)
        self.turns = itertools.count()
        self.address = self.process.stdout.readline().strip()

    def fetch(self, question, **options):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        return opener.open(f"{self.address}{question}?{urllib.parse.urlencode(options, True)}").read()

    def ask(self, question, **options):
        return json.loads(self.fetch(question, **options))

    def frame(self, **options):
        return pd.read_csv(io.BytesIO(self.fetch("download", form=".csv", **options)))

    def listed(self, column):
        runs = self.ask("runs", view="runs")
        place = [field["name"] for field in runs["fields"]].index(column)
        return [row[place] for row in runs["cells"]]

    def ranked(self):
        return self.frame(view="runs", of="ranking").set_index("lr")["last loss/mean"].to_dict()

    def drawn(self):
        """The last point of each curve. A download is always computed anew."""
        return self.frame(view="runs").groupby("series")["mean"].last().tolist()

    def shows(self, losses):
        """Each run has a rate of its own."""
        assert [float(cell) for cell in self.listed("loss")] == list(losses.values())
        assert self.ranked() == losses
        assert self.drawn() == list(losses.values())

    def bytes_read_to_rank(self):
        """With a filter that it has not seen, so that it computes the ranking anew."""
        def so_far():
            return int(re.search(r"rchar: (\d+)", read(f"/proc/{self.process.pid}/io")).group(1))

        before = so_far()
        self.ask("ranking", view="runs", where=f"step >= -{next(self.turns)}")
        return so_far() - before

    def wait_until_all_are_kept(self):
        wait_until(lambda: self.bytes_read_to_rank() < ROWS)

    def held_files(self):
        links = [os.path.realpath(link) for link in pathlib.Path(f"/proc/{self.process.pid}/fd").iterdir()]
        return [line for line in links + read(f"/proc/{self.process.pid}/maps").splitlines()
                if os.path.abspath("runs") in line]


@pytest.fixture
def serve():
    started = []

    def start(limits=None):
        started.append(Server(limits or {}))
        return started[-1]

    yield start
    for server in started:
        was_running = server.process.poll() is None
        server.process.kill()
        server.process.wait()
        assert was_running


def save_losses(path, lr, loss, rows=ROWS, **more):
    save_run(path, params__lr=lr, log__step=np.arange(rows), log__loss=np.full(rows, float(loss)), **more)


def three_runs(serve, **more):
    for lr in 1, 2, 3:
        save_losses(f"runs/{lr}.zip", lr, 10 * lr, **more)
    server = serve()
    server.shows({1: 10, 2: 20, 3: 30})
    return server


def overwrite(path, content):
    """Leaves its inode, its size and the time at which it was modified."""
    before = os.stat(path)
    assert len(content) == before.st_size
    with open(path, "r+b") as file:
        file.write(content)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_a_run_that_is_replaced_by_one_of_its_size_and_time_is_read_again(serve):
    server = three_runs(serve)
    server.wait_until_all_are_kept()
    save_losses("next", 2, 21)
    shutil.copystat("runs/2.zip", "next")
    os.replace("next", "runs/2.zip")
    server.shows({1: 10, 2: 21, 3: 30})
    server.wait_until_all_are_kept()
    save_losses("next", 2, 22)
    overwrite("runs/2.zip", pathlib.Path("next").read_bytes())
    server.shows({1: 10, 2: 22, 3: 30})


def test_a_run_that_is_rewritten_as_fast_as_it_is_asked_for_is_never_behind(serve):
    server = three_runs(serve, rows=3)
    contents = []
    for loss in range(3):
        save_losses("next", 2, loss, rows=3)
        contents.append(pathlib.Path("next").read_bytes())
    for turn in range(300):
        overwrite("runs/2.zip", contents[turn % 3])
        assert server.ask("rows", path="*.zip/log", columns="loss")["cells"][3][-1].startswith(str(turn % 3))


def test_a_large_run_holds_no_descriptor_and_may_be_cut_short(serve):
    server = three_runs(serve, model__weights=np.zeros(1 << 18), rows=50_000)
    server.wait_until_all_are_kept()
    assert [line for line in server.held_files() if "1.zip" not in line] == []
    whole = pathlib.Path("runs/2.zip").read_bytes()
    os.truncate("runs/2.zip", 100_000)
    assert server.listed("problem") == ["", "damaged", ""]
    assert server.ranked() == {1: 10, 3: 30} and server.drawn() == [10, 30]
    write("runs/2.zip", whole)
    server.shows({1: 10, 2: 20, 3: 30})


JOB = """
import sys, datafs
store = datafs.Store({"params": {"lr": 2}})
with datafs.Autosave(store, "runs/2.zip", if_exists="resume") as saver:
    print(flush=True)
    for line in sys.stdin:
        store.append("log/step", len(store["log/step"]))
        store.append("log/loss", float(line))
        saver.flush()
        print(flush=True)
"""


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_kept_run_that_is_resumed_grows_and_dies(serve, python, is_linked):
    os.makedirs("runs/.real")
    for lr in 1, 2, 3:
        store = package.Store({"params": {"lr": lr}, "log": {"step": np.arange(ROWS), "loss": np.full(ROWS, 10. * lr)}})
        package.save(store, f"runs/.real/{lr}.zip")
        (os.symlink if is_linked else shutil.copy)(("" if is_linked else "runs/") + f".real/{lr}.zip", f"runs/{lr}.zip")
    server = serve()
    server.wait_until_all_are_kept()
    assert server.listed("state") == ["finished"] * 3
    with subprocess.Popen([sys.executable, "-c", JOB], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as job:
        try:
            assert job.stdout.readline() == "\n"
            assert server.listed("state") == ["finished", "running", "finished"]
            for loss in 19, 18, 17:
                print(loss, file=job.stdin, flush=True)
                assert job.stdout.readline() == "\n"
                assert float(server.listed("loss")[1]) == server.drawn()[1] == loss
        finally:
            job.kill()
    assert server.listed("state") == ["finished", "dead", "finished"]
    assert server.drawn() == [10, 17, 30] and np.isnan(server.ranked()[2])


def test_a_glob_finds_a_table_that_an_open_run_has_got_since(serve):
    server = three_runs(serve, rows=1)
    store = package.Store({"params": {"lr": 4}})
    with package.Autosave(store, "runs/4.zip") as saver:
        saver.flush()
        server.ask("list", path="4.zip")
        assert server.ask("rows", path="*.zip/log")["total"] == 3
        store.append("log/loss", 40.0)
        saver.flush()
        assert server.ask("rows", path="*.zip/log")["total"] == 4


def test_the_folder_of_a_run_is_read_again_when_its_table_or_its_parameters_change(serve):
    def table(loss):
        return "step,loss\n" + "".join(f"{step},{loss}\n" for step in range(ROWS))

    for lr in 1, 2, 3:
        os.utime(write(f"runs/{lr}/metrics.csv", table(10 * lr)), (0, 0))
        os.utime(write(f"runs/{lr}/config.json", json.dumps({"lr": lr})), (0, 0))
    server = serve()
    server.shows({1: 10, 2: 20, 3: 30})
    server.wait_until_all_are_kept()
    overwrite("runs/2/metrics.csv", table(21).encode())
    server.shows({1: 10, 2: 21, 3: 30})
    server.wait_until_all_are_kept()
    overwrite("runs/3/config.json", json.dumps({"lr": 4}).encode())
    server.shows({1: 10, 2: 21, 4: 30})


def test_parameters_beside_a_run_and_warnings_are_not_kept(serve):
    for number in 1, 2, 3:
        save_run(f"runs/a/{number}.zip", log__loss=[1.0])
        os.utime(write(f"runs/b/{number}.csv", "loss,acc\n1,2\n3,4\n5"), (0, 0))
    server = serve()
    for turn in range(40):
        write("runs/a/config.json", json.dumps({"lr": turn}))
        assert server.frame(path="a/*.zip/log", view="table", **{"with": "config"})["lr"].tolist() == [turn] * 3
        warnings = server.ask("rows", path="b/*.csv", where=f"loss < {turn}")["warnings"]
        assert all(f"{number}.csv" in str(warnings) for number in (1, 2, 3))


def test_runs_that_do_not_fit_in_its_share_of_memory_are_read_each_time(serve):
    count, rows = 17, 1 << 18  # 68 MiB, against an eighth of 512
    for number in range(count):
        save_losses(f"runs/{number}.zip", 1, number, rows=rows, params__seed=number)
    server = serve({resource.RLIMIT_DATA: 512 << 20})
    size = os.path.getsize("runs/0.zip")
    wait_until(lambda: server.bytes_read_to_rank() < 2 * count * size)  # it goes through the runs twice
    assert server.bytes_read_to_rank() > size
    assert server.frame(view="runs", of="ranking")["last loss/mean"].tolist() == [(count - 1) / 2]


def test_ten_thousand_runs_need_no_more_than_the_usual_descriptors(serve):
    os.mkdir("runs")
    for lr in range(4):
        save_losses(f"{lr}.zip", lr, lr + 1, rows=3, model__weights=np.zeros(1 << 14))
    for number in range(10_000):
        os.link(f"{number % 4}.zip", f"runs/{number}.zip")
    server = serve({resource.RLIMIT_NOFILE: 1024})
    view = {"view": "runs", "table": "log", "group": "lr"}
    ranking = server.frame(**view, drop="4.zip", of="ranking")
    assert ranking["last loss/mean"].tolist() == [1, 2, 3, 4]
    assert ranking["last loss/count"].tolist() == [2499, 2500, 2500, 2500]
    assert server.frame(**view)["count"].tolist() == [2500] * 12
    assert len(server.held_files()) < 5


def test_the_runs_of_a_view_are_those_that_its_command_finds(serve):
    for seed, name in enumerate(["a1", "a2", "a10", "b1", "a3x", "b2", "c"]):
        save_run(f"runs/{name}.zip", params__seed=seed, log__step=[0, 1], log__loss=[seed, 2.0 * seed])
    server = serve()
    for view in {"drop": "a2.zip"}, {"drop": "c.zip", "group": "source"}, {"group": "name pattern"}:
        command = server.ask("plot", view="runs", **view)["command"]
        subprocess.run(f"{command} -f -o drawn.csv", shell=True, check=True)
        pd.testing.assert_frame_equal(server.frame(view="runs", **view), pd.read_csv("drawn.csv"))
