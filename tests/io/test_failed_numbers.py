"""A number that has failed is no gap, in any file that can tell them apart."""
import json
import math
import struct
from typing import Any

import numpy as np
import pytest
from harness import attempt, datafs, frame, needs, write

FAILED = struct.unpack("<d", struct.pack("<Q", 0x7FF8000020000000))[0]


def shown(path: str, name: str = "x") -> list[Any]:
    return [row[name] for row in json.loads(datafs("cat", path, "--format", "json"), parse_constant=pytest.fail)]


@pytest.mark.parametrize("cells, expected", [
    (["1", "NaN", "null"], [1, "NaN", None]), (["0.5", '"NaN"', "-nan"], [0.5, "NaN", "NaN"]),
    (['"NaN"', "null"], ["NaN", None]), (['"1+2j"', "NaN", "null"], ["1+2j", "NaN", None]),
    (["true", "NaN"], [True, None]), (['"a"', "NaN"], ["a", None]),
])
def test_json_keeps_the_difference(cells: list[str], expected: list[Any]) -> None:
    write("a.jsonl", "".join(f'{{"i": 0, "x": {cell}}}\n' for cell in cells) + '{"i": 0}\n')
    assert shown("a.jsonl") == expected + [None]
    datafs("cp", "a.jsonl", "b.json")
    assert datafs("diff", "a.jsonl", "b.json") == ""


def test_the_word_nan_stays_text() -> None:
    np.savez("a.npz", x=["NaN"], y=["nan"], z=[FAILED])
    datafs("cp", "a.npz", "b.json")
    assert datafs("diff", "a.npz", "b.json") == ""


def test_every_nan_of_delimited_text_is_a_gap() -> None:
    assert shown(str(write("a.csv", "i,x\n0,1.5\n1,NaN\n2,-nan\n"))) == [1.5, None, None]


@pytest.mark.parametrize("copy", ["b.zip", "b.npz", "folder", pytest.param("b.h5", marks=needs("HDF5")),
                                  pytest.param("b.nc", marks=needs("HDF5"))])
def test_copies_keep_the_bits(copy: str) -> None:
    x = np.array([1, FAILED, math.nan])
    np.savez("a.npz", x=x, single=x.astype(np.float32))
    datafs("cp", "a.npz", copy)
    datafs("cp", f"{copy}/x", "x.npy")
    assert np.load("x.npy").tobytes() == x.tobytes() and shown(copy, "single") == [1, "NaN", None]


def test_merging_keeps_them_through_another_type_and_unit() -> None:
    np.savez("a.npz", x=[FAILED])
    np.savez("b.npz", x=np.array([2000, FAILED, math.nan]).astype(np.float32))
    np.savez("c.npz", x=[3])
    datafs("meta", "a.npz/x", "unit=s")
    datafs("meta", "b.npz/x", "unit=ms")
    datafs("merge", "a.npz", "b.npz", "c.npz", "all.zip")
    assert shown("all.zip") == ["NaN", 2, "NaN", None, 3]


def test_diff_tells_them_apart_unless_it_compares_values() -> None:
    np.savez("a.npz", x=[FAILED, 1])
    np.savez("near.npz", x=[-FAILED, 1.001])
    np.savez("gap.npz", x=[math.nan, 1])
    np.savez("number.npz", x=[0.0, 1])
    assert datafs("diff", "a.npz", "near.npz", "--atol", 0.01) == datafs("diff", "a.npz", "gap.npz", "--values") == ""
    assert b"failed (NaN) and missing" in attempt("diff", "a.npz", "gap.npz").stdout
    assert b"failed (NaN) and 0" in attempt("diff", "a.npz", "number.npz", "--values").stdout


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_a_column_that_has_failed_has_no_correlation(method: str) -> None:
    x = np.arange(200_000.0)
    np.savez("a.npz", x=x, gap=np.where(x == 150_000, math.nan, x), failed=np.where(x == 150_000, FAILED, x))
    found = frame("corr", "a.npz", "--method", method).set_index("name")
    assert found["failed"].isna().all() and found.loc["failed"].isna().all() and found["x"]["gap"] == pytest.approx(1)


def test_a_key_of_nan_matches_nothing() -> None:
    np.savez("a.npz", k=[FAILED, math.nan, 1])
    np.savez("b.npz", k=[FAILED, FAILED, math.nan, 1], v=[5, 6, 7, 8])
    assert frame("cat", "a.npz", "--join", "b.npz", warns="2 of 3 rows")["v"].fillna(0).tolist() == [0, 0, 8]


def test_a_row_without_an_objective_does_not_pass() -> None:
    np.savez("a.npz", lr=[1, 2, 3, 4], loss=[FAILED, math.nan, 0.5, 0.3], speed=[1, 1, 1, 1])
    for more, passing in ([], [4, 3]), (["--max", "speed"], [4, 3]), (["--require", "lr < 4"], [3]):
        found = frame("rank", "a.npz", "--min", "loss", *more, warns="these rank last")
        assert found["lr"][found["passes"]].tolist() == passing and found["lr"].tolist()[2:] == [2, 1]


def test_what_has_failed_ranks_last_and_is_named() -> None:
    np.savez("a.npz", lr=[1, 1, 2, 3, 4], loss=[0.1, FAILED, 0.5, math.nan, 0.3])

    def ranked(*words: object) -> list[int]:
        return list(frame("rank", "a.npz", "--min", "loss", *words, warns="these rank last: lr = 1\n")["lr"])

    assert ranked() == [1, 4, 2, 3, 1] and ranked("--require", "lr < 2") == [1, 4, 2, 3, 1]
    assert ranked("--by", "lr") == [4, 2, 3, 1]
    assert ranked("--pareto") == [1, 1] and ranked("--top", 2) == [1, 4]
