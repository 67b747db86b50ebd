"""Long values, read and written a few rows at a time."""
import zipfile

import numpy as np
import pytest
from harness import capped, datafs, files_in, frame, sh, write

ROWS = 100_000


def long_arrays():
    i = np.arange(ROWS)
    times = i.astype("M8[s]")
    times[-2] = np.datetime64("NaT")
    return {"swapped": i.astype(">i4"), "half": (i % 100).astype("f2"), "times": times, "text": i.astype("U7"),
            "latin": np.array([b"\xe9"] + ["é".encode()] * ROWS), "cells": np.arange(2 * ROWS).reshape(-1, 2),
            "fortran": np.asfortranarray(np.arange(2 * ROWS).reshape(-1, 2)),
            "records": np.rec.fromarrays([i, i / 2, i % 2 == 0], names="a,b,c")}


@pytest.mark.parametrize("name", long_arrays())
def test_the_ends_of_numpys_files_are_those_of_the_whole(name):
    np.save("a.npy", long_arrays()[name])
    np.savez("b.npz", a=long_arrays()[name])
    for path in "a.npy", "b.npz/a":
        lines = datafs("cat", path).splitlines()
        assert datafs("head", "-n", 3, path).splitlines() == lines[:4]
        assert datafs("tail", "-n", 3, path).splitlines()[1:] == lines[-3:]


@pytest.mark.parametrize("compress", [[], ["--compress"]])
def test_others_ignore_the_checksums_of_blocks(compress):
    x = np.arange(3 * ROWS) / 4
    np.savez("theirs.npz", x=x)
    datafs("cp", *compress, "theirs.npz", "ours.zip")
    assert np.array_equal(np.load("ours.zip")["x"], x) and "No errors" in sh("unzip -tq ours.zip")


def test_the_checksums_of_blocks_are_as_the_manual_says():
    np.savez("theirs.npz", x=np.arange(ROWS))
    datafs("cp", "theirs.npz", "ours.zip")
    member, whole = zipfile.ZipFile("ours.zip").read("x.npy"), open("ours.zip", "rb").read()
    sums = [zipfile.crc32(member[:end]) for end in range(128, len(member) + 16384, 16384)]
    field = np.array([0xD936, 4 + 4 * len(sums)], "<u2").tobytes() + np.array([16384, *sums], "<u4").tobytes()
    assert field + member in whole and whole.index(member) % 64 == 0


@pytest.mark.unsanitized
def test_a_long_table_is_copied_in_little_memory():
    rows = 6_000_000
    np.savez("a.npz", x=np.arange(rows), y=np.arange(rows) * 2, source=np.repeat(["one", "two"], rows // 2))
    copies = "datafs cp --no-map a.npz b.zip; datafs cp --no-map b.zip c.zip; datafs cp --no-map c.zip d.csv"
    sh(capped(96, f"export DATAFS_THREADS=2; {copies}"))
    assert sh("cmp b.zip c.zip; tail -n 1 d.csv") == f"{rows - 1},{2 * rows - 2},two\n"
    assert frame("tail", "-n", 1, "c.zip")["source"].tolist() == ["two"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_copied_file_stays_a_file_whatever_the_order_of_the_sources(order):
    datafs("cp", write("s.json", '{"h":  1}'), "a.zip/")
    datafs("cp", *["a.zip/s.json/h", "a.zip/s.json"][::order], "out/")
    assert files_in("out")["s.json"] == b'{"h":  1}' and np.load("out/h.npy") == 1
