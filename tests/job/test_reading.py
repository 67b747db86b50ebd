"""A job's folder as one run. The ranks are simulated, so that each can stop at any moment."""
import contextlib
import itertools
import json
import os
import pathlib
import shutil
import subprocess
import urllib.request

import numpy as np
import pytest
from harness import attempt, datafs, files_in, frame, needs, python_package, refused, sh, wait_until, write

dfs = python_package()
pytestmark = pytest.mark.unsanitized

FIELD = np.arange(42.0).reshape(6, 7)


class Rank:
    def __init__(self, file):
        self.store = dfs.Store()
        self.file = dfs.Autosave(self.store, file, interval=1e6, flush_on_signal=False)

    def place(self, path, shape, offset, ghosts=0):
        sides = [ghosts] * len(shape)
        self.store.set_meta(path, "datafs.block",
                            dict(shape=list(shape), offset=list(offset), ghosts_before=sides, ghosts_after=sides))

    def set_block(self, whole, rows, columns=slice(0, None), version=1):
        self.store["state/u"] = np.pad(whole[rows, columns], 1, constant_values=-1)
        self.place("state/u", whole.shape, (rows.start, columns.start), ghosts=1)
        self.store.set_meta("state/u", "datafs.version", version)

    def append(self, table, **row):
        self.store.dir(table).append_row(row)
        for name in row:
            self.store.set_meta(f"{table}/{name}", "datafs.series", True)

    def checkpoint(self, serial):
        self.store.set_meta("", "datafs.checkpoint", serial)
        self.file.checkpoint()


@contextlib.contextmanager
def job(size, folder="heat"):
    """A new stretch. Any before it ends at its checkpoint 1."""
    manifest = pathlib.Path(folder, "datafs-job.json")
    before = [dict(one, checkpoint=1) for one in json.loads(manifest.read_text())["stretches"]] \
        if manifest.exists() else []
    write(manifest, json.dumps(dict(datafs=4, stretches=[*before, dict(number=len(before) + 1, ranks=size)])))
    ranks = [Rank(f"{folder}/rank-{rank}{f'.{len(before) + 1}' if before else ''}.zip") for rank in range(size)]
    try:
        yield ranks
    finally:
        for rank in ranks:
            rank.file.close()


def flush(ranks):
    for rank in ranks:
        rank.file.flush()


def log_steps(rank, number, steps):
    for step in steps:
        rank.append("sums", step=step, mass=10.0 * step + number)


def heat(folder="heat", T=1.5):
    with job(3, folder) as ranks:
        for number, rank in enumerate(ranks):
            rank.store["params"] = {"T": T, "seed": number}
            rank.set_block(FIELD, slice(2 * number, 2 * number + 2))
            rank.store["state/step"] = 4
            with dfs.Log(rank.store.dir("log"), ["step"]) as log:
                for step in range(4):
                    log.end("step", mass=10.0 * step + number)


def rows(*words):
    return frame("cat", *words).values.tolist()


def test_blocks_are_whole_without_their_ghosts():
    with job(5) as ranks:
        for rank, (y, x) in zip(ranks, itertools.product([slice(0, 1), slice(1, 6)], [slice(0, 4), slice(4, 7)])):
            rank.set_block(FIELD, y, x)
        ranks[1].store.set_meta("state/u", "unit", "K")
        ranks[2].store.set_meta("state/u", "unit", "mK")
    run = dfs.load("heat")
    assert np.array_equal(run["state/u"], FIELD) and dict(run.meta("state/u")) == {"unit": "K"}
    assert frame("tail", "-n", 2, "heat/state/u").values.tolist() == FIELD[4:].tolist()


@pytest.mark.parametrize("second, message", [
    (lambda rank: rank.set_block(FIELD, slice(2, 6)), "ranks 0 and 1 overlap"),
    (lambda rank: rank.set_block(FIELD, slice(4, 6)), "hole"),
    (lambda rank: rank.set_block(FIELD.astype("f4"), slice(3, 6)), "float32"),
    (lambda rank: rank.store.update({"state/u": FIELD}), "rank 1 has not placed it"),
    (lambda rank: rank.store.update({"state/u/x": 1}), "disagree")])
def test_blocks_that_do_not_join_are_an_error_of_that_value(second, message):
    with job(2) as ranks:
        ranks[0].store["state/step"] = 3
        ranks[0].set_block(FIELD, slice(0, 3))
        second(ranks[1])
    assert message in refused("cat", "heat/state/u")
    assert message in attempt("check", "heat").stdout.decode()
    assert rows("heat/state/step") == [[3]]


def test_a_missing_or_damaged_file_is_named():
    heat()
    write("heat/rank-1.zip", "no zip")
    assert "rank-1.zip" in refused("cat", "heat/log/step")
    os.remove("heat/rank-1.zip")
    assert "rank-1.zip is not there" in refused("ls", "heat")
    assert "rank-1.zip is not there" in frame("status", "heat", warns="rank-1").message[0]
    assert attempt("check", "heat").returncode == 1


@pytest.mark.parametrize("harm", [os.remove, lambda path: os.truncate(path, 10)])
@pytest.mark.parametrize("lost, joined, apart", [("rank-1.zip", [2, 2, 3, 3], ["rank-0", "rank-2"]),
                                                 ("rank-0.2.zip", [0, 0, 0, 1, 1, 1], ["rank-1.2"])])
def test_a_repair_joins_the_whole_stretches_and_keeps_the_other_ranks_apart(harm, lost, joined, apart):
    for size, steps in (3, [0, 1]), (2, [2, 3]):
        with job(size) as ranks:
            for number, rank in enumerate(ranks):
                log_steps(rank, number, steps)
                rank.checkpoint(1)
    harm(f"heat/{lost}")
    assert "apart in 'unjoined'" in datafs("check", "--repair", "saved.zip", "heat")
    saved = dfs.load("saved.zip")
    assert saved["sums/step"].tolist() == joined and list(saved["unjoined"]) == apart
    assert saved[f"unjoined/{apart[-1]}/sums/mass"].tolist() == ([2, 12] if len(apart) == 2 else [21, 31])
    assert frame("status", "saved.zip").state[0] == "failed"


def test_a_job_that_has_lost_its_manifest_is_not_ok():
    with job(2) as ranks:
        for rank in ranks:
            rank.checkpoint(1)
    os.remove("heat/datafs-job.json")
    result = attempt("check", "heat")
    assert result.returncode == 1 and "not its datafs-job.json" in result.stdout.decode()


def test_a_table_goes_by_step_and_then_by_rank():
    heat()
    assert rows("heat/log/step") == [[rank, step, 10 * step + rank] for step in range(4) for rank in range(3)]
    assert dfs.load("heat").meta("log/step/rank")["datafs.role"] == "part"
    assert rows("heat/log/step", "--with", "params")[0] == [0, 0, 0, 1.5, "[0 1 2]"]


def test_ranks_may_have_different_tables_columns_and_rows():
    with job(3) as ranks:
        for step in 2, 2, 7:
            ranks[0].append("events", step=step, size=1)
        ranks[2].append("events", step=2, size=0.5, kind="split")
        ranks[2].append("events", step=3, size=2.0, kind="merge")
        ranks[0].append("totals", mass=5)
    events = frame("cat", "heat/events").fillna("")
    assert events.values.tolist() == [[0, 2, 1, ""], [0, 2, 1, ""], [2, 2, 0.5, "split"], [2, 3, 2, "merge"],
                                      [0, 7, 1, ""]]
    assert rows("heat/totals") == [[0, 5]]


def test_set_values_come_once_or_by_rank():
    heat()
    run = dfs.load("heat")
    assert (run["params/T"], run["state/step"]) == (1.5, 4)
    assert rows("heat/params") == [[rank, 1.5, rank] for rank in range(3)]
    with job(3, "dust") as ranks:
        for number, rank in enumerate(ranks):
            rank.store["particles"] = {"x": np.full(number, 0.5), "id": np.arange(number)}
            rank.store["state/seed"] = number
            rank.set_block(FIELD, slice(2 * number, 2 * number + 2))
    assert rows("dust/particles") == [[1, 0.5, 0], [2, 0.5, 0], [2, 0.5, 1]]
    assert dfs.load("dust")["state/seed.rank"].tolist() == [0, 1, 2] and "state/rank" not in dfs.load("dust")


def test_an_array_that_is_equal_by_chance_has_the_rows_of_all_ranks():
    with job(3) as ranks:
        for number, rank in enumerate(ranks):
            rank.store["particles"] = {"x": np.arange(4.0) + 4 * number, "mass": np.full(4, 0.5)}
            rank.store["params"] = {"offset": [number, 0], "shape": [3, 8]}
            rank.store["state"] = {"momentum": np.full(3, number), "box": np.ones(3), "cells": np.ones(5), "count": 4}
            rank.store.set_meta("state/box", "per_rank", False)
            rank.store.set_meta("state/count", "per_rank", True)
    assert rows("heat/particles") == [[x // 4, x, 0.5] for x in range(12)]
    run = dfs.load("heat")
    assert [run[path].tolist() for path in ("params/shape", "state/box", "state/cells", "state/count")] == [
        [3, 8], [1] * 3, [1] * 5, [4] * 3]


def frames(ranks, steps, **others):
    width = 6 // len(ranks)
    for number, rank in enumerate(ranks):
        for step in steps:
            rank.append("frames", step=step, u=step + FIELD[number * width:(number + 1) * width], **others)
        rank.place("frames/u", FIELD.shape, (number * width, 0))


@pytest.mark.parametrize("others", [{}, {"mass": 1.0}])
def test_a_placed_series_has_a_row_for_each_step_of_all_stretches(others):
    with job(3) as ranks:
        frames(ranks, [0, 1], **others)
        for rank in ranks:
            rank.checkpoint(1)
        frames(ranks, [2], **others)
    with job(2) as ranks:
        frames(ranks, [2, 3], **others)
    run = dfs.load("heat")
    assert np.array_equal(run["frames/u"], [step + FIELD for step in range(4)])
    assert run["frames/datafs.whole/step" if others else "frames/step"].tolist() == [0, 1, 2, 3]
    assert ("frames/rank" in run) == bool(others)
    if others:
        assert frame("cat", "heat/frames")["rank"].tolist() == [0, 1, 2, 0, 1, 2, 0, 1, 0, 1]
        assert "heat/frames/datafs.whole" in refused("cat", "heat/frames", "--columns", "step,u")


@pytest.mark.parametrize("lateness, count", [(0, 2), (0.25, 6)])
def test_a_time_beside_a_placed_series_comes_once_if_the_ranks_agree(lateness, count):
    with job(3) as ranks:
        for step, (number, rank) in itertools.product([0, 1], enumerate(ranks)):
            rank.append("frames", step=step, time=step / 2 + number * lateness, u=FIELD[2 * number:2 * number + 2])
            rank.place("frames/u", FIELD.shape, (2 * number, 0))
    assert len(dfs.load("heat")["frames/time"]) == count


def test_a_rank_that_died_is_named_though_the_others_were_interrupted():
    with job(3) as ranks:
        flush(ranks)
        shutil.copy("heat/rank-1.zip", "killed.zip")
        for rank in ranks:
            with pytest.raises(KeyboardInterrupt), rank.file:
                raise KeyboardInterrupt
    os.replace("killed.zip", "heat/rank-1.zip")
    assert frame("status", "heat")[["state", "message"]].values.tolist() == [["dead", "rank 1 died"]]
    assert "it is one run" in refused("runs", "heat")


def test_the_aggregates_of_a_placed_stat_are_a_table_of_their_own():
    with job(2) as ranks:
        for number, rank in enumerate(ranks):
            with dfs.Log(rank.store.dir("log"), ["epoch", "step"]) as log:
                log.end("step", u=FIELD[0, number:number + 1], mass=1.0)
            for name in rank.store["log/epoch/u"]:
                rank.place(f"log/epoch/u/{name}", [2], [number])
    assert rows("heat/log/epoch/u", "--columns", "mean") == [[0, 1]]
    assert not [name for name in frame("cat", "heat/log/epoch") if name.startswith("u/")]


def test_a_live_table_ends_at_the_last_step_that_all_ranks_have():
    def counts():
        return frame("cat", "heat/sums").groupby("step").size().to_dict()

    with job(3) as ranks:
        log_steps(ranks[0], 0, range(5))
        flush(ranks)
        assert counts() == {}
        log_steps(ranks[1], 1, range(3))
        flush(ranks)
        assert counts() == {}
        log_steps(ranks[2], 2, range(2))
        flush(ranks)
        assert counts() == {0: 3, 1: 3}
        ranks[2].file.close()
        assert counts() == {0: 3, 1: 3, 2: 2}
    assert counts() == {0: 3, 1: 3, 2: 2, 3: 1, 4: 1}


def test_rows_up_to_the_common_checkpoint_are_never_cut():
    with job(2) as ranks:
        ranks[0].append("events", step=9)
        ranks[1].append("events", step=1)
        ranks[0].append("totals", step=0)
        for rank in ranks:
            rank.checkpoint(1)
        ranks[0].append("events", step=12)
        ranks[0].append("totals", step=1)
        ranks[0].checkpoint(2)
        assert rows("heat/events") == [[1, 1], [0, 9]]
        assert rows("heat/totals") == [[0, 0], [0, 1]]


def test_a_level_that_keeps_only_open_rows_never_shows_some_ranks_alone():
    with job(2) as ranks:
        logs = [dfs.Log(rank.store.dir("log"), ["epoch", "step"], keep_open_only=["step"]) for rank in ranks]
        for log in logs:
            log.end("step", x=1)
        for log, expected in zip(logs, [0, 2]):
            log.end("epoch")
            log.end("step", x=2)
            flush(ranks)
            assert len(frame("cat", "heat/log/step")) == expected


def test_a_field_is_never_torn():
    def advance(number, version):
        ranks[number].set_block(version * FIELD, slice(3 * number, 3 * number + 3), version=version)
        ranks[number].store["state/step"] = version
        ranks[number].file.flush()

    with job(2) as ranks:
        advance(0, 2)
        advance(1, 1)
        assert "different steps" in refused("cat", "heat/state/u")
        advance(1, 2)
        for rank in ranks:
            rank.checkpoint(1)
        advance(0, 3)
        run = dfs.load("heat")
        assert run["state/step"] == 2 and np.array_equal(run["state/u"], 2 * FIELD)
        advance(1, 3)
        assert np.array_equal(dfs.load("heat")["state/u"], 3 * FIELD)


def test_parameters_follow_the_rows_through_changes_and_restarts():
    def stretch(size, settings):
        with job(size) as ranks:
            for rank in ranks:
                rank.store["params/T"] = settings[0][2]
                log = dfs.Log(rank.store.dir("log"), ["epoch", "step"])
                for epoch, step, T in settings:
                    rank.store["params/T"] = T
                    log.end("step", epoch=epoch, step=step, made_with=T)
                    if step == 1:
                        log.end("epoch")
                rank.checkpoint(1)

    stretch(3, [(0, 0, 1.0), (0, 1, 1.0), (1, 0, 1.0), (1, 1, 2.0)])
    stretch(2, [(2, 0, 3.0), (2, 1, 3.0), (3, 0, 4.0), (3, 1, 4.0)])
    steps = frame("cat", "heat/log/step", "--with", "params")
    assert len(steps) == 20 and steps["T"].tolist() == steps.made_with.tolist()
    assert frame("cat", "heat/log/epoch", "--with", "params")["T"].fillna(0).tolist() == [1, 1, 1, 0, 0, 0, 3, 3, 4, 4]
    assert frame("status", "heat").step[0] == "log: epoch 3"


def test_carried_rows_are_dropped():
    with job(2) as ranks:
        for number, rank in enumerate(ranks):
            log_steps(rank, number, range(2))
            rank.checkpoint(1)
    with job(1) as ranks:
        log_steps(ranks[0], 0, range(3))
        ranks[0].store.set_meta("sums", "datafs.carried", 2)
    assert rows("heat/sums") == [[0, 0, 0], [1, 0, 1], [0, 1, 10], [1, 1, 11], [0, 2, 20]]


def test_the_state_is_that_of_all_ranks_and_a_copy_keeps_it():
    with job(3) as ranks:
        for number, rank in enumerate(ranks):
            log_steps(rank, number, range(2))
        flush(ranks)
        ranks[0].file.close()
        assert frame("status", "heat").state.tolist() == ["running"]
        shutil.copytree("heat", "killed", ignore=shutil.ignore_patterns(".*"))
        with pytest.raises(ValueError), ranks[2].file:
            raise ValueError("no luck")
    assert frame("status", ".").state.tolist() == ["failed", "dead"]
    assert frame("status", "heat").message[0] == "rank 2: ValueError: no luck"
    assert "no luck" in refused("tail", "-f", "--until-end", "heat/sums")
    assert set(frame("cat", "killed/sums", "--columns", "state").state) == {"dead"}
    datafs("cp", "killed", "killed.zip")
    assert frame("status", "killed.zip").state[0] == "dead"
    assert "folded in; the run stays dead" in datafs("check", "--fold", "killed")
    assert np.load("killed/rank-1.zip")["sums/mass"].tolist() == [1, 11]
    assert rows("killed/sums") == rows("killed.zip/sums")


def test_a_copy_is_an_ordinary_run():
    heat()
    datafs("cp", "heat", "heat.zip")
    assert np.array_equal(np.load("heat.zip")["state/u"], FIELD)
    assert datafs("diff", "heat", "heat.zip") == "" and datafs("check", "heat").startswith("heat: ok")
    assert datafs("ls", "heat").split() == ["params", "state", "log"]
    assert "datafs.block" not in sh("unzip -p heat.zip state/.datafs.json")


def test_a_folder_of_jobs_is_a_sweep():
    heat("jobs/a", 1.0)
    heat("jobs/b", 2.0)
    runs = frame("runs", "jobs", warns="'mass' has no one last value")
    assert runs.iloc[:, 0].tolist() == ["a", "b"] and runs["T"].tolist() == [1, 2]
    assert len(frame("cat", "jobs/*/log/step")) == 24
    assert np.array_equal(dfs.load("jobs")["b/state/u"], FIELD)
    datafs("merge", "jobs/a", "jobs/b", "all.zip")
    assert len(frame("cat", "all.zip/log/step")) == 24


@needs("ARCHIVE")
def test_a_job_reads_within_a_tar():
    heat()
    sh("tar cf heat.tar heat")
    assert rows("heat.tar/heat/log/step") == rows("heat/log/step")


def test_the_files_of_ranks_are_readable_but_no_independent_runs():
    heat()
    assert rows("heat/rank-1.zip/log/step")[0] == [0, 1]
    assert "their folder 'heat'" in refused("stats", "heat/*.zip/log/step")
    assert "their folder 'heat'" in refused("merge", "heat/rank-0.zip", "heat/rank-1.zip", "all.zip")


@pytest.mark.parametrize("command", ["cp x.csv heat", "cp x.csv heat/log/", "cp x.csv heat/state/u.npy",
                                     "rm heat/params", "mv heat/log heat/old"])
def test_nothing_writes_into_the_joined_view(command):
    heat()
    write("x.csv", "x\n1\n")
    before = files_in("heat")
    refused(*command.split())
    assert files_in("heat") == before


def test_tail_follows_a_job_to_its_end():
    with job(2) as ranks:
        for number, rank in enumerate(ranks):
            log_steps(rank, number, range(1 + number))
        flush(ranks)
        tail = subprocess.Popen(["datafs", "tail", "-f", "--until-end", "heat/sums"], stdout=subprocess.PIPE, text=True)
        assert [tail.stdout.readline().split()[0] for _ in range(3)] == ["rank", "0", "1"]
        log_steps(ranks[0], 0, [1])
    assert [line.split()[:2] for line in tail.communicate()[0].splitlines()] == [["0", "1"], ["1", "1"]]
    assert tail.returncode == 0


@pytest.mark.usefixtures("fuse")
def test_a_mount_follows_a_job():
    with job(2) as ranks:
        for version in 1, 2:
            for number, rank in enumerate(ranks):
                rank.set_block(version * FIELD, slice(3 * number, 3 * number + 3), version=version)
                rank.checkpoint(version)
            if version == 1:
                datafs("mount", "heat", "live")
            wait_until(lambda: np.array_equal(np.load("live/state/u.npy"), version * FIELD))
    datafs("unmount", "live")


def test_the_page_shows_the_joined_run(browse):
    heat()
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(browse("heat") + "list") as answer:
        assert [entry["name"] for entry in json.load(answer)["entries"]] == ["params", "state", "log"]


def test_there_may_be_more_ranks_than_descriptors():
    with job(60) as ranks:
        whole = np.random.default_rng(0).random((60, 20000))
        for number, rank in enumerate(ranks):
            rank.set_block(whole, slice(number, number + 1))
    sh("ulimit -n 40; datafs cp heat/state/u u.npy")
    assert np.array_equal(np.load("u.npy"), whole)


def test_each_step_counts_once_through_a_restart_on_fewer_ranks():
    energy = np.random.default_rng(0).random(6)
    for size, steps in (4, range(3)), (2, range(3, 6)):
        with job(size) as ranks:
            for rank, step in itertools.product(ranks, steps):
                rank.append("log", step=step, E=energy[step], mass=12 / 2 ** step / size)
            for rank in ranks:
                rank.checkpoint(1)
    found = frame("stats", "heat/log", "--columns", "E", "--stat", "count,mean,sd")
    assert found.values[0, 1:].tolist() == pytest.approx([6, energy.mean(), energy.std(ddof=1)])
    assert datafs("cat", "heat/log", "--total", "mass", "--per-run", "left=last(mass)").split() == ["left", "0.375"]
