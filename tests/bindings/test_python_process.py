"""Python's threads, children, signals and endings."""
import os
import signal
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from harness import PATIENCE, frame, write

pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
PRELUDE = """import atexit, multiprocessing, os, signal, sys, threading, time
import numpy as np
import datafs
store = datafs.Store()
log = datafs.Log(store.dir("log"), ["block", "step"])
"""


def run(script):
    write("script.py", PRELUDE + textwrap.dedent(script))
    return subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, timeout=PATIENCE)


def test_a_program_reads_and_writes_its_own_mount(fuse):
    result = run("""
        store["T"] = 1.0
        with datafs.Mount(store, "live", writable=True) as mount:
            log.end("step", x=1.5)
            with open("live/T.txt", "w") as file:
                file.write("2.5")
            print(store["T"], np.load("live/log/step/x.npy"), datafs.table("live/log/step.tsv")["x"])
        print(mount.is_mounted(), os.path.ismount("live"))""")
    assert result.stdout.split() == ["2.5", "[1.5]", "[1.5]", "False", "False"], result.stderr


@pytest.mark.parametrize("ending, status", [("pass", 0), ("sys.exit(3)", 3), ("1 / 0", 1),
                                            ("signal.raise_signal(signal.SIGINT)", -signal.SIGINT)])
def test_every_ending_closes_the_file_even_with_daemon_threads(fuse, ending, status):
    result = run(f"""
        datafs.Mount(store, "live")
        autosave = datafs.Autosave(store, "run.zip")
        def forever(work):
            while True:
                work()
        for work in autosave.flush, lambda: store.glob("*"), lambda: log.end("block"):
            threading.Thread(target=forever, args=[work], daemon=True).start()
        atexit.register(lambda: store.append("last", 7))
        time.sleep(0.1)
        {ending}""")
    assert result.returncode == status, result.stderr
    assert np.load("run.zip")["last"] == [7] and not os.path.exists("run.zip.journal") and not os.path.ismount("live")


ENDINGS = [("pass", "finished", ""), ("sys.exit()", "finished", ""), ("sys.exit(0)", "finished", ""),
           ("sys.exit(3)", "failed", "3"), ("1 / 0", "failed", "ZeroDivisionError: division by zero"),
           ("raise OSError('\\ud800')", "failed", "OSError: "), ("autosave.fail('why'); 1 / 0", "failed", "why"),
           ("autosave.interrupt('why')", "interrupted", "why"), ("autosave.close(); 1 / 0", "finished", ""),
           ("signal.raise_signal(signal.SIGINT)", "interrupted", "KeyboardInterrupt"),
           ("os.kill(os.getpid(), signal.SIGTERM)", "interrupted", "SIGTERM")]


@pytest.mark.parametrize("ending, state, message", ENDINGS)
@pytest.mark.parametrize("scope", ["with {} as autosave:", "for autosave in [{}]:", "global autosave; autosave = {}"])
def test_each_ending_gives_its_state_and_keeps_the_rows(scope, ending, state, message):
    opening = scope.format("datafs.Autosave(own, 'run.zip', interval=3600)")
    run(f"""
        signal.signal(signal.SIGINT, signal.default_int_handler)
        def main():
            own = datafs.Store()
            {opening if opening.endswith(":") else opening + ";"} own.append("x", 7); {ending}
        main()""")
    found = frame("status", "run.zip").fillna("").iloc[0]
    assert found["state"] == state and message in found["message"] and np.load("run.zip")["x"] == [7]


def test_an_exception_that_the_program_has_survived_does_not_fail_the_run():
    run("""
        import code
        datafs.Autosave(store, "run.zip")
        code.InteractiveInterpreter().runsource("1 / 0")""")
    assert frame("status", "run.zip")["state"][0] == "finished"


def outcome(file="run.zip"):
    return tuple(frame("status", file).fillna("")[["state", "message"]].iloc[0])


DIVERGED, FINISHED = ("failed", "ValueError: diverged"), ("finished", "")
SIMULATION = """
        import concurrent.futures as futures, contextlib
        def open_run(name="run"):
            own = datafs.Store()
            autosave = datafs.Autosave(own, f"{name}.zip", interval=3600)
            own.append("x", 7)
            return own, autosave
        def diverge(*anything):
            raise ValueError("diverged")
        def attempt(work, *arguments):
            try:
                work(*arguments)
            except BaseException:
                pass
        def join(worker):
            worker.start()
            worker.join()
            return worker"""


@pytest.mark.parametrize("each", [
    "[attempt(simulate, name) for name in names]",
    "[join(threading.Thread(target=simulate, args=[name])) for name in names]",
    "[join(multiprocessing.Process(target=simulate, args=[name])) for name in names]",
    "pool = multiprocessing.get_context('fork').Pool(1); attempt(pool.map, simulate, names[:3], 1); "
    "pool.close(); pool.join(); attempt(simulate, names[3]); attempt(simulate, names[4])",
    "pool = futures.ProcessPoolExecutor(1); [pool.submit(simulate, name) for name in names]; pool.shutdown()"])
def test_an_exception_that_is_caught_further_up_ends_the_run_of_the_function_that_it_left(each):
    result = run(SIMULATION + f"""
        names = ["returns", "raises", "survives", "ctrl_c", "exits"]
        def simulate(name):
            own, autosave = open_run(name)
            if name == "raises":
                diverge()
            if name == "survives":
                attempt(diverge, own, autosave)
            if name == "ctrl_c":
                raise KeyboardInterrupt
            if name == "exits":
                sys.exit(0)
        if __name__ == "__main__":
            {each}""")
    assert outcome("returns.zip") == outcome("survives.zip") == outcome("exits.zip") == FINISHED, result.stderr
    assert outcome("raises.zip") == DIVERGED and np.load("raises.zip")["x"] == [7]
    assert outcome("ctrl_c.zip") == ("interrupted", "KeyboardInterrupt")


@pytest.mark.parametrize("body, expected", [
    ("try: diverge()\nfinally: autosave.close()", DIVERGED),
    ("try: diverge()\nfinally:\n  for _ in 1, 2: attempt(diverge); autosave.close()", DIVERGED),
    ("try: diverge()\nexcept ValueError: autosave.close(); raise", DIVERGED),
    ("with contextlib.closing(autosave): diverge()", DIVERGED),
    ("box = threading.Event(); box.run = autosave; del own, autosave; diverge()", DIVERGED),
    ("try: pass\nfinally: autosave.close()", FINISHED),
    ("try: sys.exit(0)\nfinally: autosave.close()", FINISHED),
    ("try: diverge()\nexcept ValueError: autosave.close()", FINISHED),
    ("try: diverge()\nexcept ValueError:\n  autosave.close()\n  if not own: raise", FINISHED),
    ("try: diverge()\nexcept ValueError as error: kept.append(error)", FINISHED),
    ("kept.append(lambda: own.append('x', 8)); diverge()", FINISHED),
    ("autosave.close(); diverge()", FINISHED),
    ("del own, autosave; diverge()", FINISHED)])
def test_only_an_exception_that_cuts_a_run_short_fails_it(body, expected):
    result = run(SIMULATION + f"""
        kept = []
        def simulate():
            own, autosave = open_run()\n{textwrap.indent(body, " " * 12)}
        attempt(simulate)
        [go_on() for go_on in kept if callable(go_on)]""")
    assert outcome() == expected and result.stderr == ""


def test_a_run_that_is_made_while_an_exception_passes_can_finish():
    run(SIMULATION + """
        try:
            diverge()
        finally:
            open_run()[1].close()""")
    assert outcome() == FINISHED


def test_a_function_s_run_closes_as_it_returns():
    result = run(SIMULATION + """
        import gc
        gc.disable()
        def simulate():
            own, autosave = open_run()
            attempt(diverge)
        simulate()
        print(np.load("run.zip")["x"])""")
    assert result.stdout == "[7]\n", result.stderr


@pytest.mark.parametrize("method", ["fork", "forkserver", "spawn"])
@pytest.mark.parametrize("ending, expected", [("pass", FINISHED), ("diverge()", DIVERGED),
                                              ("sys.exit(3)", ("failed", "SystemExit: 3"))])
def test_a_worker_closes_its_runs_as_a_program_does(method, ending, expected):
    result = run(SIMULATION + f"""
        def work():
            global kept
            kept = open_run()
            {ending}
        if __name__ == "__main__":
            parent_s = open_run("parent")
            join(multiprocessing.get_context("{method}").Process(target=work))""")
    assert outcome() == expected and np.load("run.zip")["x"] == [7]
    assert outcome("parent.zip") == FINISHED and "datafs:" not in result.stderr


def test_a_worker_s_threads_end_before_its_runs():
    run(SIMULATION + """
        def work():
            own, _ = open_run()
            threading.Thread(target=lambda: threading.main_thread().join() or own.append("x", 8)).start()
        join(multiprocessing.get_context("fork").Process(target=work))""")
    assert outcome() == FINISHED and np.load("run.zip")["x"].tolist() == [7, 8]


@pytest.mark.parametrize("call", ["fill()", "fill(); del kept",
                                  "sys.exit(join(multiprocessing.get_context('fork').Process(target=fill)).exitcode)"])
def test_lost_rows_turn_success_into_failure(small_disk, call):
    result = run(SIMULATION + f"""
        def fill():
            global kept
            kept = open_run("disk/run")
            kept[0]["large"] = np.ones(1 << 18)
            print("buffered")
        {call}""")
    assert (result.returncode, result.stdout) == (1, "buffered\n") and "No space" in result.stderr


def test_following_a_failed_run_ends_with_its_message():
    result = run("""
        with datafs.Autosave(store, "run.zip") as autosave:
            log.end("step", x=1.5)
            autosave.fail("it diverged")
        for rows in datafs.follow("run.zip/log/step"):
            print(rows["x"], datafs.status("run.zip")["message"][0])""")
    assert result.stdout == "[1.5] it diverged\n" and result.stderr.endswith("is failed: it diverged\n")


@pytest.mark.parametrize("map, is_mapped", [(None, False), (False, False), (True, True)])
def test_a_file_is_mapped_only_if_that_is_asked_for(map, is_mapped):
    result = run(f"""
        datafs.save({{"x": np.zeros(1 << 20)}}, "run.zip")
        x = datafs.load("run.zip", map={map})["x"]
        print("run.zip" in open("/proc/self/maps").read())""")
    assert result.stdout == f"{is_mapped}\n", result.stderr


def test_an_autosave_lasts_as_long_as_anything_can_write():
    result = run("""
        datafs.Autosave(store, "run.zip")
        del store
        log.end("step", x=1.5)
        del log
        os._exit(0)""")
    assert result.returncode == 0 and np.load("run.zip")["log/step/x"] == [1.5]


def test_threads_add_whole_rows():
    run("""
        sys.setswitchinterval(1e-5)
        def work(who):
            for i in range(3000):
                log.end("step", a=who, b=np.full(2, who), c=str(who))
                if i % 100 == 0:
                    log.end("block")
        with datafs.Autosave(store, "run.zip", interval=0.001, memory=1 << 20):
            threads = [threading.Thread(target=work, args=[who]) for who in range(4)]
            [thread.start() for thread in threads]
            [thread.join() for thread in threads]""")
    rows = frame("cat", "run.zip/log/step")
    assert len(rows) == 12000 and (rows.a == rows["b[1]"]).all() and (rows.a == rows.c).all()


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_workers_log_their_own_runs_and_leave_the_parent_s_alone(fuse, method):
    result = run(f"""
        def work(seed):
            own = datafs.Store({{"x": [seed]}})
            with datafs.Autosave(own, f"{{seed}}.zip"):
                return datafs.table(own)
        if __name__ == "__main__":
            with datafs.Autosave(store, "run.zip"), datafs.Mount(store, "live"):
                with multiprocessing.get_context("{method}").Pool(2) as pool:
                    print(sum(table["x"][0] for table in pool.map(work, range(4))), os.path.ismount("live"))
                log.end("step", x=1.5)""")
    assert result.stdout == "6 True\n", result.stderr
    assert np.load("run.zip")["log/step/x"] == [1.5] and np.load("3.zip")["x"] == [3]


def test_a_child_that_writes_to_its_parent_s_store_is_warned():
    result = run("""
        with datafs.Autosave(store, "run.zip"):
            if os.fork() == 0:
                log.end("step", x=1.0)
                log.end("step", x=2.0)
                sys.exit()
            print(os.wait()[1])
            log.end("step", x=3.0)""")
    assert result.stdout == "0\n" and result.stderr.count("nothing saves what it writes") == 1
    assert np.load("run.zip")["log/step/x"].tolist() == [3]


def test_ctrl_c_stops_a_query_while_other_threads_run():
    result = run("""
        datafs.save({"x": np.arange(2e6)}, "run.zip", compress=True)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            datafs.stats(["run.zip", "./run.zip"] * 50000, by="source", stat="mean")
        except KeyboardInterrupt:
            print("stopped")""")
    assert result.stdout == "stopped\n", result.stderr


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="it needs no tracing")
def test_a_run_is_traced_only_while_its_exception_could_go_unseen():
    result = run(SIMULATION + """
        is_tracing = False
        def note(now):
            global is_tracing
            is_tracing = now
        datafs._core.start_tracing, datafs._core.stop_tracing = lambda *_: note(True), lambda: note(False)
        def simulate(name):
            own, autosave = open_run(name)
            print(is_tracing)
            with autosave:
                print(is_tracing)
        simulate("a")
        attempt(simulate, "b")""")
    assert result.stdout.split() == ["False", "False", "True", "False"], result.stderr


def test_daemon_threads_that_are_converting_values_at_exit_do_not_crash():
    for _ in range(3):
        result = run("""
            class Slow:
                def __array__(self, dtype=None):
                    started.release()
                    while True:
                        time.sleep(0)
            started = threading.Semaphore(0)
            for i in range(8):
                threading.Thread(target=lambda: log.end("step", x={"y": Slow()}), daemon=True).start()
                started.acquire()""")
        assert result.returncode == 0, result.stderr
