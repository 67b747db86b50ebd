"""Kills, full disks and bad files, with real processes."""
import io
import json
import os
import random
import struct
import subprocess
import time
import zipfile

import numpy as np
import pytest
from harness import assert_only_says_unfinished, attempt, datafs, files_in, frame, option, read, refused, sh
from harness import wait_until, write

KILLS = int(os.environ.get("DATAFS_KILLS", 40))


def kill_soon(run, moments):
    """Returns the last step that it said was on disk."""
    time.sleep(moments.random() * 0.03)
    run.kill()
    return int(["-1", *run.process.stdout.read().split()][-1])


def test_killed_at_random_moments_a_run_keeps_every_flushed_row_and_resumes_bit_for_bit(simulation):
    moments = random.Random(1)
    flushed, in_a_fold = -1, 0
    for kill in range(KILLS):
        if kill % 4 == 3:  # while it resumes
            early = subprocess.Popen(["test_simulation", "log", "run.zip", "1000000000"], stdout=subprocess.DEVNULL)
            time.sleep(moments.random() * 0.02)
            early.kill()
            early.wait()
        else:
            flushed = max(flushed, kill_soon(simulation("log", "run.zip", 10 ** 9), moments))
        in_a_fold += os.path.exists(".run.zip.tmp")
        if flushed < 0:
            continue
        assert_only_says_unfinished("run.zip")
        shapes = frame("ls", "-l", "run.zip/log/trial")["shape"]
        rows = frame("cat", "run.zip/log/trial", "--columns", "step,gapped")
        steps = rows.step
        assert len(shapes) == 6 and len(set(shapes)) == 1
        assert (rows.gapped.isna() == (steps % 2 == 1)).all()
        assert frame("cat", "run.zip/state").state.nunique() == 1  # never half an edit
        assert len(steps) > flushed and (steps == np.arange(len(steps))).all()
    print(f"{KILLS} kills, {in_a_fold} of them while a snapshot was being written; {flushed} rows")
    total = len(steps) + 25
    sh(f"test_simulation log run.zip {total}; test_simulation log whole.zip {total}; cmp run.zip whole.zip")
    assert sorted(os.listdir()) == ["run.zip", "whole.zip"]


def test_killed_while_saving_the_file_is_the_old_or_the_new(simulation):
    moments = random.Random(2)
    for _ in range(KILLS // 4):
        saved = kill_soon(simulation("save", "s.zip"), moments)
        with np.load("s.zip") as snapshot:
            assert len(snapshot["a"]) == len(snapshot["b"]) > saved


def test_a_killed_holder_s_children_do_not_keep_the_lock(fuse, simulation):
    run = simulation("mount", "live")
    for command in "autosave run.zip", "append x 1", "flush", "fork", "daemon":
        assert run(command) == "ok"
    assert "another writer" in refused("check", "--fold", "run.zip")
    run.kill()
    assert "numpy does not see" in datafs("check", "run.zip") and "x" not in np.load("run.zip")
    assert "folded" in datafs("check", "--fold", "run.zip")
    assert np.load("run.zip")["x"].tolist() == [1]


def test_a_program_that_copies_its_own_folder_keeps_the_lock(fuse, simulation):
    os.mkdir("out")
    run = simulation("mount", "live")
    assert run("autosave out/run.zip") == run("backup out backup") == "ok"
    assert "another writer" in refused("check", "--fold", "out/run.zip")


def test_a_full_disk_is_an_error_and_the_earlier_state_survives(fuse, small_disk, simulation):
    run = simulation("mount", "live")
    for command in "autosave disk/run.zip", "append x 1", "big y 70000", "flush", "append x 2":
        assert run(command) == "ok"
    assert "No space left" in run("close")
    assert datafs("cat", "disk/run.zip/x") == "x\n1\n2\n"
    run("big z 200000")
    assert "No space left" in run("flush") and "No space left" in run("save disk/other.zip")
    assert datafs("ls", "disk/run.zip").split() == ["x", "y"]
    for command in "remove y", "remove z", "append x 3":
        run(command)
    sh("mount -o remount,size=2m disk")
    assert run("close") == "ok"
    assert os.listdir("disk") == ["run.zip"] and np.load("disk/run.zip")["x"].tolist() == [1, 2, 3]


def test_tail_and_mount_follow_a_running_job(fuse, simulation):
    run = simulation("mount", "live")
    for command in "append t/x 1", "autosave run.zip":
        run(command)
    datafs("mount", "run.zip", "view")
    with open("seen", "w") as seen:
        tail = subprocess.Popen(["datafs", "tail", "-f", "run.zip/t"], stdout=seen, stderr=subprocess.PIPE)
    try:
        expected, inodes = "x\n1\n", []
        for value, step in enumerate(["flush", "flush", "fold", "flush", "close"], 2):
            wait_until(lambda: read("seen") == read("view/t.tsv") == expected)
            inodes.append(os.stat("view/t.tsv").st_ino)
            run(f"append t/x {value}")
            run(step)
            expected += f"{value}\n"
        wait_until(lambda: read("seen") == read("view/t.tsv") == expected)
        assert inodes[0] == inodes[1] == inodes[2]
        write("run.zip", "overwritten in place")
        assert tail.wait(30) == 1 and b"not a zip" in tail.stderr.read()
    finally:
        tail.kill()
    datafs("unmount", "view")


def test_tail_follows_text_by_whole_lines():
    write("t.csv", "a,b\n1,2\n3,4")
    tail = subprocess.Popen(["datafs", "tail", "-f", "t.csv"], stdout=subprocess.PIPE, text=True)
    try:
        assert [tail.stdout.readline() for _ in range(2)] == ["a\tb\n", "1\t2\n"]
        sh("echo 5 >> t.csv")
        assert tail.stdout.readline() == "3\t45\n"
    finally:
        tail.kill()


def test_a_mounted_file_that_is_overwritten_gives_errors_and_never_wrong_numbers(fuse):
    for name, value in ("run", 1), ("other", 2):
        np.savez("x.npz", a=np.full(50000, value), b=np.full(50000, value))
        datafs("cp", "x.npz", f"{name}.zip")
    datafs("mount", "run.zip", "view")
    for script, name in ("cp other.zip run.zip", "a"), (": > run.zip", "b"):
        sh(script)
        with pytest.raises(OSError, match="Input/output"):
            np.load(f"view/{name}.npy")
    assert "checksum" in read("view/.datafs.errors")
    datafs("unmount", "view")


@pytest.mark.parametrize("compress", [[], ["--compress"]])
def test_check_names_the_damage_and_repair_saves_the_rest(sample, compress):
    datafs("cp", *compress, sample, "s.zip")
    assert datafs("check", "s.zip").startswith("s.zip: ok\n")
    whole = open("s.zip", "rb").read()
    archive = zipfile.ZipFile("s.zip")

    def repaired(content):
        result = attempt("check", write("bad.zip", content))
        assert result.returncode == 1
        datafs("check", "bad.zip", "--repair", "new.zip")
        differences = attempt("diff", "s.zip", "new.zip").stdout.decode()
        os.remove("new.zip")
        return result.stdout.decode(), differences

    at = archive.getinfo("log/trial/hits.npy").header_offset - 1
    assert repaired(whole[:at] + b"?" + whole[at + 1:]) == (
        "bad.zip/log/trial/sse.npy: its checksum is wrong\n", "log/trial/sse: only in the first\n")
    assert repaired(whole[:-30]) == ("bad.zip: it is not a zip archive, or has lost its end\n", "")
    report, lost = repaired(whole[:archive.getinfo("notes.md").header_offset - 3])
    assert "bad.zip/odd/secret.npy" in report and "bad.zip/notes.md" in report
    assert lost == "".join(f"{path}: only in the first\n" for path in ("odd/secret", "notes.md", "empty"))
    assert "only a new file" in refused("check", "bad.zip", "--repair", "s.zip")


def test_repair_applies_the_journal_to_a_zip_that_has_lost_its_end(simulation):
    run = simulation("log", "run.zip", 10 ** 9)
    assert [run.process.stdout.readline() for _ in range(3)][-1] == "14\n"
    run.kill()
    datafs("cp", "run.zip", "expected.zip")
    os.truncate("run.zip", os.path.getsize("run.zip") - 10)
    datafs("check", "run.zip", "--repair", "new.zip")
    assert datafs("diff", "expected.zip", "new.zip") == ""


def archive(members, method=zipfile.ZIP_STORED):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", method) as writer:
        for name, data in members:
            writer.writestr(name, data)
    return content.getvalue()


def npy(header):
    return b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header.encode()


def shaped(shape, descr="'<f8'"):
    return [("x.npy", npy(f"{{'descr': {descr}, 'fortran_order': False, 'shape': {shape}}}"))]


def sidecar(**fields):
    return [(".datafs.json", json.dumps({"datafs": 1, "children": [], **fields}))]


def nested(levels):
    return [("a.zip", archive(nested(levels - 1)))] if levels else [("x.csv", "a\n1\n")]


PAST_A_LIMIT = {
    "depth": (lambda: archive([("d/" * 20000 + "x", "")]), "nest more than 128"),
    "rank": (lambda: archive(shaped((1,) * 33)), "limit of 32"),
    "shape": (lambda: archive(shaped((2 ** 40, 2 ** 40))), "too large"),
    "claimed size": (lambda: archive(shaped((2 ** 40,))), "ends early"),
    "empty strings": (lambda: archive(shaped((2 ** 40,), "'<U0'")), "strings of no width"),
    "header size": (lambda: archive([("x.npy", npy(" " * 2 ** 21))]), "header is longer"),
    "header depth": (lambda: archive(shaped("(" * 100000)), "nests more than 64"),
    "metadata depth": (lambda: archive([(".datafs.json", "[" * 1000000)]), "nests more than 64"),
    "name": (lambda: archive(sidecar(children=[{"name": "n" * 241, "type": "file"}])), "1 to 240 bytes"),
    "listed escape": (lambda: archive(sidecar(children=[{"name": "../x", "type": "file"}])), "has a '/'"),
    "archives": (lambda: archive(nested(12)), "archives nest more than 8"),
    "expansion": (lambda: archive([("x.csv", bytes(2 ** 27))], zipfile.ZIP_BZIP2), "limit of 1100 times"),
    "nested expansion": (lambda: archive([("a.zip", archive([("x.csv", bytes(2 ** 27))], zipfile.ZIP_DEFLATED))],
                                         zipfile.ZIP_DEFLATED), "limit of 1100 times"),
    "version": (lambda: archive(sidecar(datafs=5)), "format version 5"),
}


@pytest.mark.parametrize("limit", PAST_A_LIMIT)
def test_past_a_limit_comes_a_quick_refusal_in_little_memory(limit):
    make, cause = PAST_A_LIMIT[limit]
    write("bad.zip", make())
    cap = "" if option("DATAFS_SANITIZE") else "ulimit -v 300000 -t 5;"
    assert cause in sh(f"{cap} datafs cp bad.zip out.zip 2>&1 || test $? = 1")
    assert os.listdir() == ["bad.zip"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_no_member_is_written_outside_the_target(tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    write("in/odd.zip", archive([("../up", "1"), (f"{tmp_path}/absolute", "2"), ("twice", "3"), ("twice", "4"),
                                 (link, ".."), ("link/through", "5"), ("n" * 300, "6"), ("\x1b[2J", "7")]))
    datafs("cp", "in/odd.zip", "in/out", warns="occurs twice")
    assert os.listdir() == ["in"] and sorted(os.listdir("in")) == ["odd.zip", "out"]
    files = {path: content for path, content in files_in("in/out").items() if not path.endswith(".datafs.json")}
    assert sorted(files.values()) == [b"..", b"1", b"2", b"4", b"5", b"6", b"7"]
    assert "%2E./up" in files and not os.path.islink("in/out/link")


@pytest.mark.slow
@pytest.mark.parametrize("compress", [[], ["--compress"]])
def test_a_value_over_4_gib_and_70000_members(compress):
    os.mkdir("in")
    count = (1 << 29) + 1000
    np.save("in/big.npy", np.arange(count))
    np.savez("in/many.npz", **{f"v{i}": i for i in range(70000)})
    datafs("cp", *compress, "in", "s.zip")
    assert "No errors" in sh("unzip -tq s.zip")
    with np.load("s.zip") as snapshot:
        assert snapshot["big"][-1] == count - 1 and snapshot["many/v69999"] == 69999
    assert datafs("stats", "s.zip/big", "--stat", "sum").split()[-1] == str(count * (count - 1) // 2)
    assert datafs("diff", "in", "s.zip") == ""
