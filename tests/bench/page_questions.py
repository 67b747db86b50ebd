"""Asks `datafs browse` what its page does, in that order and with those pauses. The functions are as in peers.py.

DATAFS_BENCH_EARLIER names the program of datafs 1.1, which is the peer.
"""
import atexit
import collections
import contextlib
import csv
import functools
import glob
import http.client
import itertools
import json
import os
import shutil
import subprocess
import tempfile
import time
import urllib.parse

# For work that times only a part of itself.
Timed = collections.namedtuple("Timed", "seconds check")


class Absent(Exception):
    pass


class Server:
    def __init__(self, program, folder):
        self.process = subprocess.Popen([program, "browse", folder], stdout=subprocess.PIPE, text=True)
        self.address = urllib.parse.urlsplit(self.process.stdout.readline().strip())
        self.pauses = collections.Counter()

    def close(self):
        self.process.kill()
        self.process.wait()

    def fetch(self, question, **options):
        with contextlib.closing(http.client.HTTPConnection(self.address.netloc)) as connection:
            connection.request("GET", f"{self.address.path}{question}?{urllib.parse.urlencode(options, True)}")
            response = connection.getresponse()
            text = response.read().decode()
        if response.status != 200:
            raise RuntimeError(text)
        self.pauses[question] += int(response.getheader("Datafs-Pause", 0)) / 1000
        return text

    def ask(self, question, **options):
        return json.loads(self.fetch(question, **options))

    def seconds_of_work(self):
        with open(f"/proc/{self.process.pid}/stat") as file:
            user, system = file.read().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def draw_runs(server, view, is_earlier):
    version = server.ask("version", **view)
    server.ask("runs", **view, version=version)
    if not is_earlier:
        server.ask("ranking", **view, version=version)
    server.ask("plot", **view, version=version, width=900, height=190)


def open_runs(server, is_earlier):
    """Returns the view. The earlier page did not put the table in its address."""
    view = {"path": "", "view": "runs"}
    server.ask("list", path="")
    server.ask("node", path="")
    if not is_earlier:
        view["table"] = server.ask("runs", **view, version=server.ask("version", **view))["table"]
    draw_runs(server, view, is_earlier)
    return view


def untick(view):
    return view | {"drop": "7.zip"}


def choose_column(view):
    return view | {"columns": "loss"}


def change_a_run(view):
    shutil.copy("runs/7.zip", "next")
    os.replace("next", "runs/7.zip")
    return view


def browsing(variable, change=None):
    """Times the opening, or else the drawing after `change`. The check is the sum of the means of `loss`."""
    if variable not in os.environ:
        raise Absent
    is_earlier = variable == "DATAFS_BENCH_EARLIER"

    def work():
        with contextlib.closing(Server(os.environ[variable], "runs")) as server:
            start = time.perf_counter()
            view = open_runs(server, is_earlier)
            if change:
                view = change(view)
                start = time.perf_counter()
                draw_runs(server, view, is_earlier)
            seconds = time.perf_counter() - start
            points = csv.DictReader(server.fetch("download", **choose_column(view), form=".csv").splitlines())
            return Timed(seconds, sum(float(point["mean"]) for point in points))
    return work, lambda result: result.check


page_open = functools.partial(browsing, "DATAFS_BENCH_PROGRAM")
page_untick = functools.partial(page_open, untick)
page_column = functools.partial(page_open, choose_column)
page_follow = functools.partial(page_open, change_a_run)
earlier_page_open = functools.partial(browsing, "DATAFS_BENCH_EARLIER")
earlier_page_untick = functools.partial(earlier_page_open, untick)
earlier_page_column = functools.partial(earlier_page_open, choose_column)
earlier_page_follow = functools.partial(earlier_page_open, change_a_run)


def numpy_means_by_rate():
    import numpy as np

    def work():
        curves = collections.defaultdict(list)
        for path in glob.glob("runs/*.zip"):
            with np.load(path) as run:
                curves[float(run["params/lr"])].append([run["log/step/loss"], run["log/step/acc"]])
        return [np.mean(group, axis=0) for group in curves.values()]
    return work, lambda means: sum(float(loss.sum()) for loss, _ in means)


def watch(server, question, view, grow):
    """Follows for at least 20 s, from one update to another. Returns the server's share of a core."""
    def update():
        """Returns when the next is due."""
        start, earlier = time.monotonic(), server.pauses[question]
        server.ask(question, **view, version=server.ask("version", **view))
        return start + server.pauses[question] - earlier

    start, earlier_work = time.monotonic(), server.seconds_of_work()
    due = update()
    while True:
        grow()
        time.sleep(1)
        for path in "", "job.zip", "job.zip/log", "job.zip/log/step":  # the tree
            server.ask("list", path=path)
        server.ask("version", **view)
        now = time.monotonic()
        if now >= max(due, start + 20):
            return (server.seconds_of_work() - earlier_work) / (now - start)
        if now >= due:
            due = update()


def watching(question, **options):
    """The job adds 1,000 rows a second. The check is the share of its rows that the server knows at the end."""
    import datafs
    import numpy as np
    folder = tempfile.mkdtemp(dir=".")
    random = np.random.default_rng(1)
    store = datafs.Store()
    log = datafs.Log(store.dir("log"), ["step"])
    saver = datafs.Autosave(store, f"{folder}/job.zip")
    server = Server(os.environ["DATAFS_BENCH_PROGRAM"], folder)
    atexit.register(server.close)
    view = {"path": "job.zip/log/step", **options}
    rows = []

    def grow(count=1000):
        log.end_rows({name: random.normal(size=count) for name in ("loss", "acc")})
        saver.flush()
        rows.append(count)

    def work():
        share = watch(server, question, view, grow)
        return Timed(60 * share, server.ask("rows", path=view["path"])["total"] / sum(rows))

    for count in itertools.repeat(1_000_000, 10 * int(os.environ["DATAFS_BENCH_SCALE"])):
        grow(count)
    server.ask("version", **view)  # the first reading of the run's file belongs to opening it
    return work, lambda result: result.check


watch_plot = functools.partial(watching, "plot", view="plot", width=900)
watch_rows = functools.partial(watching, "rows", view="table", count=30)
watch_sorted = functools.partial(watch_rows, sort="loss")
