"""Compressed files and tar."""
import gzip
import io
import os
import random
import struct
import tarfile

import numpy as np
import pytest
from harness import DATA, capped, datafs, frame, needs, needs_data, refused, sh, write

pytestmark = needs("ARCHIVE")
TOOLS = {"gzip": ".gz", "bzip2": ".bz2", "xz": ".xz", "zstd -q": ".zst"}
NUMBERS = [random.Random(i).randrange(10 ** 9) for i in range(60000)]
TEXT = "x\n" + "".join(f"{x}\n" for x in NUMBERS)


def tar_of(path, members, mode="w"):
    with tarfile.open(path, mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


@pytest.mark.parametrize("tool", TOOLS)
def test_a_compressed_table(tool):
    name = f"t.csv{TOOLS[tool]}"
    write("t.csv", TEXT)
    sh(f"{tool} -c t.csv > {name}; echo 7 | {tool} >> {name}; cp {name} unnamed")
    for path in name, f"{name}/x", "unnamed":
        assert frame("cat", path)["x"].tolist() == NUMBERS + [7]
    assert sh(f"datafs tail -n 1 - < {name}") == "x\n7\n"


@pytest.mark.parametrize("tool", TOOLS)
def test_damage_is_never_read_as_numbers(tool):
    write("t.csv", TEXT)
    sh(f"{tool} -c t.csv > whole")
    whole = open("whole", "rb").read()
    for at in len(whole) // 2, len(whole) - 6:
        changed = whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]
        assert "damaged" in refused("stats", write(f"t.csv{TOOLS[tool]}", changed))
        assert "cut short" in refused("stats", write(f"t.csv{TOOLS[tool]}", whole[:at]))


def test_gzip_with_a_name_many_streams_and_padding():
    out = io.BytesIO()
    for line in TEXT.splitlines(keepends=True)[:20000]:
        with gzip.GzipFile("a name.csv", "wb", fileobj=out) as stream:
            stream.write(line.encode())
    assert frame("cat", write("t.csv.gz", out.getvalue() + bytes(512)))["x"].tolist() == NUMBERS[:19999]


@pytest.mark.parametrize("tool", ["zstd -q --long=31", "pzstd -q -c"])
def test_zstd_with_a_long_window_or_frames_to_skip(tool):
    write("t.csv", TEXT)
    sh(f"cat t.csv | {tool} > t.csv.zst")
    assert frame("cat", "t.csv.zst")["x"].tolist() == NUMBERS


def test_what_is_inside_goes_by_its_own_extension():
    np.save("v.npy", np.arange(3))
    write("m.jsonl", '{"a": 1}\n')
    sh("gzip v.npy m.jsonl; echo 'a,b\n1,2' > unpacked.csv.gz")
    assert [list(frame("cat", name)) for name in ("v.npy.gz", "m.jsonl.gz", "unpacked.csv.gz")] == [
        ["v"], ["a"], ["a", "b"]]


def test_a_copy_keeps_it_as_it_is_and_none_is_written():
    write("runs/t.csv.gz", gzip.compress(b"x\n1\n"))
    datafs("cp", "runs", "runs.zip")
    datafs("cp", "runs.zip/t.csv.gz", "again.csv.gz")
    assert open("again.csv.gz", "rb").read() == open("runs/t.csv.gz", "rb").read()
    assert frame("stats", "runs.zip/t.csv.gz")["mean"].tolist() == [1]
    assert "does not write them" in refused("cp", write("t.csv", "x\n1\n"), "out.csv.gz")


@pytest.mark.unsanitized
def test_unpacking_has_a_limit():
    sh("head -c 100M /dev/zero | zstd -q > one; for i in $(seq 40); do cat one; done > bomb.csv.zst")
    assert "it unpacks to more than 256 MiB" in sh("! " + capped(150, "datafs stats bomb.csv.zst 2>&1"))
    nested = b"x\n1\n"
    for _ in range(20):
        nested = gzip.compress(nested)
    assert "nest more than 8 deep" in refused("stats", write("deep.gz", nested))


@pytest.mark.parametrize("name", ["r.tar", "r.tar.gz", "r.tgz", "r.tar.zst"])
def test_a_tar_is_a_folder(name, sample):
    os.mkdir("runs")
    datafs("cp", "run.zip", "runs/é")
    write(f"runs/{'long' * 40}/t.csv", "x\n1\n2\n")
    write("runs/log.lammps", "LAMMPS (1)\nStep T\n0 5\nLoop time of 1\n")
    os.link("runs/log.lammps", "runs/same.log")
    sh(f"tar -caf {name} ./runs")
    assert datafs("diff", "runs/é", f"{name}/runs/é") == ""
    assert frame("stats", f"{name}/runs/*/t.csv")["mean"].tolist() == [1.5]
    assert frame("stats", f"{name}/runs/*log*", "--columns", "T")["count"].tolist() == [2]


def test_a_tar_is_listed_in_natural_order():
    assert datafs("ls", tar_of("t.tar", {"s10": b"", "s2": b""})).split() == ["s2", "s10"]


def test_a_tar_leads_nowhere_else():
    with tarfile.open("t.tar", "w") as archive:
        link = tarfile.TarInfo("link.csv")
        link.type, link.linkname = tarfile.SYMTYPE, str(write("outside.csv", "x\n1\n").absolute())
        archive.addfile(link)
    assert datafs("ls", "t.tar", warns="link.csv' is left out: it is a symbolic link") == ""
    os.mkdir("deep")
    datafs("cp", tar_of("u.tar", {"../up.txt": b"a", "/top.txt": b"b"}), "deep/out")
    assert sorted(os.listdir("deep")) == ["out"]


def test_a_cut_tar_is_refused():
    whole = open(tar_of("t.tar", {"t.csv": TEXT.encode()}), "rb").read()
    assert "ends early" in refused("stats", write("cut.tar", whole[:100000]))


def go_tensor(kind, shape, data):
    return struct.pack(f"<{2 + len(shape)}q", kind, len(shape), *shape) + data


def go_texts(*texts):
    return b"".join(struct.pack("<q", len(text.encode())) + text.encode() for text in texts)


@pytest.mark.parametrize("texts", [["Base_000", "Base_001"], ["", "Zürich"], ["", ""]])
def test_the_text_of_tensorfs(texts):
    tar_of("t.tar", {"Stats/Name": go_tensor(24, [2], go_texts(*texts)), "Stats/Err": go_tensor(14, [2], bytes(16)),
                     "Cut": go_tensor(24, [2], go_texts("abc", "def")[:-1])})
    datafs("cp", "t.tar/Stats", "t.npz")
    assert np.load("t.npz")["Name"].tolist() == texts and np.load("t.npz")["Err"].tolist() == [0, 0]
    assert "do not add up" in refused("cat", "t.tar/Cut")


def test_the_tar_of_tensorfs():
    weights = np.arange(6, dtype="f4").reshape(2, 3)
    tar_of("t.tar.gz", {"Stats/Epoch": go_tensor(2, [2], np.array([3, -4]).tobytes()),
                        "Stats/Wt": go_tensor(13, [2, 3], weights.tobytes()),
                        "Stats/Name": go_tensor(24, [2], bytes(32)),
                        "On": go_tensor(1, [10], b"\x06\x05\x02")}, "w:gz")
    datafs("cp", "t.tar.gz", "t.npz", warns="Stats/Name' is left out")
    read = np.load("t.npz")
    np.testing.assert_array_equal(read["Stats/Wt"], weights, strict=True)
    assert read["Stats/Epoch"].tolist() == [3, -4] and np.flatnonzero(read["On"]).tolist() == [0, 2, 9]


@needs_data
def test_the_public_case():
    assert frame("stats", DATA / "cases/metrics.csv.gz", "--columns", "loss")[["count", "mean"]].values.tolist() == [
        [3, 0.5]]
