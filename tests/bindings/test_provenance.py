"""Where a run came from."""
import datetime
import os
import pathlib
import re
import shlex
import shutil
import socket
import subprocess
import sys

import pytest
from harness import BUILD, PATIENCE, SOURCE, python_package, sh, write

datafs = python_package()
pytestmark = [pytest.mark.unsanitized, pytest.mark.usefixtures("python")]
JOB = """import datafs
store = datafs.Store()
with datafs.Autosave(store, "run.zip", if_exists="resume"):
    datafs.record_provenance(store)
"""


def committed(folder, **files):
    os.makedirs(folder, exist_ok=True)
    for name, text in {"train.py": JOB, **files}.items():
        write(f"{folder}/{name}", text)
    return sh(f"cd {folder} && git init -q && git add . && git -c user.name=a -c user.email=a@b commit -qm {folder} "
              "&& git rev-parse HEAD").strip()


def record_of(*words, **variables):
    pathlib.Path("run.zip").unlink(missing_ok=True)
    subprocess.run(words, check=True, env={**os.environ, **variables}, timeout=PATIENCE)
    return datafs.load("run.zip")["provenance"]


@pytest.fixture
def shown(monkeypatch):
    def arguments_as_recorded(line):
        monkeypatch.setattr(sys, "orig_argv", ["train", *shlex.split(line)])
        store = datafs.Store()
        datafs.record_provenance(store)
        return shlex.split(store["provenance/command"])[1:]

    monkeypatch.setenv("PATH", "")  # git has no part in these
    return arguments_as_recorded


def test_what_is_recorded_and_what_is_not():
    commit = committed("code")
    sh("git -C code remote add origin https://me:hunter2@example.org/code")
    record = record_of(sys.executable, "code/train.py", "--lr", "0.1", "two words", "it's", "", "\udcff", MY="hunter2")
    assert list(record) == ["command", "started", "host", "git"] and record["host"] == socket.gethostname()
    assert shlex.split(record["command"])[1:] == ["code/train.py", "--lr", "0.1", "two words", "it's", "", r"\xff"]
    assert datetime.datetime.strptime(record["started"], "%Y-%m-%dT%H:%M:%SZ").year >= 2024
    assert dict(record["git"]) == {"commit": commit, "dirty": False}
    assert not re.search(b"hunter2|example", pathlib.Path("run.zip").read_bytes())


@pytest.mark.parametrize("line", [
    "--api-key X", "--token=X", "db.password=X", "+db.password=X", "--apiKey X", "--hfToken=X", "--APIKEY X",
    "--client_secret X", "AWS_SECRET_ACCESS_KEY=X", "--passWord X", "--token -X", "--token --X", "--db-pass X",
    "--api-keys X X", "DB.PASSWORD X", "--set=db.password=X", "--opts a=1,wandb.key=X,X", "--use-token --apiKey X",
    """--config '{"lr": 1, "api_key": "X X"}'""", "-H 'Authorization: Bearer X'", "-c 'train --token X'",
    "--tokenizer-key X", "--max-tokens X", "--tokenString X", "'keys[0]=X'", "--token 'X=1'", "--secrets.db X",
    "--data https://X:X@X.org/X?sig=X", "db=postgres://X:X,X@X/X", "me@X.org:/data", "--master-addr X", "db.host=X",
    "-token X", "--init X:29500", "X.example.org:/data"])
def test_secrets_and_addresses_are_masked(shown, line):
    words = shown(line.replace("X", "zQ9zQ") + " --lr 0.1")
    assert "zQ9" not in " ".join(words) and "***" in " ".join(words) and words[-2:] == ["--lr", "0.1"]


def test_numbers_can_be_secrets_and_addresses(shown):
    assert shown("--token 123 --max-password 4 10.1.2.3:80 to=[10.1.2.3] [2001:db8::1]:80 out") == [
        "--token", "***", "--max-password", "***", "***", "to=[***", "[***", "out"]


@pytest.mark.parametrize("line", [
    "--max-tokens 512 --maxNewTokens=64 tokens_per_batch=4096 --key-dim 64", "--tokenizer gpt2 tokenizer.name=bpe",
    "--keypoints 17 --server-lr 0.1", "--use-token --seed 3 -n 2", "token_stats.py data keys.txt more",
    "--device cuda:0 --metric recall@10 --rows ::2 run.h5:/group db@a.b=mysql --at 12:30:00 hidden=[64,64]"])
def test_the_rest_stays_readable(shown, line):
    assert shown(line) == line.split()


def test_a_resume_keeps_the_first_record():
    commit = committed("code")
    for start in range(3):
        sh(f"{sys.executable} code/train.py {start} && echo >> code/train.py")
    record = datafs.load("run.zip")["provenance"]
    starts = [record, record["resumed/1"], record["resumed/2"]]
    assert [(one["command"][-1], one["git/commit"], one["git/dirty"]) for one in starts] == [
        ("0", commit, False), ("1", commit, True), ("2", commit, True)]


def test_the_script_s_repository_comes_before_the_working_directory_s(monkeypatch, tmp_path):
    code, work = committed("code"), committed("work")
    write("loose.py", JOB)
    os.mkdir("code/site-packages")
    for copy in "code/new.py", "code/site-packages/launcher.py":
        shutil.copy("loose.py", copy)
    monkeypatch.chdir("work")
    for words, commit, dirty in [(["../code/train.py"], code, False), (["../code/new.py"], code, True),
                                 (["../loose.py"], work, False), (["-c", JOB], work, False),
                                 (["../code/site-packages/launcher.py"], work, False)]:
        record = record_of(sys.executable, *words, GIT_DIR=str(tmp_path / "work/.git"))
        assert dict(record["git"]) == {"commit": commit, "dirty": dirty}, words


def test_without_a_repository_a_commit_or_an_answer():
    write("train.py", JOB)
    assert "git" not in record_of(sys.executable, "train.py")
    sh("git init -q")
    assert "git" not in record_of(sys.executable, "train.py")
    committed("code")
    assert "git" not in record_of(sys.executable, "code/train.py", PATH="/nowhere")
    os.mkdir("slow")
    write("slow/git", f'#!/bin/sh\ncase "$*" in *status*) sleep 1000;; esac\nexec {shutil.which("git")} "$@"\n')
    os.chmod("slow/git", 0o755)
    assert list(record_of(sys.executable, "code/train.py", PATH=f"slow:{os.environ['PATH']}")["git"]) == ["commit"]


def test_a_repository_runs_nothing_and_is_not_changed(tmp_path):
    committed("code", **{".gitattributes": "* filter=mine\n"})
    for name in "core.fsmonitor", "filter.mine.clean", "filter.mine.process":
        sh(f"git -C code config {name} 'touch {tmp_path}/ran; cat'")
    sh("git -C code config filter.mine.required true && touch -d yesterday code/train.py")
    index = pathlib.Path("code/.git/index").read_bytes()
    assert not record_of(sys.executable, "code/train.py")["git/dirty"]
    assert not os.path.exists("ran") and pathlib.Path("code/.git/index").read_bytes() == index


def test_a_program_in_c_that_ignores_its_children():
    commit = committed("code", **{"sim.c": """#include <datafs/datafs.h>
        #include <signal.h>
        int main(void) {
          datafs_dir* store = datafs_store_new();
          signal(SIGCHLD, SIG_IGN);
          return datafs_record_provenance(store) || datafs_save(store, "run.zip", NULL);
        }"""})
    library = BUILD / "bindings/c"
    sh(f"cc code/sim.c -o code/sim -I{SOURCE}/bindings/c/include -L{library} -Wl,-rpath,{library} -ldatafs_c")
    record = record_of("code/sim", "--token", "abc")
    assert record["command"] == "code/sim --token ***" and dict(record["git"]) == {"commit": commit, "dirty": False}
