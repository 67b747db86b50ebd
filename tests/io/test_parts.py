"""Long values, read and written a few rows at a time."""
import os
import zipfile

import numpy as np
import pytest
from harness import capped, datafs, files_in, frame, refused, sh, write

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
def test_a_member_that_expands_too_far_is_refused_in_parts_too():
    np.savez("zeros.npz", x=np.zeros(10_000_000))
    datafs("cp", "--compress", "zeros.npz", "inner.zip")
    with zipfile.ZipFile("outer.zip", "w", zipfile.ZIP_DEFLATED) as outer:
        outer.write("inner.zip")
    assert datafs("tail", "-n", 1, "inner.zip/x").split()[-1] == "0"
    assert "more than the limit" in refused("tail", "-n", 1, "outer.zip/inner/x")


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


@pytest.mark.unsanitized
def test_many_runs_and_long_ones_are_merged_in_little_memory():
    np.savez("short.npz", step=np.arange(1000), a=np.ones(1000), b=np.ones(1000), c=np.ones(1000))
    np.savez("long.npz", step=np.arange(4_000_000), a=np.full(4_000_000, 2, "i1"))
    datafs("cp", "short.npz", "0.zip/log")
    datafs("cp", "long.npz", "3000.zip/log")
    for i in range(1, 3000):
        os.link("0.zip", f"{i}.zip")
    sh(capped(96, "export DATAFS_THREADS=2; datafs merge '*.zip' all.npz; datafs merge '*.zip/log' all.csv"))
    merged = np.load("all.npz")
    assert merged["log/a"].sum() == 11e6 and np.isnan(merged["log/b"]).sum() == 4e6
    assert merged["log/source"][[0, 1000, -1]].tolist() == ["0.zip", "1.zip", "3000.zip"]
    assert sh("wc -l < all.csv; tail -n 1 all.csv") == "7000001\n3000.zip/log,3999999,2,NaN,NaN\n"


def test_a_directory_is_columns_of_a_merged_table_only_if_it_is_in_every_run():
    for name, rows in ("a", 2), ("b", 2), ("c", 3):
        np.savez(name, **{"step": [0, 1], "E/mean": [1, 2], "fine/t": np.arange(rows)})
    datafs("merge", "a.npz", "b.npz", "c.npz", "all.zip")
    lengths = {name: len(value) for name, value in np.load("all.zip").items() if not name.endswith(".json")}
    assert lengths == {"source": 6, "step": 6, "E/mean": 6, "fine/source": 7, "fine/t": 7}


@pytest.mark.unsanitized
def test_a_text_whose_columns_exceed_memory_reads_the_same():
    rows = 3_000_000
    with open("long.csv", "w") as text:
        text.write("step,late,widens,opt,done\n")
        text.writelines(f"{i},{'' if i < rows / 2 else i % 7},{i % 5 if i < rows - 9 else 0.5},"
                        f"{'' if i < rows / 3 else 'sgd'},{i % 3 == 0}\n" for i in range(rows))
    datafs("cp", "long.csv", "whole.zip")
    said = sh(capped(96, "export DATAFS_THREADS=2; datafs cp long.csv parts.zip; datafs check long.csv"))
    assert sh("cmp whole.zip parts.zip") == "" and said == datafs("check", "long.csv")


def test_equal_files_are_compressed_to_equal_bytes_in_every_process():
    """Each repeats what begins at its third byte, which a compressor that hashes an address finds only by chance."""
    random = np.random.default_rng(1)
    for i in range(100):
        word = "".join(map(chr, random.integers(ord("a"), ord("z"), 20)))
        write(f"notes/{i}.md", f"{word}-{word[2:]}".ljust(256, "."))
    sums = sh("for i in $(seq 30); do datafs cp -f --compress notes notes.zip; cksum < notes.zip; done")
    assert len(set(sums.splitlines())) == 1
