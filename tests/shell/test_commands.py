import json
import os
import re
import shlex
import signal
import subprocess
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from harness import attempt, datafs, files_in, frame, read, refused, sh, wait_until, write


def test_every_command_has_help_and_an_example():
    names = re.findall(r"^  (\w+)  ", datafs("--help"), re.M)
    assert len(names) >= 19
    for name in names:
        assert f"Example:\n  datafs {name} " in datafs(name, "--help")


@pytest.mark.parametrize("words", ["", "nope", "cat", "cat a --bogus", "diff a b c", "head a -n x", "cat a --calc x",
                                   "cat run.zip --format xml", "stats run.zip --stat meen", "stats a --carry"])
def test_wrong_usage_is_status_2(sample, words):
    assert "--help" in refused(*words.split(), status=2)


def test_listing(sample):
    assert datafs("ls", "-l", "run.zip/params") == ("name\ttype\tshape\n"
                                                    "lrate\tfloat32\t()\nepochs\tint32\t()\nname\tstring\t()\n")
    assert datafs("ls", "-R", "run.zip/log").split()[:4] == ["epoch", "epoch/epoch", "epoch/sse", "epoch/sse/mean"]
    assert datafs("tree", "run.zip/log", "-L", "1") == "run.zip/log\n├── epoch\n└── trial\n"
    assert datafs("find", ".", "--meta", "unit=1/s") == "./run/params/lrate\n"
    assert datafs("find", "run.zip", "--name", "h*", "--type", "int32") == "run.zip/log/trial/hits\n"
    assert datafs("cat", "run.zip/notes.md") == "# Notes\n"
    assert "'run.zip/log' has no 'nope'" in refused("ls", "run.zip/log/nope/x")
    assert "nothing matches" in refused("ls", "*.zip/nope")


def test_table_options(sample):
    trials = "run.zip/log/trial"
    assert datafs("head", trials, "-n2", "--calc", "d=sse/2", "--where", "hits > 1", "--where", "epoch < 9",
                  "--sort", "-epoch", "--columns", "name,d") == "name\td\ntrial 3\t1.375\ntrial 3\t0.875\n"
    assert json.loads(datafs("tail", trials, "-n1", "--format", "json")) == [
        {"epoch": 2, "trial": 3, "sse": 2.75, "hits": 3, "name": "trial 3"}]
    assert datafs("stats", trials, "--columns", "hits", "--stat", "count,max") == "name\tcount\tmax\nhits\t6\t3\n"
    assert datafs("cat", "-", "--columns", "b", input=b"a,b\n1,2\n") == "b\n2\n"
    assert "the table has epoch, trial" in refused("cat", trials, "--columns", "see")


def test_paths_are_stacked_by_column_name():
    write("r/s10.csv", "b,a\n3,4\n")
    write("r/s2.csv", "a,c\n1,x\n")
    assert datafs("cat", "r/*.csv") == "source\ta\tc\tb\nr/s2.csv\t1\tx\tNaN\nr/s10.csv\t4\t\t3\n"
    assert datafs("cat", "r/*", "--where", "b > 0", "--columns", "a", warns="'b' is missing in r/s2") == (
        "source\ta\nr/s10.csv\t4\n")
    assert "cannot find the column 'z'" in refused("cat", "r/*", "--where", "z > 0")


@pytest.fixture
def runs():
    random = np.random.default_rng(1)
    tables = []
    for seed in range(50):
        epochs = random.permutation(np.arange(seed % 3, random.integers(5, 40)))
        tables.append(pd.DataFrame({"epoch": epochs, "sse/mean": random.random(len(epochs))}))
        write("t.csv", tables[-1].to_csv(index=False))
        os.makedirs("runs", exist_ok=True)
        datafs("cp", "t.csv", f"runs/seed{seed}.zip/log/train/epoch")
    return tables


def test_groups_of_uneven_runs_equal_pandas(runs):
    def check(table, *options):
        ours = frame("stats", "runs/*.zip/log/train/epoch", "--by", "epoch", "--columns", "sse/mean",
                     "--stat", "mean,sem,count,median", *options)
        theirs = table.groupby("epoch", sort=bool(options))["sse/mean"].agg(["mean", "sem", "count", "median"])
        np.testing.assert_allclose(ours.values, theirs.reset_index().values, rtol=1e-13)

    check(pd.concat(runs))
    last = max(run.epoch.max() for run in runs)
    check(pd.concat(run.set_index("epoch").reindex(range(last + 1)).ffill().reset_index() for run in runs), "--carry")

    datafs("merge", "runs/*.zip", "all.zip")
    merged = frame("cat", "all.zip/log/train/epoch")
    assert merged.source.unique().tolist() == [f"runs/seed{seed}.zip" for seed in range(50)]
    assert merged["sse/mean"].tolist() == pd.concat(runs)["sse/mean"].tolist()


def test_carry_tells_the_runs_in_one_log_apart():
    write("t.csv", "run,epoch,x\n0,0,1\n1,0,3\n1,1,5\n")
    asked = ["stats", "t.csv", "--by", "epoch", "--columns", "x", "--stat", "mean", "--carry"]
    assert datafs(*asked) == "epoch\tx/mean\n0\t2\n1\t3\n"
    write("t.csv", "seed,epoch,x\n0,0,1\n1,0,3\n1,1,5\n")
    assert "a run has epoch = 0 twice" in refused(*asked, "--runs", "source")
    assert datafs(*asked) == "epoch\tx/mean\n0\t2\n1\t3\n"


def test_merge_keeps_each_table_apart(sample):
    sh("cp run.zip b.zip; datafs merge run.zip b.zip all.zip")
    assert [len(frame("cat", f"all.zip/{path}")) for path in ("params", "log/epoch", "log/trial")] == [2, 6, 24]
    assert datafs("ls", "all.zip/notes.md").split() == ["run.zip", "b.zip"]
    assert "secret" in datafs("ls", "all.zip/odd")


def test_a_survey_of_many_files_equals_scipy():
    random = np.random.default_rng(1)
    files = {}
    for path in (f"npz/{kind}/{part}/g{i}.npz" for kind in ("layout", "tile") for part in ("train", "valid")
                 for i in range(3)):
        os.makedirs(os.path.dirname(path), exist_ok=True)
        runtime = random.integers(0, 50, random.integers(20, 60))
        features = np.where(random.random((100, 4)) < 0.2, np.nan, random.integers(0, 3, (100, 4)))
        files[path] = dict(config_runtime=runtime, config_runtime_normalizers=random.integers(1, 9, len(runtime)),
                           node_feat=features)
        np.savez_compressed(path, **files[path])
    sh("""stats=count,mean,sd,min,max,median,mode,skew,kurtosis
          survey() { datafs stats 'npz/**/*.npz' --by source "$@"; }
          survey --columns config_runtime --stat $stats > runtime.tsv
          survey --calc 'ratio=config_runtime/config_runtime_normalizers' --columns ratio --stat $stats > ratio.tsv
          survey --columns config_runtime,node_feat --flatten --stat nan_ratio,zero_ratio > gaps.tsv
          datafs corr runtime.tsv > corr.tsv""")

    def described(x):
        return [len(x), x.mean(), x.std(ddof=1), x.min(), x.max(), np.median(x),
                scipy.stats.mode(x, keepdims=False).mode, scipy.stats.skew(x), scipy.stats.kurtosis(x)]

    def check(path, expected):
        ours = pd.read_csv(path, sep="\t", index_col=0)
        assert list(ours.index) == list(files)
        np.testing.assert_allclose(ours.values, [expected(**members) for members in files.values()], rtol=1e-11)
        return ours

    runtime = check("runtime.tsv", lambda config_runtime, **_: described(config_runtime))
    check("ratio.tsv", lambda config_runtime, config_runtime_normalizers, **_:
          described(config_runtime / config_runtime_normalizers))
    check("gaps.tsv", lambda config_runtime, node_feat, **_:
          [0, (config_runtime == 0).mean(), np.isnan(node_feat).mean(), (node_feat[~np.isnan(node_feat)] == 0).mean()])
    ours = pd.read_csv("corr.tsv", sep="\t", index_col=0)
    assert ours.iloc[1, 7] == pytest.approx(scipy.stats.pearsonr(runtime.iloc[:, 1], runtime.iloc[:, 7])[0])


@pytest.mark.unsanitized  # sanitizers keep freed memory
def test_a_tree_of_archives_is_summarised_in_flat_memory():
    os.mkdir("tree")
    np.savez("one.npz", x=np.arange(50000.0))
    for i in range(500):
        os.link("one.npz", f"tree/f{i}.npz")
    for words in "tree", "'tree/*.npz' --by source":
        # 200 MB of data, which would not fit if it were kept, mapped or not.
        assert len(sh(f"ulimit -v 120000; DATAFS_THREADS=1 datafs stats {words}").splitlines()) == 501


def test_cp(sample):
    sh("""datafs cp run.zip/log/trial/hits run.zip/params run.zip/notes.md new/
          datafs cp run.zip/log/epoch new
          datafs cp new/hits.npy run.zip/odd/copy.npy
          datafs cp run.zip/log/epoch e.csv
          datafs cp e.csv new/notes.md other.zip/in/""")
    assert datafs("ls", "new").split() == ["hits", "params", "notes.md", "epoch"]
    assert datafs("diff", "run.zip/odd/copy", "run.zip/log/trial/hits") == ""
    assert datafs("ls", "other.zip/in").split() == ["e", "notes.md"]
    datafs("cp", "run.zip/log/trial/hits", "lone.npy")
    np.testing.assert_array_equal(np.load("lone.npy")[:2], [np.nan, 1])
    datafs("cp", "-f", "run.zip/params", "e.csv")
    assert open("e.csv").read() == "lrate,epochs,name\n0.04,50,première\n"


def test_changing_an_archive_and_diff(sample):
    sh("""cp run.zip before.zip
          datafs set run.zip/params/lrate 0.05
          datafs set run.zip/new/x -1 2 --type int8
          datafs mkdir run.zip/a/b
          datafs mv run.zip/new/x run.zip/a
          datafs rm -r run.zip/new 'run.zip/types/complex*'
          datafs meta run.zip/params/lrate unit=Hz n=3 --remove range""")
    assert datafs("meta", "run.zip/params/lrate") == '{"unit": "Hz", "n": 3}\n'
    assert datafs("ls", "-l", "run.zip/a").splitlines()[1:] == ["b\tdirectory\t-", "x\tint8\t(2,)"]
    result = attempt("diff", "before.zip", "run.zip")
    assert result.returncode == 1
    assert result.stdout.decode().splitlines() == [
        "params/lrate: metadata 'unit' differs", "params/lrate: metadata 'range' is only in the first",
        "params/lrate: metadata 'n' is only in the second",
        "params/lrate: 1 of 1 elements differ, first: 0.04 and 0.05",
        "types/complex64: only in the first", "types/complex128: only in the first", "a: only in the second"]
    assert datafs("diff", "before.zip/params", "run.zip/params", "--values", "--atol", "0.011") == ""


@pytest.mark.parametrize("command, cause", [
    ("set run.zip/params/epochs 0.5", "run.zip/params/epochs': 0.5 does not fit in int32"),
    ("set run.zip/params/lrate 0,5", "does not fit in float32"),
    ("rm run.zip/params/lrate run.zip/nope", "no such node"),
    ("rm run.zip/log", "-r removes"),
    ("rm run.zip", "the archive itself"),
    ("rm t.csv", "touches no other file"),
    ("mkdir folder", "touches no other file"),
    ("mv run.zip/params/lrate run.zip/params/epochs", "--force replaces"),
    ("mv run.zip/params foreign.zip/params", "one archive"),
    ("set foreign.zip/x 1", "'t.csv' would not stay byte for byte"),
    ("cp run.zip/params t.csv", "--force replaces"),
    ("cp -f bad.csv run.zip", "line 3"),
    ("cp -f t.csv bad.csv run.zip/", "line 3"),
    ("cp t.csv bad.csv out/", "line 3"),
    ("cp t.csv bad.csv .", "line 3"),
    ("cp run.zip x.npy", "holds one value"),
    ("cp t.csv t.csv both.zip", "occurs twice"),
    ("cp run.zip new/deep/x.npy", "holds one value"),
    ("rm new/a.zip/x", "No such file"),
    ("cp t.csv new.h5/t", "there is no folder 'new.h5'"),
    ("cp t.csv new/a.csv/a.zip/t", "there is no folder 'a.csv'"),
])
def test_a_failed_command_leaves_everything_as_it_was(sample, command, cause):
    write("t.csv", "a\n1\n")
    write("bad.csv", "a,b\n1,2\n3,4,5\n6,7\n")
    sh("zip -q foreign.zip t.csv")
    before = files_in("."), sorted(os.listdir())
    assert cause in refused(*shlex.split(command))
    assert (files_in("."), sorted(os.listdir())) == before


@pytest.mark.parametrize("command, written", [
    ("cp t.csv {}", "new/deep/a.zip/log"), ("cp t.csv {}", "new/deep/a.tsv"), ("merge t.csv {}", "new/a.zip"),
    ("cat t.csv -o {}", "new/a.zip/log"), ("cat t.csv -o {}", "new/a.csv"), ("set {}/a 1", "new/a.zip")])
def test_a_command_makes_the_folder_of_what_it_writes(command, written):
    write("t.csv", "a\n1\n")
    datafs(*command.format(written).split())
    assert frame("cat", written)["a"].tolist() == [1]


def test_a_foreign_archive_may_be_changed_if_its_members_stay():
    np.savez("x.npz", a=np.arange(3))
    before = zipfile.ZipFile("x.npz").read("a.npy")
    datafs("set", "x.npz/b", "1")
    assert zipfile.ZipFile("x.npz").read("a.npy") == before and np.load("x.npz")["b"] == 1


def test_a_closed_pipe_ends_quietly_and_a_full_disk_does_not():
    np.save("x.npy", np.arange(500000))
    assert sh("datafs cat x.npy 2>&1 | head -n 2") == "x\n0\n"
    with open("/dev/full", "w") as full:
        result = subprocess.run(["datafs", "cat", "x.npy"], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("name", ["r.mat", "r.xlsx", "r.PARQUET", "r.xdmf", "r.bp4", "r.7z", "r.tex"])
def test_a_format_that_is_not_written_is_refused(sample, name):
    assert "does not write" in refused("cp", sample, name) and os.listdir() == [sample]
    datafs("cp", write("bytes.md", "as it is"), name)
    assert read(name) == "as it is"
    datafs("cp", sample, "folder.h5/")


@pytest.mark.parametrize("text", ["lrate = 0.04\nepochs = 50\n", "# Notes\n\nIt ran for 3 days, and then not.\n", ""])
def test_text_that_is_no_table_of_numbers_is_copied_byte_for_byte(sample, text):
    write("config.txt", text)
    for destination, copy in ("config.txt", "config.txt"), ("params", "params/config.txt"):
        datafs("cp", "config.txt", f"run.zip/{destination}")
        assert np.load(sample)[copy] == text.encode() and datafs("cat", f"run.zip/{copy}") == text
    datafs("cp", "run.zip/config.txt", "back.txt")
    assert read("back.txt") == text
    datafs("cp", write("t.txt", "1 2\n3 4\n"), "run.zip/t.txt")
    assert frame("stats", "run.zip/t")["mean"].tolist() == [2, 3]


@pytest.mark.parametrize("path", ["picture.png", "run.zip/picture.png"])
@pytest.mark.parametrize("words", ["stats {}", "head {}", "tail {}", "corr {}", "plot {}", "rank {} --max x",
                                   "cp {} x.csv", "cp {} x.npy", "merge {} x.tsv", "cat run.zip/params --join {}"])
def test_a_plain_file_s_bytes_are_never_numbers(sample, path, words):
    datafs("cp", write("picture.png", b"\x89PNG\r\n\x1a\n1 2\n"), "run.zip/")
    assert "it is a PNG picture" in refused(*words.format(path).split())


def test_prose_in_an_archive_has_no_statistics(sample):
    assert "it has no rows" in refused("stats", "run.zip/notes.md")


@pytest.mark.parametrize("shape", [(0, 10 ** 9), (10 ** 9, 0)])
@pytest.mark.parametrize("words", ["cat x.npy", "stats x.npy", "stats .", "plot x.npy", "cp x.npy x.csv",
                                   "merge x.npy x.npy all.zip", "merge x.npy x.npy all.csv", "cat x.npy --where x>1"])
def test_a_vast_shape_without_elements_is_refused(shape, words):
    np.save("x.npy", np.zeros(shape))
    assert "has no elements" in refused(*words.split())


def test_a_vast_number_of_strings_without_width_is_refused():
    with open("x.npy", "wb") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "<U0", "fortran_order": False, "shape": (10 ** 9,)})
    assert "strings of no width" in refused("plot", "x.npy")


@pytest.mark.parametrize("words", ["tree deep.zip", "find deep.zip", "ls -R deep.zip"])
def test_a_listing_says_where_it_stops(words):
    with zipfile.ZipFile("deep.zip", "w") as archive:
        archive.writestr("d/" * 200 + "file", "")
    assert "nest more than 128 deep" in refused(*words.split())


@pytest.mark.parametrize("words", [["cat", "t.csv", "--where", "é" * 50000], ["cat", "x" * 100000], ["x" * 100000],
                                   ["cat", "t.csv", "--columns", "y"], ["stats", "t.csv", "--stat", "x" * 100000]])
def test_an_error_does_not_echo_a_long_input(words):
    write("t.csv", "x" * 100000 + "\n1\n")
    result = attempt(*words)
    assert result.returncode != 0 and 10 < len(result.stderr.decode()) < 2000


@pytest.mark.parametrize("target", ["out.csv", "out.zip", "out"])
def test_ctrl_c_leaves_no_temporary_file(target):
    os.mkdir("in")
    for i in range(20):
        np.lib.format.open_memmap(f"in/{i}.npy", "w+", shape=(1 << 23,))
    copying = subprocess.Popen(["datafs", "cp", "in", target], stderr=subprocess.PIPE,
                               preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    temporary = f".{target}.tmp"
    wait_until(lambda: os.path.isfile(temporary) or os.path.exists(f"{temporary}/0.npy"))
    copying.send_signal(signal.SIGINT)
    assert (copying.wait(), copying.stderr.read(), os.listdir()) == (-signal.SIGINT, b"", ["in"])


def test_a_wildcard_leads_into_text_only_by_its_extension():
    write("runs/a.dat", "x\n1\n")
    assert frame("cat", "runs/*.dat/x")["x"].tolist() == [1]
    assert "nothing matches" in refused("cat", "runs/*/x")


def test_a_dot_in_a_folders_name_is_no_extension(sample):
    os.mkdir("old.xdmf")
    for name in "T2.5", "run.v2", "lr0.1_seed3", "new.xdmf/", "old.xdmf":
        datafs("cp", sample, name)
        assert os.path.isdir(name)
    assert "does not write .xdmf" in refused("merge", sample, sample, "all.xdmf")
    assert "does not write .xdmf" in refused("cp", write("a.json", '{"x": 1}'), "a.xdmf")
    datafs("cp", "a.json", "a.json.old")
    assert read("a.json.old") == '{"x": 1}'


@pytest.mark.parametrize("name", ["out.svg", "out.csv", "out.tsv", "run.zip/out.svg", "run.zip/out.csv"])
def test_plot_replaces_only_what_it_drew(sample, name):
    write("t.csv", "step,y\n0,1\n1,3\n2,2\n")
    datafs("cp", write("mine.svg", "<svg></svg>") if name.endswith(".svg") else write("mine.csv", "x\n7\n"), name)
    before = datafs("cat", name)
    assert "-f" in refused("plot", "t.csv", "-o", name) and datafs("cat", name) == before
    datafs("plot", "t.csv", "-o", name, "-f")
    for words in ["--columns", "y"], ["--columns", "y", "--kind", "histogram"], []:
        datafs("plot", "t.csv", "-o", name, *words)


def test_corr_refuses_a_named_column_that_it_cannot_use():
    write("t.csv", "a,b,tag\n1,2,x\n2,5,y\n3,6,z\n")
    assert "'tag': it holds text" in refused("corr", "t.csv", "--columns", "a,b,tag")
    assert frame("corr", "t.csv")["name"].tolist() == frame("corr", "t.csv", "--columns", "*")["name"].tolist()
