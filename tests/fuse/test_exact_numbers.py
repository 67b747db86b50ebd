"""Large integers and failed numbers on their way through the mount."""
import json
import math
import struct
import subprocess
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pytest
from harness import python_job, read, sh

Job = Callable[[str], None]
LARGE = 2**60 + 1
FAILED = struct.unpack("<d", struct.pack("<Q", 0x7FF8000020000000))[0]
JOB = f"""
import datafs, sys, numpy as np
store = datafs.Store()
store["seed"], store["rate"], store["single"] = {LARGE}, 0.5, np.float32(1.2345679e10)
store["t/i"] = np.arange(5)
store["t/id"] = np.ma.masked_array({LARGE} + np.arange(5), [0, 1, 0, 0, 0])
failed = np.array([0x7FF8000020000000], np.uint64).view(float)[0]
store["t/x"] = np.array([0.5, np.nan, failed, 1.5, failed])
with datafs.Mount(store, "live", writable=True):
    for line in sys.stdin:
        exec(line)
        print(flush=True)
"""


@pytest.fixture(autouse=True)
def job(fuse: None, python: None) -> Iterator[Job]:
    with python_job(JOB) as run:
        run("pass")
        yield run


def column(name: str, table: str = "t") -> list[Any]:
    return [row[name] for row in json.loads(sh(f"cat live/{table}.json"))]


def refusal(script: str) -> str:
    subprocess.run(["bash", "-c", script], capture_output=True)
    return str(read("live/.datafs.errors").splitlines()[-1])


def test_every_form_has_all_the_digits() -> None:
    for form in "t.csv", "t.tsv", "t.json", "t.head.tsv", "t/id.txt", "seed.txt", "seed.last.txt":
        assert str(LARGE) in read(f"live/{form}")
    assert np.load("live/t/id.npy")[0] == np.load("live/t.zip")["id"][0] == LARGE


def test_an_edit_beside_gaps_and_floats_keeps_them() -> None:
    sh(f"sed -i 's/,1.5$/,2.5/' live/t.csv; echo 5,{LARGE + 5},1 >> live/t.csv; echo {LARGE + 2} > live/seed.txt")
    assert column("id") == [LARGE, None, LARGE + 2, LARGE + 3, LARGE + 4, LARGE + 5]
    assert f'"old": {LARGE}, "new": {LARGE + 2}' in read("live/.datafs.json")


def test_an_integer_is_not_rounded_into_a_float() -> None:
    np.save("large.npy", LARGE)
    for script in f"echo {LARGE} > live/rate.txt", "cp large.npy live/rate.npy", f"echo 5,1,{LARGE} >> live/t.csv":
        assert "would be rounded" in refusal(script)
    assert read("live/rate.txt") == "0.5\n" and len(column("x")) == 5
    sh(f"echo {2**60} > live/rate.txt; echo {LARGE}.0 > live/rate.txt; cp live/single.txt .; cp single.txt live/")
    assert "16777217 would be rounded in float32" in refusal("echo 16777217 > live/single.txt")


def test_a_float_that_may_be_a_rounded_integer_is_refused() -> None:
    np.save("rounded.npy", float(LARGE))
    for script in "cp rounded.npy live/seed.npy", f"echo {float(LARGE)} > live/seed.txt":
        assert "may have been rounded" in refusal(script)
    assert np.load("live/seed.npy") == LARGE


def test_a_new_table_keeps_its_large_integers() -> None:
    sh(f"mkdir live/u; for line in ns,x {2**60},1 {LARGE},1.5; do echo $line >> live/u.csv; done")
    assert column("ns", "u") == [2**60, LARGE] and column("x", "u") == [1, 1.5]


@pytest.mark.parametrize("script, expected", [
    ("sed -i 's/,0.5$/,7/' live/t.csv", [7, None, "NaN", 1.5, "NaN"]),
    ("sed -i 's/^2,/9,/' live/t.csv", [0.5, None, "NaN", 1.5, "NaN"]),
    ("sed -i 's/,1.5$/,NaN/' live/t.csv", [0.5, None, "NaN", None, "NaN"]),
    ("sed -i '4s/NaN/3/' live/t.csv", [0.5, None, 3, 1.5, "NaN"]),
    ("sed -i '3d; s/^2,/9,/' live/t.csv", [0.5, "NaN", 1.5, "NaN"]),
    ("sed -i '3a 8,8,NaN' live/t.csv", [0.5, None, None, "NaN", 1.5, "NaN"]),
    ("(head -1 live/t.csv; tail -n +2 live/t.csv | tac) > t; cp t live/t.csv", ["NaN", 1.5, "NaN", None, 0.5]),
    ("sed -i 's/0.5/7/' live/t/x.txt", [7, None, "NaN", 1.5, "NaN"]),
    ("cp live/t/x.npy . && cp x.npy live/t/", [0.5, None, "NaN", 1.5, "NaN"]),
])
def test_an_edit_keeps_the_failed_numbers(script: str, expected: list[Any]) -> None:
    sh(script)
    assert column("x") == expected


def test_so_does_renaming_their_column() -> None:
    sh("sed -i '1s/x/y/' live/t.csv")
    assert column("y") == [0.5, None, "NaN", 1.5, "NaN"]


def test_so_does_an_edit_of_a_table_that_grows(job: Job) -> None:
    sh("sed 2d live/t.csv > t.csv")
    job("store.dir('t').append_row({'i': 5, 'id': 5, 'x': failed})")
    sh("cp t.csv live/t.csv")
    assert np.load("live/t/x.npy").tobytes() == np.array([math.nan, FAILED, 1.5, FAILED, FAILED]).tobytes()


def test_a_failed_scalar_stays_beside_the_rows(job: Job) -> None:
    job("store['t/best'] = failed")
    sh("sed -i 2d live/t.csv; echo 5,5,5,NaN >> live/t.csv")
    assert column("best") == ["NaN"] * 5
