"""Writing through real mounts, with the real tools."""
import json
import os
import random
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from harness import datafs, files_in, mounted_under, read, refused, scene, sh, write

pytestmark = pytest.mark.usefixtures("fuse")


@pytest.fixture
def run(simulation):
    return simulation("mount", "live", "sample", "writable")


def fails(script):
    return subprocess.run(["bash", "-c", script], capture_output=True).returncode != 0


def test_echo_steers_a_simulation_in_the_value_s_own_type(run):
    sh("echo 0.5 > live/params/lrate.txt; printf 7 > live/params/epochs.txt; echo 007 > live/params/name.txt")
    assert (run("get params/lrate"), run("get params/epochs")) == ("float32 0.5", "int32 7")
    assert read("live/params/name.txt") == "007\n"
    assert os.getxattr("live/params/lrate.npy", "user.unit") == b"1/s"
    assert np.load("live/params/lrate.npy").shape == ()


@pytest.mark.parametrize("script, cause", [
    ("echo fast > live/params/lrate.txt", "'/params/lrate.txt': line 1: in column 'lrate', the string \"fast\""),
    ("printf fast > live/params/lrate.txt", "does not fit in float32"),
    ("echo 0,5 > live/params/lrate.txt", "does not fit in float32"),
    ("echo 2.5 > live/params/epochs.txt", "2.5 does not fit in int32"),
    ("echo 1 2 > live/params/epochs.txt", "it has 2 fields"),
    ("seq 2 > live/params/epochs.txt", "takes one value"),
    ("echo this is not an array > live/new.npy", "does not start as a .npy"),
    ("head -c 130 live/log/trial/sse.npy > cut.npy; cp cut.npy live/log/trial/sse.npy", "ends early"),
    ("cp live/types/string.npy live/params/lrate.npy", "string does not convert to float32"),
    ("/bin/echo oops > live/log/trial.tsv", "none of the table's columns"),
    ("sed -i '3s/0.25/x/' live/log/trial.tsv; e=$?; rm -f live/log/sed*; exit $e", "line 3: in column 'sse'"),
    ("printf '9\\t9\\n' >> live/log/trial.tsv", "it has 2 fields, and the table has 5"),
    ("/usr/bin/printf '9\\t9\\t1\\t1\\thal' >> live/log/trial.tsv", "no line end"),
    ("/bin/echo '{' > live/params/.datafs.json", "not JSON"),
    ("echo > live/params.zip", "can only be read"),
    ("rm live/params.tsv", "only a form"),
    ("rmdir live/params", "not empty"),
    ("mkdir live/params/lrate", "has that name"),
    ("touch live/params/lrate", "there is a value named"),
])
def test_what_does_not_parse_fails_says_why_and_changes_nothing(run, script, cause):
    before = files_in("live")
    assert fails(script)
    assert cause in read("live/.datafs.errors")
    assert files_in("live") == before


def test_files_and_directories(run):
    np.save("x.npy", np.arange(300000, dtype=">i2"))
    blob = random.Random(1).randbytes(3000000)
    write("blob.csv", blob)
    sh("""mkdir -p live/a/b; cp x.npy blob.csv live/a/b; mv live/a/b/x.npy live/a/y.npy; mv live/a/b live/c
          echo more >> live/notes.md; touch live/a/none; rmdir live/empty; rm -r live/types live/odd/secret.npy
          setfattr -n user.unit -v mV live/a/y.npy
          setfattr -n user.n -v '[1, 2]' live/a; setfattr -x user.title live""")
    np.save("live/a/z.npy", np.array(["é"]))
    run("save s.zip")
    assert datafs("ls", "s.zip").split() == ["params", "log", "odd", "notes.md", "a", "c"]
    assert datafs("ls", "-l", "s.zip/a").split("\n")[1:-1] == [
        "y\tint16\t(300000,)", "none\tfile\t(0,)", "z\tstring\t(1,)"]
    assert np.load("s.zip")["c/blob.csv"] == blob
    assert [datafs("meta", f"s.zip/{path}") for path in ("a/y", "a", "")] == [
        '{"unit": "mV"}\n', '{"n": [1, 2]}\n', "{}\n"]
    sh(": > live/notes.md")
    assert read("live/notes.md") == ""


def test_a_table_is_imported_and_updated_in_place(run):
    write("t.csv", "x,name\n1.5,a\n2.5,b\n")
    sh("mkdir live/t; cp t.csv live/")
    assert sh("ls -U live/t").split() == ["x.npy", "name.npy"]
    run("handle t/x")
    pd.DataFrame({"new": [1, 2], "x": [3, 4]}).to_csv("live/t.tsv", sep="\t", index=False)
    np.save("live/t/tmp.npy", [5.0, 6.0])
    os.rename("live/t/tmp.npy", "live/t/x.npy")
    assert run("push 7") == "ok"
    assert (np.load("live/t/x.npy").tolist(), sh("ls -U live/t").split()) == ([5, 6, 7], ["new.npy", "x.npy"])


def test_columns_in_another_order_are_still_the_same_values(run):
    os.mkdir("live/t")
    write("live/t.csv", "E/mean,E/sd,T,E/odd\n1,2,3,4\n")
    os.setxattr("live/t/E/sd.npy", "user.unit", b"eV")
    before = sorted(files_in("live/t"))
    for header in "E/mean,T,E/sd,E/odd", "E/odd,E/sd,T,E/mean":
        write("live/t.csv", f"{header}\n5,6,7,8\n")
        assert pd.read_csv("live/t.csv").iloc[0].to_dict() == dict(zip(header.split(","), [5, 6, 7, 8]))
        assert sorted(files_in("live/t")) == before and os.getxattr("live/t/E/sd.npy", "user.unit") == b"eV"
    assert fails("printf 'E,E/sd\\n1,2\\n' | cp /dev/stdin live/t.csv")
    assert "both a column and a directory" in read("live/.datafs.errors")
    write("live/t/E/notes.md", "kept")
    assert fails("printf 'E,T\\n1,2\\n' | cp /dev/stdin live/t.csv")
    assert "holds more than columns" in read("live/.datafs.errors") and run("get t/T").endswith("7")


def test_editors_change_only_what_was_edited(run, sample):
    sh("""sed -i 's/première/deuxième/' live/params.tsv
          sed -i 's/2.75/9/' live/log/trial.csv
          vim -u NONE -i NONE -N -es -c 'set writebackup swapfile' -c 's/50/60/' -c wq live/params/epochs.txt
          echo 0.25 > lrate.txt; rsync -I lrate.txt live/params/""")
    run("save s.zip")
    assert sh("datafs diff run.zip s.zip | grep -v datafs.changes || true").splitlines() == [
        "params/lrate: 1 of 1 elements differ, first: 0.04 and 0.25",
        "params/epochs: 1 of 1 elements differ, first: 50 and 60",
        "params/name: 1 of 1 elements differ, first: première and deuxième",
        "log/trial/sse: 1 of 12 elements differ, first at [11]: 2.75 and 9"]


def test_any_language_can_log_by_appending(run):
    sh("""mkdir live/t; printf 'i\\tx\\twho\\n' >> live/t.tsv
          printf '0\\t1\\tfirst\\n' >> live/t.tsv
          for who in a b c; do
            (for i in $(seq 100); do printf '%s\\t0.5\\t%s\\n' $i $who >> live/t.tsv; done) &
          done; wait
          { printf '7\\t8'; /bin/true; printf '\\tsplit\\n'; /bin/true; printf 'i\\tx\\twho\\n'; } >> live/t.tsv
          cp live/log/trial/sse.npy live; echo 5 >> live/sse.txt""")
    with open("live/t.csv", "a") as file:
        file.write('8,9,"two\nlines"\n' * 5000)
        file.flush()
        table = pd.read_csv("live/t.tsv", sep="\t")
    assert table.who.value_counts().to_dict() == {
        "two\nlines": 5000, "a": 100, "b": 100, "c": 100, "first": 1, "split": 1}
    assert table[table.who == "b"].i.tolist() == list(range(1, 101))
    assert np.load("live/sse.npy")[-2:].tolist() == [2.75, 5]


def test_an_attribute_is_created_or_replaced_as_asked(run):
    path = "live/params/lrate.npy"
    with pytest.raises(FileExistsError):
        os.setxattr(path, "user.unit", b"mV", os.XATTR_CREATE)
    with pytest.raises(OSError, match="No data"):
        os.setxattr(path, "user.new", b"1", os.XATTR_REPLACE)
    os.setxattr(path, "user.new", b"2", os.XATTR_CREATE)
    os.setxattr(path, "user.new", b"3", os.XATTR_REPLACE)
    assert (os.getxattr(path, "user.unit"), os.getxattr(path, "user.new")) == (b"1/s", b"3")


def test_a_rewound_directory_is_listed_anew(run):
    folder = os.open("live/params", os.O_RDONLY)
    try:
        before = os.listdir(folder)
        run("set params/late 1")
        assert set(os.listdir(folder)) - set(before) == {"late.npy"}
    finally:
        os.close(folder)


def test_nothing_is_applied_before_the_close(run):
    with open("live/params/epochs.txt", "w") as file:
        file.write("1")
        file.flush()
        assert (run("get params/epochs"), read("live/params/epochs.txt")) == ("int32 50", "50\n")
        file.write("2\n")
    assert run("get params/epochs") == "int32 12"


def test_the_rest_of_a_refused_line_is_no_row(run):
    sh("mkdir live/t; printf 'a\\tb\\n1\\t2\\n' >> live/t.tsv")
    with open("live/t.tsv", "ab", buffering=0) as file:
        with pytest.raises(OSError):
            file.write(b"3\t4\n5\toops\n1234")
        file.write(b"56\t7\n8\t9\n")
    assert read("live/t.tsv") == "a\tb\n1\t2\n8\t9\n"
    assert "the line '123456" in read("live/.datafs.errors")


@pytest.mark.parametrize("rows, text, ending, left", [
    (10, "a\\n1\\n2", "os.kill(os.getpid(), 9)", 10),
    (10, "a\\n1\\n2\\n", "os.abort()", 10),
    (10, "a\\n1\\n2", "os.system('true'); os.kill(os.getpid(), 9)", 10),
    (0, "a\\n1\\n2", "os.kill(os.getpid(), 9)", 1),
    (10000, "a\\n1\\n2", "os._exit(1)", 10000),
    (10, "a\\n1\\n2", "pass", 2),
])
def test_a_writer_that_is_cut_short_replaces_nothing(run, rows, text, ending, left):
    os.mkdir("live/t")
    np.save("live/t/a.npy", np.arange(rows))
    script = f"import os; os.write(os.open('live/t.tsv', os.O_WRONLY | os.O_TRUNC), b'{text}'); {ending}"
    subprocess.run([sys.executable, "-c", script], check=False)
    assert len(np.load("live/t/a.npy")) == left


@pytest.mark.parametrize("redirect", [">", ">>"])
def test_the_programs_after_a_killed_one_add_their_rows(run, redirect):
    killed = f"{sys.executable} -c \"import os; os.write(1, b'2\\n33'); os.kill(os.getpid(), 9)\" || true"
    sh(f"mkdir live/t; {{ env printf 'a\\n1\\n'; {killed}; env echo 4; {killed}; env echo 5; }} {redirect} live/t.tsv")
    assert np.load("live/t/a.npy").tolist() == [1, 2, 4, 2, 5]
    assert "killed in mid-line" in read("live/.datafs.errors")


def test_the_standard_library_removes_a_tree(run):
    sh("mkdir -p live/t/empty live/t/full; touch live/t/full/file")
    assert scene("removes", "live/t").returncode == 0 and not os.path.exists("live/t")


def test_a_real_past_the_exact_ones_is_no_integer(run):
    np.save("live/n.npy", np.int64(1))
    with pytest.raises(OSError):
        write("live/n.txt", "9007199254740993.0\n")
    write("live/n.txt", "9007199254740993\n")
    assert np.load("live/n.npy") == 9007199254740993 and "in digits alone" in read("live/.datafs.errors")


def test_missing_rows_stay_missing_when_floats_are_written_over_integers(run):
    sh("printf 'a,b\\n1,1\\n,2\\n3,3\\n' > t.csv; datafs cp t.csv live/")
    np.save("live/t/a.npy", np.load("live/t/a.npy") * 2.0)
    assert read("live/t/a.txt").split() == ["2", "NaN", "6"]


def test_a_loop_of_programs_only_adds_rows(run):
    os.mkdir("live/t")
    with open("live/t.tsv", "wb", buffering=0) as file:
        def program_prints(line):
            file.write(line.encode())
            os.close(os.dup(file.fileno()))

        for line in "i\tx\tname\n", "0\t1\ta\n", "1\t1.5\t7\n":
            program_prints(line)
        followed = os.stat("live/t.csv").st_ino  # which changes on all but an append
        for i in range(2, 1000):
            program_prints(f"{i}\t{i}\t{i:04}\n")
        assert os.stat("live/t.csv").st_ino == followed
        for refused_step in lambda: program_prints("1\t2\t3\t4\n"), file.close:
            with pytest.raises(OSError):
                refused_step()
    assert "line 1002" in read("live/.datafs.errors")
    assert np.load("live/t/i.npy").tolist() == list(range(1000))
    assert (np.load("live/t/x.npy")[1], np.load("live/t/name.npy")[-1]) == (1.5, "0999")


def copy_shuffled(seed):
    paths = sorted(files_in("out"))
    random.Random(seed).shuffle(paths)
    for path in paths:
        os.makedirs(os.path.dirname(f"live/back/{path}"), exist_ok=True)
        shutil.copyfile(f"out/{path}", f"live/back/{path}")


@pytest.mark.parametrize("way", ["cp -r out live/back", "cp -a out live/back", "mv out live/back", 1, 2, 3,
                                 "rsync -aX out/ live/back", "mkdir live/back; tar -C out -c . | tar -C live/back -x"])
def test_out_and_back_in_keeps_values_order_and_metadata(run, sample, way):
    sh("cp -r live out")
    sh(way) if isinstance(way, str) else copy_shuffled(way)
    run("save s.zip")
    assert datafs("diff", "run.zip", "s.zip/back") == ""


def test_mount_write_saves_to_its_archive(sample):
    datafs("mount", "--write", sample, "view")
    assert "another writer" in refused("set", "run.zip/x", "1")
    sh("echo 9 > view/params/epochs.txt; rm -r view/types")
    datafs("unmount", "view")
    assert sorted(os.listdir()) == ["run.zip", "view"]
    assert np.load(sample)["params/epochs"] == 9 and "types/bool" not in np.load(sample)
    assert "--write saves to a .zip" in refused("mount", "--write", write("t.csv", "a\n1\n"), "view")


def test_unmount_says_why_it_could_not_save(small_disk):
    datafs("mount", "--write", "disk/new.zip", "view")
    np.save("view/big.npy", np.zeros(1 << 18))
    assert "No space left" in refused("unmount", "view")
    assert len(mounted_under(".")) == 2
    os.remove("view/big.npy")
    datafs("unmount", "view")
    assert os.listdir("disk") == ["new.zip"]


def test_a_steered_value_keeps_a_bounded_history(run):
    def history(name):
        return json.loads(os.getxattr(f"live/params/{name}.npy", "user.datafs.changes"))
    began = int(run("get params/epochs").split()[1])
    sh("for i in $(seq 101 140) 140; do echo $i > live/params/epochs.txt; done")
    changes = history("epochs")
    assert [(it["old"], it["new"]) for it in changes] == [(began, 101)] + [(i, i + 1) for i in range(109, 140)]
    assert changes[-1]["step"].startswith("log: epoch ") and pd.Timestamp(changes[0]["time"]).year >= 2025
    np.save("lrate.npy", np.float32(0.25))
    sh("cp lrate.npy live/params/lrate.npy")
    assert history("lrate")[0]["new"] == 0.25


def test_the_ends_of_a_table_can_be_read_and_not_written(run):
    whole = read("live/log/trial.csv").splitlines()
    assert read("live/log/trial.head2.csv").splitlines() == whole[:3]
    assert read("live/log/trial.tail3.csv").splitlines() == whole[:1] + whole[-3:]
    assert read("live/log/trial.tail.csv").splitlines() == whole[:1] + whole[1:][-10:]
    assert not os.path.exists("live/log/trial.tailx.csv") and fails("/bin/echo 1 > live/log/trial.tail.tsv")
    assert read("live/log/trial.csv").splitlines() == whole
