"""Real mounts, read with the real tools."""
import io
import json
import os
import subprocess
import time

import numpy as np
import pandas as pd
import pytest
from harness import datafs, files_in, mounted_under, read, refused, sh, wait_until

pytestmark = pytest.mark.usefixtures("fuse")


def test_a_copy_of_an_idle_mount_equals_its_unzipped_snapshot(simulation, sample):
    simulation("mount", "live", "sample")
    datafs("mount", sample, "frozen")
    sh("unzip -q run.zip -d unzipped")
    for mount in "live", "frozen":
        sh(f"""cp -r {mount} by-cp; rsync -a {mount}/ by-rsync; mkdir by-tar; tar -C {mount} -c . | tar -C by-tar -x
               diff -r {mount} unzipped; cmp {mount}/.zip run.zip""")
        assert files_in("by-cp") == files_in("by-rsync") == files_in("by-tar") == files_in("unzipped")
        assert sh(f"cd {mount}; find . | sort") == sh("cd unzipped; find . | sort")
        assert sh(f"ls -U {mount}/params").split() == ["lrate.npy", "epochs.npy", "name.npy"]
        sh("rm -r by-*")
    datafs("unmount", "frozen")
    assert os.listdir("frozen") == []


def test_every_form_has_its_exact_size(simulation):
    simulation("mount", "live", "sample", "list_forms")
    assert len(os.listdir("live/params")) >= 19
    wait_until(lambda: len(read("live/log.tsv").splitlines()) == 13)  # until no ragged last row is held back
    for path, content in files_in("live").items():
        assert os.path.getsize(f"live/{path}") == len(content)
    assert read("live/params/lrate.txt") == "0.04\n"
    assert read("live/params/name.txt") == "première\n"
    assert read("live/params.csv") == read("live/params/.csv") == "lrate,epochs,name\n0.04,50,première\n"
    assert json.loads(read("live/log/trial.json"))[1] == {"epoch": 0, "trial": 1, "sse": 0.25, "hits": 1, "name": None}
    assert pd.read_csv("live/log/epoch.tsv", sep="\t")["sse/mean"].tolist() == [0.375, 1.375, 2.375]
    assert np.load("live/log/trial/sse.zip")["sse"].shape == (12,)
    assert not any(os.path.exists(f"live/{name}") for name in ("log.npy", "params/lrate", "notes.md.tsv"))


def test_cp_and_numpy_never_see_a_torn_file_under_a_writer(simulation):
    run = simulation("mount", "live")
    run("grow")
    lengths = set()
    for _ in range(25):
        subprocess.run(["cp", "live/t/a.npy", "live/t.tsv", "live/t.zip", "."], check=True)
        for a in np.load("a.npy"), np.load("live/t/a.npy"), np.load("live/t/a.npy", mmap_mode="r"):
            assert (a == np.arange(len(a))).all()
            lengths.add(len(a))
        for table in pd.read_csv("t.tsv", sep="\t"), pd.read_csv("live/t.csv"), np.load("t.zip"):
            a = np.arange(len(table["a"]))
            assert (table["a"] == a).all() and (table["b"] == 2 * a).all()
            assert list(table["s"])[-1] == f"row {a[-1]}"
    assert len(lengths) > 10


def test_nodes_come_and_go_and_times_are_true(simulation):
    run = simulation("mount", "live")
    before = time.time()
    run("append d/x 1")
    time.sleep(1.5)
    first = os.stat("live/d/x.npy")
    assert before - 0.1 <= first.st_mtime <= time.time() - 0.5
    assert os.stat("live/d/x.npy").st_mtime == os.stat("live/d/x.tsv").st_mtime == first.st_mtime
    with open("live/d/x.npy", "rb") as held:
        run("append d/x 2")
        assert os.stat("live/d/x.npy").st_mtime > first.st_mtime
        assert os.stat("live/d/x.npy").st_ino == first.st_ino
        run("rename d e")
        assert sorted(os.listdir("live")) == [".datafs.json", "e"]
        run("remove e")
        assert not os.path.exists("live/e")
        assert np.load(io.BytesIO(held.read())).tolist() == [1]


def test_an_incomplete_last_row_is_held_back_until_all_is_quiet(simulation):
    run = simulation("mount", "live")
    for command in "append a 1", "append b 2", "append a 3":
        run(command)
    assert read("live/.tsv") == "a\tb\n1\t2\n"
    wait_until(lambda: read("live/.tsv") == "a\tb\n1\t2\n3\tNaN\n")
    run("append b 4")
    assert read("live/.tsv") == "a\tb\n1\t2\n3\t4\n"


def test_extended_attributes_df_and_du(simulation):
    run = simulation("mount", "live", "sample")
    simulation("mount", "bare", "sample", "no_xattrs")
    path = "live/params/lrate.npy"
    assert {name: os.getxattr(path, name) for name in os.listxattr(path)} == {
        "user.datafs.type": b"float32", "user.datafs.shape": b"[]", "user.unit": b"1/s",
        "user.range": b'[0, 1.0, {"$float": "inf"}, null]'}
    with pytest.raises(OSError, match="not supported"):
        os.listxattr("bare/params/lrate.npy")
    run("big x 1048576")
    for command in "du -sk live", "df -k --output=used live | tail -n 1":
        assert 8192 <= int(sh(command).split()[0]) < 8400


def test_it_is_read_only_by_default(simulation):
    simulation("mount", "live", "sample")
    with pytest.raises(OSError, match="Read-only"):
        open("live/params/lrate.txt", "w")


def test_the_mount_commands_say_what_is_wrong(sample):
    assert "no such file" in refused("mount", "none.zip", "view") and not os.path.exists("view")
    assert "not empty" in refused("mount", sample, ".")
    assert "no store is mounted" in refused("unmount", ".")
    datafs("mount", "run.zip/log", "view")
    assert "mounted there already" in refused("mount", sample, "view")
    with open("view/trial.tsv"):
        assert "in use" in refused("unmount", "view")
        datafs("unmount", "--force", "view")
    assert mounted_under(".") == []


def test_looking_at_an_archive_form_writes_nothing(simulation, monkeypatch):
    monkeypatch.setenv("TMPDIR", "/nowhere")
    run = simulation("mount", "live")
    run("big x 100000")
    assert os.stat("live/.npz").st_size == os.stat("live/.zip").st_size > 800000


def test_the_first_look_at_a_long_text_can_be_interrupted(simulation):
    run = simulation("mount", "live")
    run("big x 60000000")
    assert subprocess.run(["timeout", "0.1", "head", "live/x.tsv"], capture_output=True).returncode == 124
    wait_until(lambda: "interrupted" in read("live/.datafs.errors"))
    assert read("live/x.tail2.tsv") == "x\n1\n1\n"


def test_a_tensor_s_last_cell_is_a_matrix(fuse):
    np.savez("a.npz", field=np.arange(12).reshape(2, 2, 3))
    datafs("mount", "a.npz", "view")
    assert read("view/field.last.txt") == "6\t7\t8\n9\t10\t11\n"
    assert not os.path.exists("view/field.last.csv")
